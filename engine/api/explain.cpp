#include "weald/explain.hpp"

#include "api/output_size.hpp"
#include "evaluate/oob_traversal.hpp"
#include "explain/calibrated_shap.hpp"
#include "explain/partial_dependence.hpp"
#include "explain/permutation_importance.hpp"
#include "explain/shap.hpp"
#include "pipeline/corrected_importance.hpp"
#include "predict/dense_rows.hpp"

namespace weald {

PermutationImportance oob_permutation_importance(const Forest& forest, const Dataset& data,
                                                 int threads, const std::stop_token& stop,
                                                 Bytes memory, const ProgressCallback& progress,
                                                 std::size_t max_tree_count) {
  require_labeled_bags(forest.model(), "compute out-of-bag permutation importance");
  check_training_data(forest.model(), data.prepared());
  return compute_oob_permutation_importance(forest.model(), data.prepared(), memory,
                                            ThreadArena(threads, stop), progress, max_tree_count);
}

CorrectedImportance compute_corrected_importance(const Forest& forest, const Dataset& data,
                                                 const CorrectedImportanceOptions& options,
                                                 const ProgressCallback& progress,
                                                 const std::stop_token& stop) {
  require_labeled_bags(forest.model(), "compute corrected importance");
  check_training_data(forest.model(), data.prepared());
  return run_corrected_importance(forest.model(), data.prepared(), options, progress,
                                  ThreadArena(options.threads, stop));
}

struct Explainer::State {
  State(Forest trained_forest, int threads)
      : forest(std::move(trained_forest)),
        shap_forest(forest.model(), ThreadArena(threads)),
        base_values(calibrate_base_values(forest.model(), shap_forest.get_base_values())) {}

  Forest forest;
  ShapForest shap_forest;
  std::vector<double> base_values;
};

Explainer::Explainer(const Forest& forest, int threads)
    : state_(std::make_shared<State>(forest, threads)) {}

const std::vector<double>& Explainer::base_values() const {
  return state_->base_values;
}

void Explainer::shap_values(FeatureView x, std::span<double> values, int threads,
                            const std::stop_token& stop) const {
  check_column_count(state_->forest.schema(), x);
  check_output_size(values.size(), x, x.columns() * base_values().size());
  const ThreadArena arena(threads, stop);
  state_->shap_forest.compute_shap_values(x, values.data(), arena);
  calibrate_shap_values(state_->forest.model(), state_->shap_forest.get_base_values(), values,
                        arena);
}

std::vector<double> Explainer::shap_values(FeatureView x) const {
  std::vector<double> values(x.rows() * x.columns() * base_values().size());
  shap_values(x, values);
  return values;
}

std::vector<double> partial_dependence(const Forest& forest, MatrixView background,
                                       std::span<const std::size_t> features, MatrixView points,
                                       int threads) {
  check_column_count(forest.schema(), background);
  if (background.rows() == 0)
    throw DataError("partial dependence needs at least 1 background row, got 0");
  if (points.columns() != features.size()) {
    throw DataError("points has " + format_number(points.columns()) + " columns, expected " +
                    format_number(features.size()) + " (one per entry of features)");
  }
  for (const std::size_t feature_index : features) {
    if (feature_index < background.columns()) continue;
    throw DataError("features contains " + format_number(feature_index) +
                    ", expected a feature index in [0, " + format_number(background.columns() - 1) +
                    "]");
  }
  return compute_partial_dependence(forest.model(), background, features, points, threads);
}

}  // namespace weald
