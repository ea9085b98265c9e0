// Survival curves and the concordance index.

#include "weald/survival.hpp"

#include "api/c/handles.hpp"
#include "api/c/matrix.hpp"

// NOLINTBEGIN(readability-identifier-naming): weald.h declares these names.

struct weald_survival_curves {
  weald::SurvivalCurves curves;
};

// NOLINTEND(readability-identifier-naming)

namespace weald::c {
namespace {

auto select_curve_method(weald_survival_curve curve) {
  if (curve == WEALD_CURVE_SURVIVAL) return &SurvivalCurves::predict_survival;
  if (curve == WEALD_CURVE_CUMULATIVE_HAZARD) return &SurvivalCurves::predict_cumulative_hazard;
  throw_invalid_enumerator("curve", curve, "WEALD_CURVE_SURVIVAL or WEALD_CURVE_CUMULATIVE_HAZARD");
}

}  // namespace

extern "C" {

WEALD_C_API weald_status weald_survival_curves_create(const weald_forest* forest, int thread_count,
                                                      weald_survival_curves** curves) {
  return create_handle("curves", curves, [&] {
    check_thread_count_argument(thread_count);
    return SurvivalCurves(require_forest(forest), thread_count);
  });
}

WEALD_C_API weald_status weald_survival_curves_predict(const weald_survival_curves* curves,
                                                       weald_survival_curve curve,
                                                       const weald_matrix* x, const double* times,
                                                       size_t time_count, int thread_count,
                                                       double* values, size_t value_count) {
  return translate_exceptions([&] {
    const SurvivalCurves& source = require_pointer("curves", curves)->curves;
    const FeatureView features = make_feature_view("x", x);
    const auto time_view = require_array<const double>("times", times, time_count);
    check_thread_count_argument(thread_count);
    (source.*select_curve_method(curve))(
        features, time_view,
        require_result("values", values, value_count, features.rows(), time_count), thread_count);
  });
}

WEALD_C_API void weald_survival_curves_free(weald_survival_curves* curves) {
  delete curves;
}

WEALD_C_API weald_status weald_compute_concordance_index(const double* times, const uint8_t* events,
                                                         const double* risks, const double* weights,
                                                         size_t row_count, double* index) {
  return translate_exceptions([&] {
    const SurvivalTimes target(require_array<const double>("times", times, row_count),
                               require_array<const std::uint8_t>("events", events, row_count));
    *require_pointer("index", index) =
        compute_concordance_index(target, require_array<const double>("risks", risks, row_count),
                                  {weights, weights == nullptr ? 0 : row_count});
  });
}

}  // extern "C"

}  // namespace weald::c
