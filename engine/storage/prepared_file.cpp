#include "storage/prepared_file.hpp"

#include <algorithm>
#include <cmath>

#include "data/log_rank_scores.hpp"
#include "data/validation.hpp"
#include "model/model.hpp"
#include "storage/model_checks.hpp"
#include "storage/schema_serialization.hpp"
#include "util/file_checks.hpp"
#include "weald/limits.hpp"

namespace weald {
namespace {

constexpr std::size_t kRowBlockCount = 5;
constexpr std::size_t kBlocksPerFeature = 3;

/// Returns the number of blocks in a prepared dataset file, including the footer block.
constexpr std::size_t get_prepared_block_count(std::size_t feature_count) {
  return kRowBlockCount + kBlocksPerFeature * feature_count + 1;
}

/// Version 3 adds the task survival. A file is written in the lowest version that can
/// hold it.
FileFormat select_prepared_format(Task task) {
  FileFormat format = kPreparedFileFormat;
  format.version = task == Task::survival ? 3 : 2;
  return format;
}

template <class T>
std::span<T> view_block_elements(const Block& block) {
  const std::span<const std::byte> bytes = block.get_verified_bytes();
  check_file_invariant(bytes.size() % sizeof(T) == 0,
                       "an array's size is {} bytes, expected a multiple of {}", bytes.size(),
                       sizeof(T));
  // Cast away const because EncodedColumn has only mutable spans. A finished column is never
  // written to.
  return {static_cast<T*>(const_cast<void*>(static_cast<const void*>(bytes.data()))),
          bytes.size() / sizeof(T)};
}

void check_stored_targets(const PreparedData& data) {
  check_file_invariant(data.schema.task != Task::anomaly,
                       "the task is anomaly, expected a task with targets");
  const std::size_t element_count = data.row_count * data.get_output_count();
  const bool is_regression = has_numeric_outputs(data.schema.task);
  check_field_equals("the target count", data.targets.size(), is_regression ? element_count : 0);
  check_field_equals("the label count", data.labels.size(), is_regression ? 0 : element_count);
  check_target_values("a target", data.targets);
  const std::vector<std::uint32_t> output_by_class = map_classes_to_outputs(data.schema);
  for (std::size_t index = 0, output_index = 0; index < data.labels.size(); ++index) {
    const std::uint32_t label = data.labels[index];
    check_file_invariant(label < output_by_class.size() && output_by_class[label] == output_index,
                         "label {} is {}, expected a class index of output {}", index, label,
                         output_index);
    output_index = output_index + 1 == data.get_output_count() ? 0 : output_index + 1;
  }
}

/// Rows must be sorted by class in single-output classification, and otherwise be in input order.
void check_row_order(const PreparedData& data) {
  const bool is_sorted_by_class = data.labels.size() == data.row_count;
  std::vector<bool> is_seen(data.row_count);
  for (std::uint32_t row = 0; row < data.row_count; ++row) {
    const std::uint32_t original_row = data.original_row_indices[row];
    check_field_below("an original row index", original_row, data.row_count);
    check_file_invariant(!is_seen[original_row],
                         "original row index {} occurs twice, expected once", original_row);
    if (!is_sorted_by_class) {
      check_field_equals("an original row index", original_row, row);
    } else if (row > 0) {
      check_file_invariant(data.labels[row - 1] <= data.labels[row],
                           "the label of prepared row {} is {}, expected at least {}", row,
                           data.labels[row], data.labels[row - 1]);
    }
    is_seen[original_row] = true;
  }
}

/// The file has the events in place of labels, and the times in place of targets.
void read_survival_arrays(PreparedData& data, const Block& event_block) {
  data.times = data.targets;
  data.events = view_block_elements<const std::uint8_t>(event_block);
  check_survival_times(data.times, data.events);
  try {
    set_log_rank_scores(data);
  } catch (const DataError& error) {
    throw_corrupt_file("invalid stored events: {}", error.what());
  }
}

void read_row_arrays(PreparedData& data, std::span<const Block> blocks) {
  data.original_row_indices = view_block_elements<const std::uint32_t>(blocks[0]);
  const bool is_survival = data.schema.task == Task::survival;
  if (!is_survival) data.labels = view_block_elements<const std::uint32_t>(blocks[1]);
  data.targets = view_block_elements<const double>(blocks[2]);
  data.weights = view_block_elements<const double>(blocks[3]);
  data.groups = view_block_elements<const std::uint32_t>(blocks[4]);
  check_field_in_range("the row count", data.original_row_indices.size(), 1, limits::rows);
  data.row_count = static_cast<std::uint32_t>(data.original_row_indices.size());
  check_stored_targets(data);
  check_row_order(data);
  try {
    check_weights(data.weights, data.row_count);
  } catch (const DataError& error) {
    throw_corrupt_file("invalid stored weights: {}", error.what());
  }
  check_optional_length("the length of the group array", data.groups.size(), data.row_count);
  for (const std::uint32_t group : data.groups) {
    check_field_in_range("a group index", group, 0, data.group_count);
    data.group_count = std::max(data.group_count, group + 1);
  }
  if (is_survival) read_survival_arrays(data, blocks[1]);
}

template <class T>
void check_distinct_values(std::span<const T> values, const Feature& feature) {
  const auto non_missing_values = values.subspan(std::isnan(values.front()) ? 1 : 0);
  std::size_t order_violation_count = 0;
  for (std::size_t i = 1; i < non_missing_values.size(); ++i)
    order_violation_count +=
        static_cast<std::size_t>(!(non_missing_values[i - 1] < non_missing_values[i]));
  check_file_invariant(order_violation_count == 0,
                       "{} of a column's distinct values are not in ascending order, expected 0",
                       order_violation_count);
  if (non_missing_values.empty()) return;
  check_file_invariant(
      std::isfinite(non_missing_values.front()) && std::isfinite(non_missing_values.back()),
      "a column's value range is [{}, {}], expected finite bounds", non_missing_values.front(),
      non_missing_values.back());
  if (!feature.has_categories()) return;
  for (const double value : non_missing_values) {
    check_file_invariant(get_category_index(feature, value) >= 0,
                         "a column's value is {}, expected a category index below {}", value,
                         feature.categories.size());
  }
}

EncodedColumn read_encoded_column(std::span<const Block> blocks, const Feature& feature,
                                  std::size_t row_count) {
  EncodedColumn column{.codes = view_block_elements<std::byte>(blocks[0]),
                       .float_values = view_block_elements<float>(blocks[1]),
                       .double_values = view_block_elements<double>(blocks[2])};
  column.bytes_per_code = get_code_width(column.get_distinct_count());
  check_file_invariant(
      column.float_values.empty() != column.double_values.empty(),
      "a column has {} float and {} double values, expected values of exactly one type",
      column.float_values.size(), column.double_values.size());
  check_field_in_range("a column's distinct value count", column.get_distinct_count(), 1,
                       row_count);
  check_field_equals("the size in bytes of a column's codes", column.codes.size(),
                     row_count * column.bytes_per_code);
  column.has_double_values() ? check_distinct_values<double>(column.double_values, feature)
                             : check_distinct_values<float>(column.float_values, feature);
  column.has_missing = std::isnan(column.get_value(0));
  visit_codes(column.codes.data(), column.bytes_per_code, [&]<class Code>(const Code* codes) {
    Code max_code = 0;
    for (std::size_t row = 0; row < row_count; ++row) max_code = std::max(max_code, codes[row]);
    check_field_below("a column's maximum code", max_code, column.get_distinct_count());
  });
  return column;
}

}  // namespace

PreparedFileWriter::PreparedFileWriter(ByteSink sink, const PreparedData& data)
    : writer_(std::move(sink), select_prepared_format(data.schema.task)) {
  const bool is_survival = data.schema.task == Task::survival;
  for (const std::span<const std::byte> bytes :
       {std::as_bytes(data.original_row_indices),
        is_survival ? std::as_bytes(data.events) : std::as_bytes(data.labels),
        std::as_bytes(is_survival ? data.times : data.targets), std::as_bytes(data.weights),
        std::as_bytes(data.groups)}) {
    writer_.write(bytes);
  }
}

void PreparedFileWriter::write_column(const EncodedColumn& column) {
  writer_.write(column.codes);
  writer_.write(std::as_bytes(column.float_values));
  writer_.write(std::as_bytes(column.double_values));
}

void PreparedFileWriter::write_footer(const Schema& schema, std::uint64_t fingerprint) {
  BinaryWriter footer;
  write_schema(footer, schema);
  footer.write_uint64(fingerprint);
  writer_.write(footer.get_buffer());
}

void write_prepared_file(const PreparedData& data, ByteSink sink) {
  if (data.sparse) throw DataError("a dataset in sparse storage cannot be saved or serialized");
  PreparedFileWriter writer(std::move(sink), data);
  for (const EncodedColumn& column : data.columns) {
    writer.write_column(column);
    data.mapped_region.release();
  }
  writer.write_footer(data.schema, data.fingerprint);
}

PreparedData read_prepared_file(std::span<const std::byte> bytes, MappedRegion region,
                                int thread_count) {
  // Each read may map a huge page, so `region` is released after this many bytes, or after a
  // column.
  constexpr std::size_t kWindowBytes = 4 << 20;
  std::vector<Block> blocks;
  std::size_t released_offset = 0;
  BlockReader reader(bytes, kPreparedFileFormat);
  while (!reader.is_at_end()) {
    check_field_below("a block index", blocks.size(), get_prepared_block_count(limits::columns));
    const std::size_t offset = blocks.emplace_back(reader.read_block()).bytes.data() - bytes.data();
    if (offset - released_offset < kWindowBytes) continue;
    region.release();
    released_offset = offset;
  }
  check_file_invariant(
      blocks.size() > kRowBlockCount && (blocks.size() - kRowBlockCount) % kBlocksPerFeature == 1,
      "the block count is {}, expected {} plus {} per feature; the file may be truncated",
      blocks.size(), get_prepared_block_count(0), kBlocksPerFeature);
  PreparedData data;
  BinaryReader footer(blocks.back().get_verified_bytes());
  data.schema = read_schema(footer, reader.has_input_rules());
  check_file_invariant(select_prepared_format(data.schema.task).version ==
                           std::max<std::uint64_t>(reader.get_version(), 2),
                       "the task is {}, which is invalid in format version {}",
                       static_cast<int>(data.schema.task), reader.get_version());
  data.fingerprint = footer.read_uint64();
  const std::size_t feature_count = data.schema.features.size();
  footer.check_at_end("the fingerprint");
  check_field_equals("the block count", blocks.size(), get_prepared_block_count(feature_count));
  read_row_arrays(data, blocks);

  data.mapped_region = region;
  data.columns.resize(feature_count);
  const ThreadArena arena(region.is_mapped() ? 1 : thread_count);
  arena.parallel_for_ranges(
      feature_count, kWindowBytes / (12 * std::size_t{data.row_count}) + 1,
      [&](std::size_t begin, std::size_t end, std::size_t) {
        region.release();
        for (std::size_t i = begin; i < end; ++i)
          data.columns[i] =
              read_encoded_column(std::span(blocks).subspan(kRowBlockCount + kBlocksPerFeature * i),
                                  data.schema.features[i], data.row_count);
      });
  region.release();
  set_row_code_width(data);
  return data;
}

PreparedData read_mapped_prepared_file(const std::shared_ptr<const MappedFile>& file,
                                       const std::filesystem::path& path) {
  PreparedData data = with_path_context(path, [&] {
    return read_prepared_file(file->get_bytes(), MappedRegion(file->get_bytes()), 1);
  });
  data.storage.push_back(file);
  return data;
}

}  // namespace weald
