// Bindings for proximities and outlier scores.

#include "weald/proximities.hpp"

#include <nanobind/stl/optional.h>

#include "python/binding/bindings.hpp"
#include "python/binding/features.hpp"

namespace weald::python {
namespace {

/// Returns the values, indices and offsets of the CSR matrix, and its column count. If `reference`
/// is None, it is `x`.
nb::tuple compute_proximity_arrays(const Forest& forest, nb::handle x, nb::handle reference,
                                   std::optional<std::int64_t> neighbor_count,
                                   const Options& options) {
  const bool has_reference = !reference.is_none();
  const FeatureInput query_input(x);
  const FeatureInput reference_input(has_reference ? reference : x);
  const FeatureView query_rows = query_input.get_rows();
  const FeatureView reference_rows = reference_input.get_rows();
  ProximityMatrix matrix;
  run_interruptibly([&](const std::stop_token& stop_token) {
    const ProximityResources resources{options.threads, options.memory, stop_token};
    matrix = has_reference ? Proximities(forest, reference_rows, resources)
                                 .compute_matrix(query_rows, neighbor_count, resources)
                           : compute_proximities(forest, query_rows, neighbor_count, resources);
  });
  return nb::make_tuple(move_to_numpy_array(std::move(matrix.values)),
                        move_to_numpy_array(std::move(matrix.indices)),
                        move_to_numpy_array(std::move(matrix.offsets)), reference_rows.rows());
}

nb::object compute_outlier_score_array(const Forest& forest, nb::handle x, nb::handle labels,
                                       const Options& options) {
  const FeatureInput features(x);
  const FeatureView rows = features.get_rows();
  const auto row_labels = to_vector<std::int64_t>(labels);
  std::vector<double> scores;
  run_interruptibly([&](const std::stop_token& stop_token) {
    scores = compute_outlier_scores(forest, rows, row_labels,
                                    {options.threads, options.memory, stop_token});
  });
  return move_to_numpy_array(std::move(scores));
}

}  // namespace

void bind_proximities(nb::module_& module) {
  module.def("compute_proximities", &compute_proximity_arrays, nb::arg(), nb::arg(),
             nb::arg().none(), nb::arg().none(), nb::arg());
  module.def("compute_outlier_scores", &compute_outlier_score_array, nb::arg(), nb::arg(),
             nb::arg().none(), nb::arg());
}

}  // namespace weald::python
