// Importances and SHAP values.

#include <fmt/format.h>

#include "api/c/handles.hpp"
#include "api/c/matrix.hpp"

namespace weald::c {
namespace {

std::span<double> require_result_for_features(std::string_view name, double* data,
                                              std::size_t feature_count, const Forest& forest) {
  const std::size_t expected_count = forest.schema().features.size();
  if (feature_count != expected_count) {
    throw ArgumentError(
        fmt::format("feature_count is {}, expected {}", feature_count, expected_count));
  }
  return require_array<double>(name, data, feature_count);
}

}  // namespace

extern "C" {

WEALD_C_API weald_status weald_forest_get_importances(const weald_forest* forest,
                                                      double* importances, size_t feature_count) {
  return translate_exceptions([&] {
    const Forest& model = require_forest(forest);
    require_result_for_features("importances", importances, feature_count, model);
    std::ranges::copy(model.importances(), importances);
  });
}

WEALD_C_API weald_status weald_forest_compute_permutation_importances(
    const weald_forest* forest, const weald_dataset* dataset, int thread_count, double* means,
    double* deviations, size_t feature_count) {
  return translate_exceptions([&] {
    const Forest& model = require_forest(forest);
    require_result_for_features("means", means, feature_count, model);
    check_thread_count_argument(thread_count);
    const PermutationImportance importance = oob_permutation_importance(
        model, require_pointer("dataset", dataset)->dataset, thread_count);
    std::ranges::copy(importance.mean, means);
    if (deviations != nullptr) std::ranges::copy(importance.deviation, deviations);
  });
}

WEALD_C_API weald_status weald_forest_compute_corrected_importances(
    const weald_forest* forest, const weald_dataset* dataset, int64_t permutation_count,
    int64_t tree_count, int thread_count, double* importances, double* p_values,
    size_t feature_count) {
  return translate_exceptions([&] {
    const Forest& model = require_forest(forest);
    require_result_for_features("importances", importances, feature_count, model);
    check_thread_count_argument(thread_count);
    const CorrectedImportance result =
        compute_corrected_importance(model, require_pointer("dataset", dataset)->dataset,
                                     {.permutation_count = permutation_count,
                                      .tree_count = tree_count,
                                      .threads = thread_count});
    std::ranges::copy(result.importances, importances);
    if (p_values != nullptr) std::ranges::copy(result.p_values, p_values);
  });
}

WEALD_C_API weald_status weald_explainer_create(const weald_forest* forest, int thread_count,
                                                weald_explainer** explainer) {
  return create_handle("explainer", explainer, [&] {
    check_thread_count_argument(thread_count);
    return Explainer(require_forest(forest), thread_count);
  });
}

WEALD_C_API weald_status weald_explainer_get_base_values(const weald_explainer* explainer,
                                                         const double** base_values,
                                                         size_t* base_value_count) {
  return translate_exceptions([&] {
    return_array(require_pointer("explainer", explainer)->explainer.base_values(), "base_values",
                 base_values, "base_value_count", base_value_count);
  });
}

WEALD_C_API weald_status weald_explainer_compute_shap_values(const weald_explainer* explainer,
                                                             const weald_matrix* x,
                                                             int thread_count, double* shap_values,
                                                             size_t shap_value_count) {
  return translate_exceptions([&] {
    const Explainer& source = require_pointer("explainer", explainer)->explainer;
    const FeatureView features = make_feature_view("x", x);
    check_thread_count_argument(thread_count);
    source.shap_values(features,
                       require_result("shap_values", shap_values, shap_value_count, features.rows(),
                                      features.columns() * source.base_values().size()),
                       thread_count);
  });
}

}  // extern "C"

}  // namespace weald::c
