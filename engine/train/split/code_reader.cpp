#include "train/split/code_reader.hpp"

#include <algorithm>

namespace weald {

CodeReader::CodeReader(const TrainingContext& context)
    : context_(context),
      sparse_node_(context.data.sparse ? std::make_unique<SparseNode>(context) : nullptr) {
  columns_.reserve(context.data.columns.size());
  for (std::uint32_t active_index = 0; const EncodedColumn& column : context.data.columns) {
    const Feature& feature = context.data.schema.features[columns_.size()];
    has_missing_values_ |= column.has_missing;
    columns_.push_back({.active_index = active_index,
                        .bytes_per_code = static_cast<std::uint8_t>(column.bytes_per_code),
                        .search_shift = static_cast<std::uint8_t>(column.get_search_shift()),
                        .has_missing = column.has_missing,
                        .is_categorical = feature.categorical});
    active_index += feature.encoding == Encoding::ignored ? 0 : 1;
  }
  const PreparedData& data = context.data;
  const auto has_row_code_width = [&](const ColumnInfo& column) {
    return column.bytes_per_code == data.row_code_width;
  };
  if (data.has_row_codes() || data.sparse || context.out_of_core_plan ||
      !std::ranges::all_of(columns_, has_row_code_width))
    return;
  for (const EncodedColumn& column : data.columns) uniform_columns_.push_back(column.codes.data());
}

RowCodes CodeReader::get_row_codes(const SampleView& sample) const {
  const PreparedData& data = context_.data;
  const std::size_t byte_count = data.row_count * data.get_code_bytes_per_row();
  return {.codes = sample.row_codes,
          .column_count = data.columns.size(),
          .bytes_per_code = data.row_code_width,
          // Skip software prefetching if the node has a row in nearly every cache line.
          .should_prefetch = sample.storage != SampleStorage::tile && byte_count > kCacheBytes &&
                             rows_.row_count * kCacheLineBytes < byte_count};
}

void CodeReader::release_mapped_pages() const {
  if (context_.out_of_core_plan) context_.data.mapped_region.release();
}

bool CodeReader::should_gather_from_columns() const {
  const PreparedData& data = context_.data;
  if (sample_->row_codes == nullptr) return true;
  if (sample_->storage != SampleStorage::bag || data.get_code_bytes_per_row() <= kCacheLineBytes)
    return false;
  const std::size_t row_count = rows_.row_count;
  const std::size_t candidate_count = context_.features_per_split;
  const std::size_t cache_lines_per_column =
      std::size_t{data.row_count} * data.row_code_width / kCacheLineBytes;
  const std::size_t cache_lines_per_row = data.get_code_bytes_per_row() / kCacheLineBytes + 1;
  // Consecutive cache lines of a column cost about half as much as scattered ones.
  return candidate_count * std::min(row_count, cache_lines_per_column / 2) <
         row_count * std::min(candidate_count, cache_lines_per_row);
}

void CodeReader::gather_from_columns(std::span<const std::uint32_t> features,
                                     CodeMatrix matrix) const {
  const PreparedData& data = context_.data;
  // Out-of-core training keeps only one column resident at a time.
  const std::size_t max_run_length = context_.out_of_core_plan ? 1 : kMaxLanes;
  // Gather each run of columns with equal `bytes_per_code` in one pass over the rows.
  for (std::size_t lane = 0; lane < features.size();) {
    const ColumnInfo& column = columns_[features[lane]];
    // Skip software prefetching if the node has more than a few rows per cache line.
    const std::size_t column_bytes = std::size_t{data.row_count} * column.bytes_per_code;
    const bool should_prefetch = column_bytes * data.columns.size() > kCacheBytes &&
                                 rows_.row_count * (kCacheLineBytes / 4) < column_bytes &&
                                 rows_.row_count > kPrefetchDistance;
    ColumnCodes run{{}, 0, column.bytes_per_code, column.search_shift, should_prefetch};
    const CodeMatrix lanes{matrix.codes + lane, matrix.row_count, matrix.width};
    do {
      run.columns[run.column_count++] = data.columns[features[lane++]].codes.data();
    } while (lane < features.size() && run.column_count < max_run_length &&
             column.search_shift == 0 &&
             columns_[features[lane]].bytes_per_code == column.bytes_per_code);
    context_.kernels.gather_column_codes(run, rows_.sample_indices, lanes);
    release_mapped_pages();
  }
}

void CodeReader::gather_codes(std::span<const std::uint32_t> features, CodeMatrix matrix) {
  if (sparse_node_) {
    for (std::size_t lane = 0; lane < features.size(); ++lane) {
      sparse_node_->find_entries(features[lane], entries_);
      write_sparse_codes(features[lane], entries_, {matrix.codes + lane, matrix.width});
    }
  } else if (should_gather_from_columns()) {
    gather_from_columns(features, matrix);
  } else {
    context_.kernels.gather_row_codes(get_row_codes(*sample_), features.data(),
                                      static_cast<std::uint32_t>(features.size()),
                                      rows_.sample_indices, matrix);
  }
}

void CodeReader::write_sparse_codes(std::uint32_t feature,
                                    std::span<const SparseNode::Entry> entries,
                                    LaneCodes codes) const {
  const int shift = columns_[feature].search_shift;
  const SearchCode zero_code = reduce_code(sparse_node_->get_zero_code(feature), shift);
  for (std::size_t row = 0; row < rows_.row_count; ++row) codes[row] = zero_code;
  for (const auto [row, code] : entries) codes[row] = reduce_code(code, shift);
}

void CodeReader::read_full_codes(std::uint32_t feature,
                                 std::span<const std::uint32_t> sample_indices, Code* codes) const {
  if (sparse_node_) {
    for (const std::uint32_t index : sample_indices)
      *codes++ = sparse_node_->find_code(feature, index);
    return;
  }
  const PreparedData& data = context_.data;
  const EncodedColumn& column = data.columns[feature];
  const auto read_codes = [&](const auto* source, std::size_t stride,
                              const std::uint32_t* source_indices) {
    for (const std::uint32_t index : sample_indices)
      *codes++ = source[(source_indices == nullptr ? index : source_indices[index]) * stride];
  };
  if (sample_->row_codes != nullptr && !column.has_wide_codes()) {
    // NOLINTNEXTLINE(*-const-cast): visit_codes only passes the pointer on.
    visit_codes(
        const_cast<std::byte*>(sample_->row_codes), data.row_code_width,
        [&](const auto* source) { read_codes(source + feature, columns_.size(), nullptr); });
  } else if (sample_->wide_codes != nullptr) {
    read_codes(sample_->wide_codes[feature].data(), 1, sample_->source_indices);
  } else {
    visit_codes(column.codes.data(), column.bytes_per_code,
                [&](const auto* source) { read_codes(source, 1, sample_->source_indices); });
    release_mapped_pages();
  }
}

bool CodeReader::is_constant(std::uint32_t feature) {
  if (sparse_node_ && !sparse_node_->may_have_entries(feature)) return true;
  full_codes_.ensure_capacity(std::max(rows_.row_count, kMaxSmallNodeRows));
  const std::span codes(full_codes_.data(), rows_.row_count);
  read_full_codes(feature, get_sample_indices(rows_), codes.data());
  Code differences = 0;
  for (const Code code : codes) differences |= code ^ codes[0];
  return differences == 0;
}

}  // namespace weald
