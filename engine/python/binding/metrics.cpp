#include "python/binding/metrics.hpp"

#include <nanobind/stl/string_view.h>

namespace weald::python {

namespace nb = nanobind;

namespace {

nb::dict convert_metric_values(Task task, const MetricValues& values) {
  nb::dict result;
  for (const MetricDescription& description : list_metrics(task))
    result[nb::cast(description.name)] = description.get_value(values);
  return result;
}

nb::dict convert_class_metrics(const std::vector<ClassMetrics>& classes) {
  nb::dict result;
  for (const ClassMetricDescription& description : list_class_metrics()) {
    nb::list values;
    for (const ClassMetrics& metrics : classes) values.append(metrics.*description.field);
    result[nb::cast(description.name)] = values;
  }
  return result;
}

}  // namespace

nb::dict convert_metrics_to_python(Task task, const Metrics& metrics) {
  nb::dict result = convert_metric_values(task, metrics);
  result["baseline"] = convert_metric_values(task, metrics.baseline);
  if (has_numeric_outputs(task)) return result;
  nb::list outputs;
  for (const auto& classes : metrics.classes) outputs.append(convert_class_metrics(classes));
  result["classes"] = outputs.size() == 1 ? nb::object(outputs[0]) : nb::object(outputs);
  return result;
}

}  // namespace weald::python
