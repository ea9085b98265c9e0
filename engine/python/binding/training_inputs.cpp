#include "python/binding/training_inputs.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/binding/frame_table.hpp"
#include "python/binding/metrics.hpp"

namespace weald::python {

TrainingInputs::TrainingInputs(nb::handle inputs)
    : features_(inputs.attr("features")),
      targets_(nb::cast<std::vector<Target>>(inputs.attr("targets"))),
      weights_(to_vector<double>(inputs.attr("weights"))),
      groups_(to_vector<std::int64_t>(inputs.attr("groups"))),
      metadata_(nb::cast<std::map<std::string, std::string>>(inputs.attr("metadata"))),
      copy_bytes_(nb::cast<double>(inputs.attr("copy_bytes"))) {
  const nb::object categorical_indices = inputs.attr("categorical_indices");
  if (categorical_indices.is_none()) return;
  hints_.assign(std::get<const Table*>(features_.get_view())->size(), FeatureHint::numeric);
  for (const nb::handle index : categorical_indices)
    hints_.at(nb::cast<std::size_t>(index)) = FeatureHint::categorical;
}

DatasetOptions TrainingInputs::make_options(int thread_count,
                                            const std::stop_token& stop_token) const {
  return {.weights = weights_,
          .groups = groups_,
          .metadata = metadata_,
          .threads = thread_count,
          .stop = stop_token,
          .feature_hints = hints_,
          .diagnostics = &diagnostics_};
}

AnomalyDataset TrainingInputs::view_anomaly_dataset(int thread_count,
                                                    const std::stop_token& stop_token) const {
  const DatasetOptions options = make_options(thread_count, stop_token);
  const auto* const table = std::get_if<const Table*>(&features_.get_view());
  return table != nullptr ? AnomalyDataset(**table, options)
                          : AnomalyDataset(features_.get_rows(), options);
}

Dataset TrainingInputs::prepare_dataset(int thread_count, const std::stop_token& stop_token,
                                        const Schema* model_schema, Bytes memory_limit) const {
  DatasetOptions options = make_options(thread_count, stop_token);
  options.memory = memory_limit;
  if (const auto* table = std::get_if<const Table*>(&features_.get_view())) {
    options.schema = model_schema;
    return {**table, targets_, options};
  }
  if (model_schema != nullptr) options.missing_values = model_schema->missing_values;
  const FeatureView rows = features_.get_rows();
  return rows.dense() != nullptr ? Dataset(*rows.dense(), targets_, options)
                                 : Dataset(*rows.sparse(), targets_, options);
}

void TrainingInputs::release_row_data() {
  targets_.clear();
  weights_ = decltype(weights_)();
  groups_ = decltype(groups_)();
}

void TrainingInputs::report_diagnostics() const {
  issue_warnings(diagnostics_);
}

nb::object convert_oob_to_python(Task task, std::optional<OutOfBag> oob) {
  if (!oob) return nb::none();
  return nb::make_tuple(
      move_to_numpy_array(
          std::move(oob->probabilities.empty() ? oob->predictions : oob->probabilities)),
      to_numpy_array(oob->curve), oob->metrics_unavailable_reason,
      oob->metrics ? nb::object(convert_metrics_to_python(task, *oob->metrics)) : nb::none());
}

}  // namespace weald::python
