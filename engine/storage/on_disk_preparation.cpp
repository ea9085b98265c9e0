#include "storage/on_disk_preparation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/presort.hpp"
#include "data/validation.hpp"
#include "schema/column_builder.hpp"
#include "schema/encoded_table.hpp"
#include "schema/encoder.hpp"
#include "storage/prepared_file.hpp"
#include "util/disk.hpp"
#include "util/file_descriptor.hpp"
#include "util/platform.hpp"

namespace weald {
namespace {

/// Returns the number of columns to presort per batch.
std::size_t choose_batch_size(const PreparedData& data, std::size_t column_count,
                              Bytes memory_limit, std::size_t worker_count) {
  // Batches with more values than this do not presort faster.
  constexpr std::size_t kMaxBatchValues = 1 << 22;
  // Count the per-row arrays twice, because the caller also holds the targets, weights and groups.
  const MemoryBudget budget(memory_limit.count, 2 * count_row_array_bytes(data));
  // The schema grows with each batch, and is serialized at the end.
  const double schema_bytes = kMebibyte + 3.0 * sizeof(Feature) * static_cast<double>(column_count);
  const auto estimate_bytes = [&](std::size_t batch_size) {
    return schema_bytes + estimate_presort_bytes(data.row_count, batch_size, worker_count);
  };
  budget.require("preparing " + format_number(data.row_count) + " rows", estimate_bytes(1));
  std::size_t batch_size =
      std::min(column_count, std::max(worker_count, kMaxBatchValues / data.row_count));
  while (batch_size > 1 && !budget.fits(1.25 * estimate_bytes(batch_size)))
    batch_size -= (batch_size + 7) / 8;
  return batch_size;
}

/// Returns one column per feature of `schema`, in schema order.
Table order_columns(const Table& table, const Schema& schema) {
  const std::size_t row_count = table.front().rows();
  Table ordered_table;
  for (const Column* column : select_columns(schema.features, table, row_count)) {
    ordered_table.push_back(
        column != nullptr
            ? *column
            : make_missing_column(schema.features[ordered_table.size()].name, row_count));
  }
  return ordered_table;
}

}  // namespace

Table read_source_columns(const ColumnSource& source, std::size_t first_column,
                          std::size_t column_count) {
  Table table = source.read(first_column, column_count);
  if (table.size() != column_count) {
    throw DataError(
        fmt::format("ColumnSource::read(first={}, count={}) returned {} columns, expected {}",
                    first_column, column_count, table.size(), column_count));
  }
  return table;
}

void write_prepared_columns(const ByteSink& sink, const std::filesystem::path& path,
                            const ColumnSource& source, const Targets& targets,
                            const DatasetOptions& options) {
  const std::size_t row_count = count_target_rows(targets);
  check_training_shape(source.columns, row_count, targets, options);
  check_feature_hints(source.columns, options);
  if (options.schema != nullptr && options.schema->features.size() != source.columns) {
    throw OptionError("schema", "has " + format_number(options.schema->features.size()) +
                                    " features, expected " + format_number(source.columns));
  }
  const ThreadArena arena(options.threads, options.stop);
  PreparedData dataset = prepare_rows(row_count, targets, options);
  const std::size_t batch_size =
      choose_batch_size(dataset, source.columns, options.memory, arena.size());
  // Check a lower bound on the file size: each value takes at least one byte.
  require_disk_space(std::array{PlannedFile{
      path, count_row_array_bytes(dataset) + static_cast<double>(row_count * source.columns)}});
  PreparedFileWriter writer(sink, dataset);
  std::vector<std::uint64_t> column_hashes;
  dataset.schema.features.reserve(source.columns);
  for (std::size_t first_column = 0; first_column < source.columns; first_column += batch_size) {
    const Table table = read_source_columns(source, first_column,
                                            std::min(batch_size, source.columns - first_column));
    trim_heap();
    EncodedTable encoded_table(
        table, row_count, first_column,
        options.schema == nullptr
            ? std::span<const Feature>()
            : std::span(options.schema->features).subspan(first_column, table.size()),
        options);
    PreparedData batch_data;
    batch_data.row_count = dataset.row_count;
    batch_data.original_row_indices = dataset.original_row_indices;
    batch_data.schema.features = std::move(encoded_table.features);
    presort_columns(batch_data, encoded_table.columns, first_column, arena);
    for (const EncodedColumn& column : batch_data.columns) {
      writer.write_column(column);
      column_hashes.push_back(hash_column(column));
    }
    std::ranges::move(batch_data.schema.features, std::back_inserter(dataset.schema.features));
  }
  check_features(dataset.schema.features);
  writer.write_footer(dataset.schema, compute_fingerprint(dataset, std::move(column_hashes)));
}

PreparedData prepare_on_disk(const ColumnSource& source, const Targets& targets,
                             const DatasetOptions& options) {
  const std::filesystem::path directory = resolve_scratch_directory(options.scratch);
  const FileDescriptor file = create_scratch_file(directory);
  const ByteSink sink = [&](std::span<const std::byte> bytes) {
    if (!write_all(file.get(), bytes)) throw_file_error("write to directory", directory);
  };
  write_prepared_columns(sink, directory, source, targets, options);
  return read_mapped_prepared_file(std::make_shared<MappedFile>(file.get(), directory), directory);
}

PreparedData prepare_table_on_disk(const Table& table, const Targets& targets,
                                   const DatasetOptions& options) {
  check_training_shape(table.size(), table.front().rows(), targets, options);
  // Reorder the columns by name to match `options.schema`, because batches are read by column
  // index.
  const Table ordered_table =
      options.schema == nullptr ? table : order_columns(table, *options.schema);
  const auto read_columns = [&](std::size_t first_column, std::size_t column_count) {
    const auto columns = std::span(ordered_table).subspan(first_column, column_count);
    return Table(columns.begin(), columns.end());
  };
  return prepare_on_disk({ordered_table.size(), read_columns}, targets, options);
}

}  // namespace weald
