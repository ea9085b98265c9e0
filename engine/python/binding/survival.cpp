// Bindings for survival targets, curves and the concordance index.

#include "weald/survival.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/binding/bindings.hpp"
#include "python/binding/features.hpp"
#include "python/binding/interruptible.hpp"
#include "schema/survival_target.hpp"

namespace weald::python {
namespace {

/// `events` holds float64 indicators, or int32 codes into `event_labels` if there are any.
Target convert_survival_target(nb::handle times, std::string time_name, nb::handle events,
                               const std::string& event_name,
                               const std::optional<std::vector<std::string>>& event_labels) {
  const BufferView event_buffer(events);
  return make_survival_target(
      BufferView(times).get_span<const double>(), std::move(time_name),
      event_labels ? Column::categories(event_name, event_buffer.get_span<const std::int32_t>(),
                                        *event_labels)
                   : Column::numbers(event_name, event_buffer.get_span<const double>()));
}

double score_risks(const Target& target, nb::handle risk_array, nb::handle weight_array) {
  const auto risks = to_vector<double>(risk_array);
  const auto weights = to_vector<double>(weight_array);
  const GilRelease gil_release;
  return compute_concordance_index(target, risks, weights);
}

template <auto Predict>
nb::object predict_curves(const SurvivalCurves& curves, const Forest& forest, nb::handle x,
                          nb::handle time_array, int thread_count) {
  // A leaf has a few steps, and each row's times are written once for all trees.
  constexpr std::size_t kCostPerLeaf = 4;
  const auto times = to_vector<double>(time_array);
  return predict_into_array<double>(
      forest, x, times.size(), false,
      [&](const auto& rows, auto output) { (curves.*Predict)(rows, times, output, thread_count); },
      kCostPerLeaf + times.size() / forest.tree_count());
}

nb::tuple convert_training_times(const Forest& forest) {
  const auto [times, is_event_time] = list_training_times(forest);
  return nb::make_tuple(to_numpy_array(times), to_numpy_array(is_event_time));
}

}  // namespace

void bind_survival(nb::module_& module) {
  module.def("make_survival_target", &convert_survival_target, nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg().none());
  module.def("compute_concordance_index", &score_risks, nb::arg(), nb::arg(), nb::arg().none());
  module.def("list_training_times", &convert_training_times);
  module.def("remove_survival_curves", &remove_survival_curves, GilReleaseGuard());
  nb::class_<SurvivalCurves>(module, "SurvivalCurves")
      .def("__init__", &construct_interruptibly<SurvivalCurves, Forest, int>)
      .def("predict_survival", &predict_curves<&SurvivalCurves::predict_survival>)
      .def("predict_cumulative_hazard",
           &predict_curves<&SurvivalCurves::predict_cumulative_hazard>);
}

}  // namespace weald::python
