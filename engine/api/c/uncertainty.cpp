// Quantiles and prediction intervals.

#include "weald/uncertainty.hpp"

#include "api/c/handles.hpp"
#include "api/c/matrix.hpp"

// NOLINTBEGIN(readability-identifier-naming): weald.h declares these names.

struct weald_quantiles {
  weald::Quantiles quantiles;
};

struct weald_intervals {
  weald::Intervals intervals;
};

// NOLINTEND(readability-identifier-naming)

namespace weald::c {
namespace {

UncertaintyMethod convert_uncertainty_method(weald_uncertainty_method method) {
  if (method == WEALD_UNCERTAINTY_CORRECTED) return UncertaintyMethod::corrected;
  if (method == WEALD_UNCERTAINTY_PLAIN) return UncertaintyMethod::plain;
  throw_invalid_enumerator("method", method,
                           "WEALD_UNCERTAINTY_CORRECTED or WEALD_UNCERTAINTY_PLAIN");
}

}  // namespace

extern "C" {

WEALD_C_API weald_status weald_quantiles_create(const weald_forest* forest,
                                                weald_uncertainty_method method, int thread_count,
                                                weald_quantiles** quantiles) {
  return create_handle("quantiles", quantiles, [&] {
    check_thread_count_argument(thread_count);
    return Quantiles(require_forest(forest), convert_uncertainty_method(method), thread_count);
  });
}

WEALD_C_API weald_status weald_quantiles_get_warning(const weald_quantiles* quantiles,
                                                     const char** warning) {
  return translate_exceptions([&] {
    *require_pointer("warning", warning) =
        require_pointer("quantiles", quantiles)->quantiles.get_warning().c_str();
  });
}

WEALD_C_API weald_status weald_quantiles_predict(const weald_quantiles* quantiles,
                                                 const weald_matrix* x, const double* probabilities,
                                                 size_t probability_count, int thread_count,
                                                 double* values, size_t value_count) {
  return translate_exceptions([&] {
    const Quantiles& source = require_pointer("quantiles", quantiles)->quantiles;
    const FeatureView features = make_feature_view("x", x);
    const auto probability_view =
        require_array<const double>("probabilities", probabilities, probability_count);
    check_thread_count_argument(thread_count);
    source.predict(
        features, probability_view,
        require_result("values", values, value_count, features.rows(), probability_count),
        thread_count);
  });
}

WEALD_C_API void weald_quantiles_free(weald_quantiles* quantiles) {
  delete quantiles;
}

WEALD_C_API weald_status weald_intervals_create(const weald_forest* forest,
                                                weald_uncertainty_method method, int thread_count,
                                                weald_intervals** intervals) {
  return create_handle("intervals", intervals, [&] {
    check_thread_count_argument(thread_count);
    return Intervals(require_forest(forest), convert_uncertainty_method(method), thread_count);
  });
}

WEALD_C_API weald_status weald_intervals_predict(const weald_intervals* intervals,
                                                 const weald_matrix* x, double coverage,
                                                 int thread_count, double* bounds,
                                                 size_t bound_count) {
  return translate_exceptions([&] {
    const Intervals& source = require_pointer("intervals", intervals)->intervals;
    const FeatureView features = make_feature_view("x", x);
    check_thread_count_argument(thread_count);
    source.predict(features, coverage,
                   require_result("bounds", bounds, bound_count, features.rows(), 2), thread_count);
  });
}

WEALD_C_API void weald_intervals_free(weald_intervals* intervals) {
  delete intervals;
}

}  // extern "C"

}  // namespace weald::c
