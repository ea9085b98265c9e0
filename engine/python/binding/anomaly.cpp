// Bindings for anomaly forests.

#include "weald/anomaly.hpp"

#include <nanobind/stl/optional.h>

#include "python/binding/bindings.hpp"
#include "python/binding/training_inputs.hpp"
#include "python/binding/training_progress.hpp"

namespace weald::python {
namespace {

/// Trains an anomaly forest, or adds trees to `base_forest` if it is set.
Forest fit_anomaly_forest(nb::handle python_inputs, const Options& options,
                          const std::optional<Forest>& base_forest, nb::handle progress_callback) {
  const TrainingInputs inputs(python_inputs);
  std::optional<Forest> forest;
  run_with_progress(
      progress_callback, [&](const ProgressCallback& progress, const std::stop_token& stop_token) {
        const AnomalyDataset data = inputs.view_anomaly_dataset(options.threads, stop_token);
        forest = base_forest ? add_trees(*base_forest, data, options, progress, stop_token)
                             : train(data, options, progress, stop_token);
      });
  inputs.report_diagnostics();
  return std::move(forest).value();
}

}  // namespace

void bind_anomaly(nb::module_& module) {
  using namespace nb::literals;  // NOLINT(google-build-using-namespace)
  module.attr("DEFAULT_ANOMALY_BAG_SIZE") = kDefaultAnomalyBagSize;
  module.def("fit_anomaly_forest", &fit_anomaly_forest, "inputs"_a, "options"_a,
             "base_forest"_a.none(), "progress_callback"_a.none());
  module.def("get_anomaly_threshold", &get_anomaly_threshold);
  module.def("make_path_length_forest", &make_path_length_forest);
}

}  // namespace weald::python
