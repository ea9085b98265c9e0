// Proximities and outlier scores.

#include "weald/proximities.hpp"

#include <algorithm>

#include "api/c/handles.hpp"
#include "api/c/matrix.hpp"

// NOLINTBEGIN(readability-identifier-naming): weald.h declares these names.

struct weald_proximities {
  weald::Proximities proximities;
};

struct weald_proximity_matrix {
  weald::ProximityMatrix matrix;
  std::size_t column_count;
};

// NOLINTEND(readability-identifier-naming)

namespace weald::c {

extern "C" {

WEALD_C_API weald_status weald_proximities_create(const weald_forest* forest,
                                                  const weald_matrix* reference, int thread_count,
                                                  weald_proximities** proximities) {
  return create_handle("proximities", proximities, [&] {
    const Forest& model = require_forest(forest);
    check_thread_count_argument(thread_count);
    return Proximities(model, make_feature_view("reference", reference), {.threads = thread_count});
  });
}

WEALD_C_API weald_status weald_proximities_compute_matrix(const weald_proximities* proximities,
                                                          const weald_matrix* x,
                                                          int64_t neighbor_count, int thread_count,
                                                          weald_proximity_matrix** matrix) {
  clear_result(matrix);
  return translate_exceptions([&] {
    require_pointer("matrix", matrix);
    const Proximities& source = require_pointer("proximities", proximities)->proximities;
    check_thread_count_argument(thread_count);
    *matrix = new weald_proximity_matrix{
        source.compute_matrix(make_feature_view("x", x),
                              neighbor_count == 0 ? std::nullopt : std::optional(neighbor_count),
                              {.threads = thread_count}),
        source.get_reference_row_count()};
  });
}

WEALD_C_API void weald_proximities_free(weald_proximities* proximities) {
  delete proximities;
}

WEALD_C_API weald_status weald_proximity_matrix_get_view(const weald_proximity_matrix* matrix,
                                                         weald_matrix* view) {
  return translate_exceptions([&] {
    const auto& [offsets, indices, values] = require_pointer("matrix", matrix)->matrix;
    *require_pointer("view", view) = {.layout = WEALD_LAYOUT_CSR,
                                      .value_type = WEALD_TYPE_FLOAT64,
                                      .row_count = offsets.size() - 1,
                                      .column_count = matrix->column_count,
                                      .values = values.data(),
                                      .stride = 0,
                                      .entry_count = values.size(),
                                      .index_type = WEALD_TYPE_INT64,
                                      .indices = indices.data(),
                                      .offsets = offsets.data()};
  });
}

WEALD_C_API void weald_proximity_matrix_free(weald_proximity_matrix* matrix) {
  delete matrix;
}

WEALD_C_API weald_status weald_forest_compute_outlier_scores(const weald_forest* forest,
                                                             const weald_matrix* x,
                                                             const int64_t* labels,
                                                             int thread_count, double* scores,
                                                             size_t row_count) {
  return translate_exceptions([&] {
    const Forest& model = require_forest(forest);
    const FeatureView features = make_feature_view("x", x);
    check_thread_count_argument(thread_count);
    const auto result = require_result("scores", scores, row_count, features.rows(), 1);
    const auto row_labels =
        require_array<const std::int64_t>("labels", labels, labels == nullptr ? 0 : row_count);
    std::ranges::copy(
        compute_outlier_scores(model, features, row_labels, {.threads = thread_count}),
        result.begin());
  });
}

}  // extern "C"

}  // namespace weald::c
