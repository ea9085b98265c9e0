#include "data/prepared_data.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "data/log_rank_scores.hpp"
#include "data/presort.hpp"
#include "data/transpose.hpp"
#include "data/validation.hpp"
#include "model/model.hpp"
#include "schema/encoded_table.hpp"
#include "util/hash.hpp"

namespace weald {
namespace {

std::vector<std::uint32_t> compute_prepared_order(const Targets& targets, std::uint32_t row_count) {
  std::vector<std::uint32_t> order(row_count);
  if (targets.size() != 1 || has_numeric_outputs(targets.front().task())) {
    std::iota(order.begin(), order.end(), 0);
    return order;
  }
  const Target& target = targets.front();
  std::vector<std::uint32_t> next_index(target.output().classes.size() + 1);
  for (const std::uint32_t class_id : target.class_ids()) ++next_index[class_id + 1];
  std::partial_sum(next_index.begin(), next_index.end(), next_index.begin());
  for (std::uint32_t row = 0; row < row_count; ++row)
    order[next_index[target.class_ids()[row]]++] = row;
  return order;
}

void store_prepared_targets(PreparedData& data, const Targets& targets) {
  const bool is_regression = has_numeric_outputs(data.schema.task);
  const std::size_t output_count = targets.size();
  auto& values =
      data.take_ownership(std::vector<double>(is_regression ? data.row_count * output_count : 0));
  auto& labels = data.take_ownership(
      std::vector<std::uint32_t>(is_regression ? 0 : data.row_count * output_count));
  data.targets = values;
  data.labels = labels;
  std::uint32_t label_offset = 0;
  for (std::size_t output = 0; output < output_count; ++output) {
    const Target& target = targets[output];
    for (std::size_t row = 0; row < data.row_count; ++row) {
      const std::uint32_t original_index = data.original_row_indices[row];
      if (is_regression) {
        values[row * output_count + output] = target.values()[original_index];
      } else {
        labels[row * output_count + output] = label_offset + target.class_ids()[original_index];
      }
    }
    label_offset += static_cast<std::uint32_t>(target.output().classes.size());
    data.schema.outputs.push_back(target.output());
  }
}

void store_group_ids(PreparedData& data, std::span<const std::int64_t> group_keys) {
  std::unordered_map<std::int64_t, std::uint32_t> group_ids;
  std::vector<std::uint32_t> groups;
  groups.reserve(group_keys.size());
  for (const std::int64_t key : group_keys) {
    const auto next_group_id = static_cast<std::uint32_t>(group_ids.size());
    groups.push_back(group_ids.try_emplace(key, next_group_id).first->second);
  }
  data.groups = data.take_ownership(std::move(groups));
  data.group_count = static_cast<std::uint32_t>(group_ids.size());
}

std::vector<std::uint64_t> hash_all_columns(const PreparedData& data, const ThreadArena& arena) {
  constexpr std::size_t kValuesPerTask = 1 << 16;
  std::vector<std::uint64_t> hashes(data.columns.size());
  const std::size_t grain_size = kValuesPerTask / data.row_count + 1;
  arena.parallel_for_ranges(hashes.size(), grain_size,
                            [&](std::size_t begin, std::size_t end, std::size_t) {
                              for (std::size_t column = begin; column < end; ++column)
                                hashes[column] = hash_column(data.columns[column]);
                            });
  return hashes;
}

template <class Presort>
PreparedData prepare_with_presort(std::vector<Feature> features, std::size_t row_count,
                                  const Targets& targets, const DatasetOptions& options,
                                  Presort fill_columns) {
  check_training_shape(features.size(), row_count, targets, options);
  check_features(features);
  const ThreadArena arena(options.threads, options.stop);
  PreparedData data = prepare_rows(row_count, targets, options);
  data.schema.features = std::move(features);
  fill_columns(data, arena);
  set_row_code_width(data);
  if (should_add_row_codes(data)) add_row_codes(data, arena);
  data.fingerprint = compute_fingerprint(data, hash_all_columns(data, arena));
  return data;
}

}  // namespace

std::uint32_t get_max_code_width(const PreparedData& data) {
  return std::ranges::max(data.columns, {}, &EncodedColumn::bytes_per_code).bytes_per_code;
}

void set_row_code_width(PreparedData& data) {
  data.row_code_width = std::min<std::uint32_t>(get_max_code_width(data), sizeof(std::uint16_t));
}

std::vector<std::uint32_t> invert_row_order(const PreparedData& data) {
  std::vector<std::uint32_t> prepared_rows(data.row_count);
  for (std::uint32_t row = 0; row < data.row_count; ++row)
    prepared_rows[data.original_row_indices[row]] = row;
  return prepared_rows;
}

double count_metadata_bytes(const PreparedData& data) {
  return static_cast<double>(get_memory_size(data.schema) +
                             data.columns.size() * sizeof(EncodedColumn));
}

double count_row_array_bytes(const PreparedData& data) {
  return static_cast<double>(data.original_row_indices.size_bytes() + data.labels.size_bytes() +
                             data.targets.size_bytes() + data.times.size_bytes() +
                             data.events.size_bytes() + data.weights.size_bytes() +
                             data.groups.size_bytes());
}

double count_heap_bytes(const PreparedData& data) {
  if (data.mapped_region.is_mapped()) return count_metadata_bytes(data);
  // A sparse entry takes 16 bytes: a value and a column index in `csr`, and a row index in `csc`.
  std::size_t bytes =
      data.row_codes.size() + (data.sparse ? 16 * data.sparse->csr.values.size() : 0);
  for (const EncodedColumn& column : data.columns) bytes += column.get_byte_size();
  return count_metadata_bytes(data) + count_row_array_bytes(data) + static_cast<double>(bytes);
}

bool should_add_row_codes(const PreparedData& data) {
  // With columns of at most kShortColumnBytes, a node reads only a few cache lines per sampled
  // feature, regardless of which rows it has.
  constexpr std::size_t kShortColumnBytes = 2048;
  const bool has_short_columns =
      std::size_t{data.row_count} * data.row_code_width <= kShortColumnBytes &&
      data.columns.size() > data.row_count;
  return !data.sparse && !data.has_row_codes() && !has_short_columns;
}

void add_row_codes(PreparedData& data, const ThreadArena& arena) {
  constexpr std::size_t kRowsPerTask = 4096;
  constexpr std::size_t kColumnsPerTask = 1024;
  const auto row_codes =
      data.take_ownership(
              Buffer<std::byte>(data.row_count * data.get_code_bytes_per_row() + kRowPadding))
          .span();
  data.row_codes = row_codes;
  arena.parallel_for_ranges(data.columns.size(), kColumnsPerTask,
                            [&](std::size_t first_column, std::size_t end_column, std::size_t) {
                              arena.parallel_for_ranges(
                                  data.row_count, kRowsPerTask,
                                  [&](std::size_t begin, std::size_t end, std::size_t) {
                                    transpose_codes(
                                        data, first_column, end_column - first_column, end - begin,
                                        [=](std::size_t i) { return begin + i; },
                                        &row_codes[begin * data.get_code_bytes_per_row()]);
                                  });
                            });
}

std::uint64_t hash_column(const EncodedColumn& column) {
  return hash_range(column.codes) + 3 * hash_range(column.float_values) +
         5 * hash_range(column.double_values);
}

std::uint64_t compute_fingerprint(const PreparedData& data,
                                  std::vector<std::uint64_t> column_hashes) {
  std::vector<std::uint64_t> hashes = std::move(column_hashes);
  hashes.insert(hashes.end(),
                {hash_range(data.original_row_indices), hash_range(data.labels),
                 hash_range(data.targets), hash_range(data.weights), hash_range(data.groups)});
  if (data.schema.task == Task::survival)
    hashes.insert(hashes.end(), {hash_range(data.times), hash_range(data.events)});
  if (data.sparse) {
    hashes.insert(hashes.end(),
                  {hash_range(data.sparse->csr.offsets), hash_range(data.sparse->csr.indices)});
  }
  return hash_range(hashes);
}

PreparedData prepare_rows(std::size_t row_count, const Targets& targets,
                          const DatasetOptions& options) {
  PreparedData data;
  if (!targets.empty()) data.schema.task = targets.front().task();
  data.schema.metadata = options.metadata;
  set_input_rules(data.schema, options);
  data.row_count = static_cast<std::uint32_t>(row_count);
  data.original_row_indices = data.take_ownership(compute_prepared_order(targets, data.row_count));
  store_prepared_targets(data, targets);
  data.weights = data.take_ownership(std::vector(options.weights.begin(), options.weights.end()));
  store_group_ids(data, options.groups);
  if (data.schema.task == Task::survival) {
    data.times = data.targets;
    data.events = data.take_ownership(targets.front().events());
    set_log_rank_scores(data);
  }
  return data;
}

PreparedData prepare_data(std::vector<Feature> features, std::span<const MatrixView> columns,
                          const Targets& targets, const DatasetOptions& options) {
  const std::size_t row_count = columns.empty() ? 0 : columns.front().rows();
  return prepare_with_presort(std::move(features), row_count, targets, options,
                              [&](PreparedData& data, const ThreadArena& arena) {
                                presort_columns(data, columns, 0, arena);
                              });
}

PreparedData prepare_data(std::vector<Feature> features, SparseView x, const Targets& targets,
                          const DatasetOptions& options) {
  return prepare_with_presort(std::move(features), x.rows(), targets, options,
                              [&](PreparedData& data, const ThreadArena& arena) {
                                presort_columns(data, convert_to_csr(x, data.schema), arena);
                              });
}

}  // namespace weald
