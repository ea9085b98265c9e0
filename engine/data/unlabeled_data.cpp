#include "data/unlabeled_data.hpp"

#include <cmath>

#include "data/validation.hpp"
#include "util/hash.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

void check_unlabeled_inputs(std::size_t column_count, std::size_t row_count,
                            const DatasetOptions& options) {
  if (!options.groups.empty())
    throw OptionError("groups", "does not apply to an anomaly forest, whose bags sample rows");
  if (options.memory.count > 0) throw OptionError("memory", "does not apply to an anomaly forest");
  check_feature_shape(column_count, row_count);
  check_weights(options.weights, row_count);
}

}  // namespace

UnlabeledData::UnlabeledData(std::vector<Feature> features, FeatureView x,
                             const DatasetOptions& options)
    : matrix_(x) {
  check_unlabeled_inputs(x.columns(), x.rows(), options);
  describe_rows(std::move(features), x.rows(), options);
  if (x.sparse() != nullptr) sparse_rows_ = convert_to_csr(*x.sparse(), description_.schema);
  while (x.dense() != nullptr && columns_.size() < x.columns())
    columns_.push_back(x.dense()->column(columns_.size()));
  description_.fingerprint = hash_sampled_rows();
}

UnlabeledData::UnlabeledData(Table table, const DatasetOptions& options)
    : table_(std::move(table)) {
  const std::size_t row_count = table_.empty() ? 0 : table_.front().rows();
  check_unlabeled_inputs(table_.size(), row_count, options);
  check_feature_hints(table_.size(), options);
  encoded_table_.emplace(
      table_, row_count, 0,
      options.schema == nullptr ? std::span<const Feature>() : options.schema->features, options);
  columns_ = encoded_table_->columns;
  describe_rows(std::move(encoded_table_->features), row_count, options);
  description_.fingerprint = hash_sampled_rows();
}

void UnlabeledData::describe_rows(std::vector<Feature> features, std::size_t row_count,
                                  const DatasetOptions& options) {
  check_features(features);
  description_.schema = {.task = Task::anomaly,
                         .features = std::move(features),
                         .outputs = {{.name = "score"}},
                         .metadata = options.metadata};
  set_input_rules(description_.schema, options);
  description_.row_count = static_cast<std::uint32_t>(row_count);
  description_.weights =
      description_.take_ownership(std::vector(options.weights.begin(), options.weights.end()));
}

/// Hashing every row would take longer than training. Only nonzero values are hashed, so that the
/// result is the same for dense and sparse input.
std::uint64_t UnlabeledData::hash_sampled_rows() const {
  constexpr std::size_t kMaxHashedRows = 256;
  constexpr std::size_t kMaxHashedValues = 1 << 16;
  const std::size_t row_count = description_.row_count;
  const std::size_t hashed_row_count = std::clamp<std::size_t>(
      kMaxHashedValues / description_.schema.features.size(), 8, kMaxHashedRows);
  std::uint64_t hash = hash_range(description_.weights, row_count);
  std::vector<double> entries;
  const auto add_entry = [&](std::size_t column, double value) {
    if (value == 0) return;
    // NaNs differ in their bits, so a missing value is hashed as 0.
    entries.insert(entries.end(), {static_cast<double>(column), std::isnan(value) ? 0 : value});
  };
  for (std::size_t row = 0; row < row_count; row += (row_count - 1) / hashed_row_count + 1) {
    entries.clear();
    for (std::size_t column = 0; column < columns_.size(); ++column)
      add_entry(column, columns_[column](row, 0));
    for (std::size_t i = 0; is_sparse() && i < sparse_rows_.get_indices(row).size(); ++i)
      add_entry(sparse_rows_.get_indices(row)[i], sparse_rows_.get_values(row)[i]);
    hash = hash_range(entries, hash);
  }
  return hash;
}

void UnlabeledData::gather_values(std::uint32_t feature, std::span<const std::uint32_t> rows,
                                  double* values) const {
  if (!is_sparse()) {
    const MatrixView column = columns_[feature];
    return column.visit([&](const auto* data) {
      for (const std::uint32_t row : rows) *values++ = data[column.offset(row, 0)];
    });
  }
  for (const std::uint32_t row : rows) {
    const std::span<const std::uint32_t> indices = sparse_rows_.get_indices(row);
    const auto entry = std::ranges::lower_bound(indices, feature);
    const bool is_stored = entry != indices.end() && *entry == feature;
    *values++ = is_stored ? sparse_rows_.get_values(row)[entry - indices.begin()] : 0;
  }
}

void UnlabeledData::for_each_dense_block(
    const ThreadArena& arena,
    const std::function<void(MatrixView block, std::size_t first_row)>& visit) const {
  constexpr std::size_t kValuesPerBlock = 1 << 17;
  constexpr std::size_t kMinBlockRows = 64;
  std::vector<Buffer<double>> buffers(arena.size());
  arena.parallel_for_ranges(
      description_.row_count, std::max(kMinBlockRows, kValuesPerBlock / columns_.size()),
      [&](std::size_t begin, std::size_t end, std::size_t worker_index) {
        const std::size_t row_count = end - begin;
        if (matrix_) return visit(matrix_->dense()->slice(begin, row_count), begin);
        Buffer<double>& buffer = buffers[worker_index];
        buffer.ensure_capacity(row_count * columns_.size());
        for (double* values = buffer.data(); const MatrixView column : columns_) {
          column.visit([&](const auto* data) {
            for (std::size_t row = begin; row < end; ++row) *values++ = data[column.offset(row, 0)];
          });
        }
        visit(MatrixView::column_major(buffer.data(), row_count, columns_.size()), begin);
      });
}

}  // namespace weald
