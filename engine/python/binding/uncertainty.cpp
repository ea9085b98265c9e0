// Bindings for quantiles and prediction intervals.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "python/binding/bindings.hpp"
#include "python/binding/features.hpp"
#include "python/binding/interruptible.hpp"
#include "weald/uncertainty.hpp"

namespace weald::python {
namespace {

nb::object predict_quantiles(const Quantiles& quantiles, const Forest& forest, nb::handle x,
                             nb::handle probability_array, int thread_count) {
  // Each quantile takes a binary search over the targets, which reads every reached leaf at each
  // step.
  constexpr std::size_t kCostPerQuantile = 8;
  const auto probabilities = to_vector<double>(probability_array);
  return predict_into_array<double>(
      forest, x, probabilities.size(), false,
      [&](const auto& rows, auto output) {
        quantiles.predict(rows, probabilities, output, thread_count);
      },
      kCostPerQuantile * probabilities.size());
}

nb::object predict_intervals(const Intervals& intervals, const Forest& forest, nb::handle x,
                             double coverage, int thread_count) {
  return predict_into_array<double>(forest, x, 2, false, [&](const auto& rows, auto output) {
    intervals.predict(rows, coverage, output, thread_count);
  });
}

Intervals make_intervals_from_residuals(const Forest& forest, nb::handle residuals,
                                        nb::handle weights) {
  return {forest, to_vector<double>(residuals), to_vector<double>(weights)};
}

template <class Predictor>
void construct_from_forest(Predictor* self, const Forest& forest, bool is_plain, int thread_count) {
  construct_interruptibly(self, forest,
                          is_plain ? UncertaintyMethod::plain : UncertaintyMethod::corrected,
                          thread_count);
}

}  // namespace

void bind_uncertainty(nb::module_& module) {
  nb::class_<Quantiles>(module, "Quantiles")
      .def("__init__", &construct_from_forest<Quantiles>)
      .def("get_warning", &Quantiles::get_warning)
      .def("predict", &predict_quantiles);
  nb::class_<Intervals>(module, "Intervals")
      .def("__init__", &construct_from_forest<Intervals>)
      .def("__init__", &construct_interruptibly<Intervals, Quantiles, int>)
      .def_static("from_residuals", &make_intervals_from_residuals, nb::arg(), nb::arg(),
                  nb::arg().none())
      .def("get_margins", &Intervals::margins)
      .def("predict", &predict_intervals);
}

}  // namespace weald::python
