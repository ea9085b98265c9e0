// Training, and its out-of-bag results.

#include <fmt/format.h>

#include <functional>

#include "api/c/handles.hpp"
#include "util/message_format.hpp"

namespace weald::c {
namespace {

/// Returns the `field` of the element of `descriptions` that is called `name`.
auto find_metric_field(const auto& descriptions, const char* name) {
  const std::string_view requested_name = require_pointer("name", name);
  std::string known_names;
  for (const auto& description : descriptions) {
    if (description.name == requested_name) return description.field;
    known_names.append(known_names.empty() ? "" : ", ").append(description.name);
  }
  throw ArgumentError(
      fmt::format("unknown metric {}, expected one of {}", quote_string(name), known_names));
}

/// Stores the metric `name` of select_values(metrics) in `value`.
weald_status get_oob_metric(const weald_oob* oob, auto list_descriptions, const char* name,
                            double* value, auto select_values) {
  return translate_exceptions([&] {
    const OutOfBag& results = require_pointer("oob", oob)->oob;
    const auto field = find_metric_field(list_descriptions(), name);
    require_pointer("value", value);
    if (!results.metrics)
      throw DataError("there are no out-of-bag metrics: " + results.metrics_unavailable_reason);
    *value = select_values(*results.metrics).*field;
  });
}

std::vector<MetricDescription> list_all_metrics() {
  return list_metrics();
}

const ClassMetrics& get_class_metrics(const Metrics& metrics, std::size_t output_index,
                                      std::size_t class_id) {
  if (metrics.classes.empty()) throw ArgumentError("a regression forest has no class metrics");
  if (output_index >= metrics.classes.size()) {
    throw ArgumentError(fmt::format("output_index is {}, expected less than {}", output_index,
                                    metrics.classes.size()));
  }
  const std::vector<ClassMetrics>& classes = metrics.classes[output_index];
  if (class_id >= classes.size()) {
    throw ArgumentError(
        fmt::format("class_id is {}, expected less than {}", class_id, classes.size()));
  }
  return classes[class_id];
}

weald_status get_oob_array(const weald_oob* oob, std::vector<double> OutOfBag::*field,
                           const double** values, std::size_t* value_count) {
  return translate_exceptions([&] {
    return_array(require_pointer("oob", oob)->oob.*field, "values", values, "value_count",
                 value_count);
  });
}

}  // namespace

extern "C" {

WEALD_C_API weald_status weald_forest_train(const weald_dataset* dataset,
                                            const weald_options* options, weald_forest** forest,
                                            weald_oob** oob) {
  clear_result(oob);
  return create_handle("forest", forest, [&] {
    const Dataset& data = require_pointer("dataset", dataset)->dataset;
    TrainResult result =
        options == nullptr ? train(data) : train(data, options->options, options->progress);
    if (oob != nullptr && result.oob) *oob = new weald_oob{*std::move(result.oob)};
    return std::move(result.forest);
  });
}

WEALD_C_API weald_status weald_oob_get_metric(const weald_oob* oob, const char* name,
                                              double* value) {
  return get_oob_metric(oob, list_all_metrics, name, value, std::identity());
}

WEALD_C_API weald_status weald_oob_get_baseline_metric(const weald_oob* oob, const char* name,
                                                       double* value) {
  return get_oob_metric(oob, list_all_metrics, name, value, std::mem_fn(&Metrics::baseline));
}

WEALD_C_API weald_status weald_oob_get_class_metric(const weald_oob* oob, size_t output_index,
                                                    size_t class_id, const char* name,
                                                    double* value) {
  return get_oob_metric(
      oob, list_class_metrics, name, value, [&](const Metrics& metrics) -> auto& {
        return get_class_metrics(metrics, output_index, class_id);
      });
}

WEALD_C_API weald_status weald_oob_get_predictions(const weald_oob* oob, const double** values,
                                                   size_t* value_count) {
  return get_oob_array(oob, &OutOfBag::predictions, values, value_count);
}

WEALD_C_API weald_status weald_oob_get_probabilities(const weald_oob* oob, const double** values,
                                                     size_t* value_count) {
  return get_oob_array(oob, &OutOfBag::probabilities, values, value_count);
}

WEALD_C_API weald_status weald_oob_get_error_curve(const weald_oob* oob, const double** values,
                                                   size_t* value_count) {
  return get_oob_array(oob, &OutOfBag::curve, values, value_count);
}

}  // extern "C"

}  // namespace weald::c
