#include "weald/anomaly.hpp"

#include "api/matrix_input.hpp"
#include "model/anomaly.hpp"
#include "pipeline/anomaly_pipeline.hpp"
#include "pipeline/training_pipeline.hpp"
#include "predict/row_keys.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

/// Sparse values are checked by their conversion to CSR.
void check_finite_values(const UnlabeledData& data, const DatasetOptions& options) {
  if (data.is_sparse()) return;
  data.for_each_dense_block(ThreadArena(options.threads, options.stop),
                            [&](MatrixView block, std::size_t first_row) {
                              check_no_infinity(data.get_description().schema, block, first_row);
                            });
}

}  // namespace

AnomalyDataset::AnomalyDataset(FeatureView features, const DatasetOptions& options) {
  check_matrix_options(features, options);
  std::vector<Feature> schema_features =
      make_numeric_features(features.columns(), options.feature_names);
  if (features.dense() != nullptr && !options.missing_values.sentinels().empty()) {
    data_ =
        std::make_shared<UnlabeledData>(view_as_table(*features.dense(), schema_features), options);
  } else {
    data_ = std::make_shared<UnlabeledData>(std::move(schema_features), features, options);
  }
  check_finite_values(*data_, options);
}

AnomalyDataset::AnomalyDataset(const Table& features, const DatasetOptions& options) {
  check_table_options(options);
  data_ = std::make_shared<UnlabeledData>(features, options);
  check_finite_values(*data_, options);
}

Forest train(const AnomalyDataset& data, const Options& options, const ProgressCallback& progress,
             const std::stop_token& stop) {
  const auto model = std::make_shared<Model>(make_empty_anomaly_model(data.get_data(), options));
  run_anomaly_pipeline(*model, data.get_data(), options, progress, stop);
  return Forest(model);
}

Forest add_trees(const Forest& forest, const AnomalyDataset& data, const Options& options,
                 const ProgressCallback& progress, const std::stop_token& stop) {
  require_anomaly_task(forest.model(), "add isolation trees");
  const auto model = std::make_shared<Model>(make_empty_anomaly_model(data.get_data(), options));
  if (model->fingerprint != forest.model().fingerprint || model->schema != forest.schema())
    throw DataError(
        "this is not the data that the forest was trained on: its columns, rows, weights or "
        "metadata differ; pass the training dataset");
  check_same_options(forest.options(), model->options, "the trees of a forest");
  model->trees = forest.model().trees;
  run_anomaly_pipeline(*model, data.get_data(), options, progress, stop);
  return Forest(model);
}

double get_anomaly_threshold(const Forest& forest) {
  require_anomaly_task(forest.model(), "get the anomaly threshold");
  return forest.get_postprocessing().anomaly_threshold.value_or(kNeutralAnomalyScore);
}

Forest make_path_length_forest(const Forest& forest) {
  const Model& model = forest.model();
  require_anomaly_task(model, "compute path lengths");
  Schema schema = model.schema;
  schema.task = Task::regression;
  schema.outputs = {{.name = "path_length"}};
  const auto regression_model = std::make_shared<Model>(
      Model{.shared_schema = std::move(schema),
            .options = model.options,
            .training_row_count = model.training_row_count,
            .fingerprint = model.fingerprint,
            .importances = std::vector<std::uint64_t>(model.schema.features.size()),
            .trees = model.trees});
  regression_model->options.contamination.reset();
  return Forest(regression_model);
}

}  // namespace weald
