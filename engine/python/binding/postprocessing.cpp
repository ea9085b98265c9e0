// Bindings for a forest's calibration and decision thresholds.

#include "model/postprocessing.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "python/binding/bindings.hpp"
#include "weald/shards.hpp"

namespace weald::python {
namespace {

using CalibrationPairs = std::vector<std::pair<double, double>>;
using PostprocessingState = std::tuple<CalibrationPairs, std::vector<double>, std::size_t>;

CalibrationPairs get_calibration_pairs(const Postprocessing& postprocessing) {
  CalibrationPairs pairs;
  for (const auto& [offset, exponent] : postprocessing.calibrations)
    pairs.emplace_back(offset, exponent);
  return pairs;
}

PostprocessingState get_postprocessing_state(const Postprocessing& postprocessing) {
  return {get_calibration_pairs(postprocessing), postprocessing.thresholds,
          postprocessing.fitted_tree_count};
}

void set_postprocessing_state(Postprocessing* instance, const PostprocessingState& state) {
  const auto& [pairs, thresholds, fitted_tree_count] = state;
  new (instance) Postprocessing{.thresholds = thresholds, .fitted_tree_count = fitted_tree_count};
  for (const auto& [offset, exponent] : pairs) instance->calibrations.push_back({offset, exponent});
}

}  // namespace

void bind_postprocessing(nanobind::module_& module) {
  // A Dask worker pickles the result of its fit for the client.
  nanobind::class_<Postprocessing>(module, "Postprocessing")
      .def("__getstate__", &get_postprocessing_state)
      .def("__setstate__", &set_postprocessing_state)
      .def_prop_ro("calibrations", &get_calibration_pairs)
      .def_ro("thresholds", &Postprocessing::thresholds);
  module.def("needs_oob_postprocessing", &needs_oob_postprocessing);
  module.def("attach_postprocessing", &attach_postprocessing);
}

}  // namespace weald::python
