#include "weald/dataset.hpp"

#include "api/matrix_input.hpp"
#include "data/presort.hpp"
#include "data/validation.hpp"
#include "evaluate/evaluation_targets.hpp"
#include "schema/encoded_table.hpp"
#include "storage/on_disk_preparation.hpp"
#include "weald/limits.hpp"

namespace weald {
namespace {

PreparedData prepare_table(const Table& table, const Targets& targets,
                           const DatasetOptions& options) {
  check_limit("columns", table.size(), limits::columns);
  check_feature_hints(table.size(), options);
  if (options.memory.count > 0 && !table.empty() &&
      !should_prepare_in_memory(MemoryBudget(options.memory.count), table.front().rows(),
                                table.size(), ThreadArena(options.threads).size())) {
    return prepare_table_on_disk(table, targets, options);
  }
  EncodedTable encoded_table(
      table, table.empty() ? 0 : table.front().rows(), 0,
      options.schema == nullptr ? std::span<const Feature>() : options.schema->features, options);
  return prepare_data(std::move(encoded_table.features), encoded_table.columns, targets, options);
}

}  // namespace

Dataset::Dataset(MatrixView features, const Targets& targets, const DatasetOptions& options) {
  check_matrix_options(features, options);
  std::vector<Feature> schema_features =
      make_numeric_features(features.columns(), options.feature_names);
  if (options.missing_values.sentinels().empty() && options.memory.count == 0) {
    std::vector<MatrixView> columns;
    columns.reserve(features.columns());
    while (columns.size() < features.columns()) columns.push_back(features.column(columns.size()));
    prepared_ = std::make_shared<PreparedData>(
        prepare_data(std::move(schema_features), columns, targets, options));
    return;
  }
  const Table table = view_as_table(features, schema_features);
  DatasetOptions table_options = options;
  table_options.feature_names.clear();
  prepared_ = std::make_shared<PreparedData>(prepare_table(table, targets, table_options));
}

Dataset::Dataset(SparseView features, const Targets& targets, const DatasetOptions& options) {
  check_matrix_options(features, options);
  if (options.memory.count > 0) {
    const std::size_t entry_count =
        features.visit([](auto values, auto, auto) { return values.size(); });
    MemoryBudget(options.memory.count)
        .require("preparing the sparse matrix",
                 estimate_sparse_presort_bytes(features.rows(), features.columns(), entry_count));
  }
  prepared_ = std::make_shared<PreparedData>(
      prepare_data(make_numeric_features(features.columns(), options.feature_names), features,
                   targets, options));
}

Dataset::Dataset(const Table& features, const Targets& targets, const DatasetOptions& options) {
  check_table_options(options);
  prepared_ = std::make_shared<PreparedData>(prepare_table(features, targets, options));
}

std::vector<double> Dataset::targets() const {
  EvaluationTargets ground_truth = make_evaluation_targets(*prepared_);
  ground_truth.values.insert(ground_truth.values.end(), ground_truth.classes.begin(),
                             ground_truth.classes.end());
  return std::move(ground_truth.values);
}

std::span<const double> Dataset::weights() const {
  return prepared_->weights;
}

std::size_t Dataset::rows() const {
  return prepared_->row_count;
}

const Schema& Dataset::schema() const {
  return prepared_->schema;
}

}  // namespace weald
