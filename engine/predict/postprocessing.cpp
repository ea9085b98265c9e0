#include "predict/postprocessing.hpp"

#include <algorithm>
#include <array>
#include <memory_resource>

#include "model/anomaly.hpp"
#include "predict/predictor.hpp"
#include "util/portable_math.hpp"

namespace weald {
namespace {

void calibrate_output(const CalibrationParameters& parameters,
                      std::span<const double> vote_fractions, double* probabilities) {
  // Powers are taken relative to the largest one, so that their sum cannot underflow.
  const double max_fraction = std::ranges::max(vote_fractions);
  const double scale = 1 / (max_fraction + parameters.offset);
  const auto compute_power = [&](double fraction) {
    return portable_exp(parameters.exponent * portable_log((fraction + parameters.offset) * scale));
  };
  const double zero_power = std::ranges::min(vote_fractions) == 0 ? compute_power(0) : 0;
  double sum = 0;
  for (std::size_t class_id = 0; class_id < vote_fractions.size(); ++class_id) {
    const double fraction = vote_fractions[class_id];
    probabilities[class_id] = fraction == 0              ? zero_power
                              : fraction == max_fraction ? 1
                                                         : compute_power(fraction);
    sum += probabilities[class_id];
  }
  for (double& probability : std::span(probabilities, vote_fractions.size())) probability /= sum;
}

void predict_anomaly_scores(const Model& model, FeatureView x, int thread_count,
                            const PredictionSink& sink) {
  const AnomalyScorer scorer(model);
  const auto score_row = [&](std::size_t row, const double* path_length) {
    const double score = scorer.compute_score(*path_length);
    sink(row, &score);
  };
  predict_uncalibrated_rows(model, x, thread_count, std::cref(score_row), EarlyStopping::disabled);
}

}  // namespace

void apply_calibration(const Schema& schema, std::span<const CalibrationParameters> calibrations,
                       const double* vote_fractions, double* probabilities) {
  for (std::size_t output_index = 0; output_index < calibrations.size(); ++output_index) {
    const std::size_t class_count = schema.outputs[output_index].classes.size();
    calibrate_output(calibrations[output_index], {vote_fractions, class_count}, probabilities);
    vote_fractions += class_count;
    probabilities += class_count;
  }
}

void predict_rows(const Model& model, FeatureView x, int thread_count, const PredictionSink& sink,
                  EarlyStopping early_stopping) {
  if (model.schema.task == Task::anomaly)
    return predict_anomaly_scores(model, x, thread_count, sink);
  const auto& calibrations = model.postprocessing.calibrations;
  if (calibrations.empty() || early_stopping != EarlyStopping::disabled)
    return predict_uncalibrated_rows(model, x, thread_count, sink, early_stopping);
  const auto calibrate_row = [&](std::size_t row, const double* vote_fractions) {
    // No heap allocation unless the model has more than about 1000 classes.
    alignas(double) std::array<std::byte, 8 << 10> stack_buffer;
    std::pmr::monotonic_buffer_resource memory_resource(stack_buffer.data(), stack_buffer.size());
    std::pmr::vector<double> probabilities(get_class_count(model.schema), &memory_resource);
    apply_calibration(model.schema, calibrations, vote_fractions, probabilities.data());
    sink(row, probabilities.data());
  };
  predict_uncalibrated_rows(model, x, thread_count, std::cref(calibrate_row), early_stopping);
}

}  // namespace weald
