#include "model/postprocessing.hpp"

#include <fmt/format.h>

#include "weald/error.hpp"
#include "weald/limits.hpp"

namespace weald {
namespace {

template <class Number>
void check_postprocessing_field(const char* name, Number actual, Number min_value,
                                Number max_value) {
  if (actual >= min_value && actual <= max_value) return;
  throw DataError(min_value == max_value
                      ? fmt::format("{} is {}, expected {}", name, actual, min_value)
                      : fmt::format("{} is {}, expected a value in [{}, {}]", name, actual,
                                    min_value, max_value));
}

void check_postprocessing(const Model& model) {
  const auto& [calibrations, thresholds, fitted_tree_count, anomaly_threshold] =
      model.postprocessing;
  const DecisionThreshold& rule = model.options.decision_threshold;
  const std::size_t output_count = model.schema.outputs.size();
  const std::size_t calibration_count =
      model.options.calibration == Calibration::none ? 0 : output_count;
  const std::size_t threshold_count = rule.kind == DecisionThreshold::Kind::none ? 0 : output_count;
  const bool is_fitted = needs_oob_postprocessing(model.options);
  check_postprocessing_field("the calibration count", calibrations.size(), calibration_count,
                             calibration_count);
  check_postprocessing_field("the threshold count", thresholds.size(), threshold_count,
                             threshold_count);
  check_postprocessing_field("the fitted tree count", fitted_tree_count,
                             is_fitted ? model.trees.size() : 0, is_fitted ? limits::trees : 0);
  for (const auto& [offset, exponent] : calibrations) {
    check_postprocessing_field("a calibration offset", offset, kMinCalibration.offset,
                               kMaxCalibration.offset);
    check_postprocessing_field("a calibration exponent", exponent, kMinCalibration.exponent,
                               kMaxCalibration.exponent);
  }
  for (const double threshold : thresholds) {
    check_postprocessing_field("a decision threshold", threshold, rule.is_fitted() ? 0 : rule.value,
                               rule.is_fitted() ? 1 : rule.value);
  }
}

}  // namespace

void check_postprocessing_options(const Options& options, const Schema& schema) {
  if (options.contamination && schema.task != Task::anomaly)
    throw OptionError("contamination", "applies only to an anomaly forest");
  const auto require_classification = [&](const char* option_name) {
    if (schema.task == Task::classification) return;
    throw OptionError(option_name, fmt::format("is for classification, and this is {}",
                                               get_task_name(schema.task)));
  };
  if (options.calibration != Calibration::none) require_classification("calibration");
  if (options.decision_threshold.kind == DecisionThreshold::Kind::none) return;
  require_classification("decision_threshold");
  for (std::size_t output_index = 0; output_index < schema.outputs.size(); ++output_index) {
    const std::size_t class_count = schema.outputs[output_index].classes.size();
    if (class_count == 2) continue;
    throw OptionError(
        "decision_threshold",
        fmt::format(
            "needs 2 classes, but {} has {} class{}",
            schema.outputs.size() == 1 ? "the target" : fmt::format("target {}", output_index),
            class_count, class_count == 1 ? "" : "es"));
  }
}

Model replace_postprocessing(Model model, const Options& options, Postprocessing postprocessing) {
  check_postprocessing_options(options, model.schema);
  model.options.calibration = options.calibration;
  model.options.decision_threshold = options.decision_threshold;
  model.postprocessing = std::move(postprocessing);
  check_postprocessing(model);
  return model;
}

}  // namespace weald
