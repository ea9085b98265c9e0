// Standard errors of predictions.

#include "weald/standard_errors.hpp"

#include "api/c/handles.hpp"
#include "api/c/matrix.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): weald.h declares this name.
struct weald_standard_errors {
  weald::StandardErrors standard_errors;
};

namespace weald::c {

extern "C" {

WEALD_C_API weald_status weald_standard_errors_create(const weald_forest* forest,
                                                      const weald_dataset* dataset,
                                                      int thread_count,
                                                      weald_standard_errors** standard_errors) {
  return create_handle("standard_errors", standard_errors, [&] {
    const Forest& model = require_forest(forest);
    check_thread_count_argument(thread_count);
    return dataset == nullptr ? StandardErrors(model, BagInputs(), thread_count)
                              : StandardErrors(model, dataset->dataset, thread_count);
  });
}

WEALD_C_API weald_status weald_standard_errors_predict(const weald_standard_errors* standard_errors,
                                                       const weald_matrix* x, int thread_count,
                                                       double* values, size_t value_count,
                                                       size_t* recommended_tree_count) {
  return translate_exceptions([&] {
    const StandardErrors& source =
        require_pointer("standard_errors", standard_errors)->standard_errors;
    const FeatureView features = make_feature_view("x", x);
    check_thread_count_argument(thread_count);
    const MonteCarloNoise noise = source.predict(
        features,
        require_result("values", values, value_count, features.rows(), source.get_values_per_row()),
        thread_count);
    if (recommended_tree_count != nullptr) *recommended_tree_count = noise.recommended_tree_count;
  });
}

WEALD_C_API void weald_standard_errors_free(weald_standard_errors* standard_errors) {
  delete standard_errors;
}

}  // extern "C"

}  // namespace weald::c
