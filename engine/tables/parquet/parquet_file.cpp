#include "tables/parquet/parquet_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "schema/text.hpp"
#include "tables/decoder_passes.hpp"
#include "util/memory_budget.hpp"

namespace weald::tables {
namespace {

/// Calls `function`, and adds `path` to the FileError of a backend.
void call_decoder(const std::string& path, auto function) {
  try {
    function();
  } catch (const FileError& error) {
    throw FileError(fmt::format("cannot read '{}': {}", path, trim_whitespace(error.what())));
  }
}

/// Returns the number of Parquet columns that store `field`.
int count_leaves(const ArrowSchema& field) {
  int leaf_count = 0;
  for (std::vector<const ArrowSchema*> pending{&field}; !pending.empty();) {
    const ArrowSchema& node = *pending.back();
    pending.pop_back();
    pending.insert(pending.end(), node.children, node.children + node.n_children);
    if (node.format[0] != '+') ++leaf_count;
  }
  return leaf_count;
}

}  // namespace

ParquetFile::ParquetFile(std::string path, const ReadOptions& options, const ThreadArena& arena)
    : path_(std::move(path)),
      arena_(arena),
      memory_limit_bytes_(options.memory_limit_bytes),
      max_decoder_bytes_(options.decoder_bytes) {
  const auto& [backend, install_advice] = get_parquet_support();
  if (backend == nullptr)
    throw FileError(fmt::format("{} is a Parquet file, but {}", path_, install_advice));
  const FileDescriptor file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  require_memory("the footer", estimate_footer_bytes(file));
  call_decoder(path_, [&] {
    decoder_ = get_parquet_support().backend->create_decoder(path_);
    read_columns();
    plan_batches(file, options.batch_bytes);
  });
}

void ParquetFile::require_memory(std::string_view part_name, std::size_t bytes) const {
  if (memory_limit_bytes_ == 0) return;
  MemoryBudget(memory_limit_bytes_)
      .require(fmt::format("decoding {} of '{}'", part_name, path_), static_cast<double>(bytes));
}

void ParquetFile::read_columns() {
  decoder_->export_schema(*schema_);
  for (int leaf_index = 0;
       const ArrowSchema* field : std::span(schema_->children, schema_->n_children)) {
    const std::string_view name = field->name == nullptr ? "" : field->name;
    const int leaf_count = count_leaves(*field);
    // pandas stores an unnamed index as a column, which is never meant as a feature.
    if (!name.starts_with("__index_level_")) {
      names_.push_back(normalize_text(name));
      columns_.push_back({field, leaf_index, leaf_count});
    }
    leaf_index += leaf_count;
  }
  if (columns_.empty()) throw FileError("it has no columns");
}

void ParquetFile::plan_batches(const FileDescriptor& file, std::size_t batch_bytes) {
  constexpr std::int64_t kMaxRowCount = std::int64_t{1} << 60;
  const std::vector<RowGroupSize> row_groups = decoder_->list_row_groups();
  for (const RowGroupSize& row_group : row_groups) {
    if (row_group.row_count < 0 || row_group.row_count > kMaxRowCount - row_group_offsets_.back())
      throw FileError(fmt::format("the footer states {} rows in a row group", row_group.row_count));
    row_group_offsets_.push_back(row_group_offsets_.back() + row_group.row_count);
  }
  if (row_group_offsets_.back() == 0) return;

  // The largest row group represents the file.
  const auto largest = std::ranges::max_element(row_groups, {}, [](const RowGroupSize& size) {
    return std::pair(size.row_count > 0, size.uncompressed_bytes);
  });
  const std::vector<ColumnChunk> chunks =
      decoder_->list_column_chunks(static_cast<int>(largest - row_groups.begin()));
  std::size_t row_bytes = 1;
  std::size_t max_value_bytes = 1;
  for (auto& [field, first_leaf_index, leaf_count, size] : columns_) {
    if (std::cmp_greater(first_leaf_index + leaf_count, chunks.size()))
      throw FileError("a row group has fewer columns than the schema");
    for (const ColumnChunk& chunk : std::span(chunks).subspan(first_leaf_index, leaf_count)) {
      const ColumnSize leaf_size = estimate_column_size(file, chunk, largest->row_count);
      size.row_bytes += leaf_size.row_bytes;
      size.decoder_bytes += leaf_size.decoder_bytes;
    }
    row_bytes += size.row_bytes;
    max_value_bytes = std::max(max_value_bytes, size.row_bytes);
  }
  // Other row groups may have longer rows. Small ones are skipped, since headers dominate them.
  for (const auto& [row_count, uncompressed_bytes] : row_groups) {
    if (row_count > 0 &&
        uncompressed_bytes > std::max<std::int64_t>(largest->uncompressed_bytes / 4, 0))
      row_bytes = std::max<std::size_t>(row_bytes, uncompressed_bytes / row_count);
  }
  batch_row_count_ = static_cast<std::int64_t>(batch_bytes / row_bytes + 1);
  record_batch_row_count_ =
      std::max<std::int64_t>(batch_row_count_, kMinArrayBytes / max_value_bytes);
}

RowRange ParquetFile::get_batch_rows(std::int64_t first_row) const {
  return {first_row, std::min(batch_row_count_, row_group_offsets_.back() - first_row)};
}

std::size_t ParquetFile::sum_decoder_bytes(std::span<const std::size_t> columns) const {
  std::size_t total_bytes = 0;
  for (const std::size_t column : columns) total_bytes += get_decoder_bytes(column);
  return total_bytes;
}

void ParquetFile::decode(std::span<const std::size_t> columns, RowRange rows,
                         const Visitor& visitor) {
  if (rows.row_count == 0) {
    for (const std::size_t column : columns)
      visitor(column, {.field = {schema_, columns_[column].field}});
    return;
  }
  const auto get_bytes = [&](std::size_t column) { return get_decoder_bytes(column); };
  for (const auto subset : split_by_size(columns, max_decoder_bytes_, get_bytes)) {
    update_groups(subset, rows);
    decode_groups(subset, rows, visitor);
  }
}

void ParquetFile::update_groups(std::span<const std::size_t> columns, RowRange rows) {
  // Several groups for each thread balance columns of different cost.
  constexpr std::size_t kGroupsPerThread = 4;
  std::erase_if(groups_, [&](const ColumnGroup& group) {
    return !group.stream || !group.stream->can_advance_to(rows);
  });
  std::vector<bool> is_open(columns_.size());
  std::size_t open_bytes = 0;
  for (const ColumnGroup& group : groups_) {
    for (const std::size_t column : group.columns) is_open[column] = true;
    open_bytes += sum_decoder_bytes(group.columns);
  }
  std::vector<std::size_t> new_columns(columns.begin(), columns.end());
  std::erase_if(new_columns, [&](std::size_t column) { return is_open[column]; });
  if (new_columns.empty()) return;
  if (open_bytes + sum_decoder_bytes(new_columns) > max_decoder_bytes_) {
    groups_.clear();
    new_columns.assign(columns.begin(), columns.end());
  }
  require_memory("the pages", sum_decoder_bytes(new_columns));
  const std::size_t group_count = std::min(new_columns.size(), kGroupsPerThread * arena_.size());
  for (std::size_t index = 0; index < group_count; ++index) {
    groups_.push_back({{new_columns.data() + index * new_columns.size() / group_count,
                        new_columns.data() + (index + 1) * new_columns.size() / group_count}});
  }
}

void ParquetFile::decode_groups(std::span<const std::size_t> columns, RowRange rows,
                                const Visitor& visitor) {
  const auto is_requested = [&](std::size_t column) {
    return std::ranges::binary_search(columns, column);
  };
  std::vector<ColumnGroup*> requested_groups;
  for (ColumnGroup& group : groups_) {
    if (std::ranges::any_of(group.columns, is_requested)) requested_groups.push_back(&group);
  }
  arena_.parallel_for(requested_groups.size(), [&](std::size_t group_index, std::size_t) {
    ColumnGroup& group = *requested_groups[group_index];
    call_decoder(path_, [&] { advance_group(group, rows); });
    for (std::size_t child_index = 0; child_index < group.columns.size(); ++child_index) {
      const std::size_t column = group.columns[child_index];
      if (!is_requested(column)) continue;
      ArrowChunks chunks = group.stream.value().get_chunks(child_index, rows);
      chunks.estimated_bytes = columns_[column].size.row_bytes * rows.row_count;
      visitor(column, chunks);
    }
  });
}

void ParquetFile::advance_group(ColumnGroup& group, RowRange rows) {
  if (!group.stream) {
    std::vector<int> leaf_indices;
    for (const std::size_t column : group.columns) {
      for (int leaf = 0; leaf < columns_[column].leaf_count; ++leaf)
        leaf_indices.push_back(columns_[column].first_leaf_index + leaf);
    }
    const auto offset = std::ranges::upper_bound(row_group_offsets_, rows.first_row) - 1;
    group.stream.emplace(
        *decoder_, leaf_indices, static_cast<int>(offset - row_group_offsets_.begin()),
        record_batch_row_count_, RowRange{*offset, row_group_offsets_.back() - *offset});
  }
  group.stream.value().advance_to(rows);
}

}  // namespace weald::tables
