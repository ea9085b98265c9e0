#include "explain/calibrated_shap.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/anomaly.hpp"
#include "predict/postprocessing.hpp"
#include "util/portable_math.hpp"

namespace weald {
namespace {

/// (a - b) / (log a - log b), the slope of the exponential's secant.
double compute_logarithmic_mean(double a, double b) {
  constexpr double kMinRelativeDifference = 1e-5;
  if (std::abs(a - b) <= kMinRelativeDifference * a) return (a + b) / 2;
  return (a - b) / (portable_log(a) - portable_log(b));
}

/// Calibration is a softmax of the logits z = exponent * log(p + offset). With L the logarithmic
/// mean of a class's probability and its base value, the probability changes by exactly
/// L * (dz - the L-weighted mean of dz over the classes).
class ShapRescaler {
 public:
  ShapRescaler(const Model& model, const std::vector<double>& base_fractions)
      : model_(model),
        base_fractions_(base_fractions),
        base_probabilities_(calibrate_base_values(model, base_fractions)),
        probabilities_(base_fractions.size()),
        logit_slopes_(base_fractions.size()),
        softmax_slopes_(base_fractions.size()) {}

  void rescale_row(std::span<double> values) {
    const std::size_t width = base_fractions_.size();
    fractions_ = base_fractions_;
    for (std::size_t offset = 0; offset < values.size(); offset += width) {
      for (std::size_t i = 0; i < width; ++i) fractions_[i] += values[offset + i];
    }
    for (double& fraction : fractions_) fraction = std::max(fraction, 0.0);
    const auto& calibrations = model_.postprocessing.calibrations;
    apply_calibration(model_.schema, calibrations, fractions_.data(), probabilities_.data());
    for (std::size_t output_index = 0, begin = 0; output_index < calibrations.size();
         ++output_index) {
      const std::size_t end = begin + model_.schema.outputs[output_index].classes.size();
      rescale_output(calibrations[output_index], begin, end, values);
      begin = end;
    }
  }

 private:
  /// Rescales the classes with indices from `begin` to `end`.
  void rescale_output(const CalibrationParameters& parameters, std::size_t begin, std::size_t end,
                      std::span<double> values) {
    double slope_sum = 0;
    for (std::size_t i = begin; i < end; ++i) {
      logit_slopes_[i] =
          parameters.exponent / compute_logarithmic_mean(fractions_[i] + parameters.offset,
                                                         base_fractions_[i] + parameters.offset);
      softmax_slopes_[i] = compute_logarithmic_mean(probabilities_[i], base_probabilities_[i]);
      slope_sum += softmax_slopes_[i];
    }
    for (; !values.empty(); values = values.subspan(base_fractions_.size())) {
      double weighted_sum = 0;
      for (std::size_t i = begin; i < end; ++i)
        weighted_sum += softmax_slopes_[i] * logit_slopes_[i] * values[i];
      const double mean_logit = weighted_sum / slope_sum;
      for (std::size_t i = begin; i < end; ++i)
        values[i] = softmax_slopes_[i] * (logit_slopes_[i] * values[i] - mean_logit);
    }
  }

  const Model& model_;
  const std::vector<double>& base_fractions_;
  const std::vector<double> base_probabilities_;
  std::vector<double> fractions_;
  std::vector<double> probabilities_;
  std::vector<double> logit_slopes_;
  std::vector<double> softmax_slopes_;
};

/// Scales each row's contributions to the path length by the slope of the score's secant, so that
/// they sum to the row's score minus the base score.
void rescale_to_anomaly_scores(const Model& model, double base_path_length,
                               std::span<double> values) {
  const AnomalyScorer scorer(model);
  const double base_score = scorer.compute_score(base_path_length);
  const std::size_t feature_count = model.schema.features.size();
  for (; !values.empty(); values = values.subspan(feature_count)) {
    const std::span<double> row_values = values.first(feature_count);
    const double score = scorer.compute_score(
        std::accumulate(row_values.begin(), row_values.end(), base_path_length));
    const double slope = scorer.get_log_slope() * compute_logarithmic_mean(score, base_score);
    // Adding 0 converts -0, which a negative slope gives for an unused feature.
    for (double& value : row_values) value = value * slope + 0.0;
  }
}

}  // namespace

std::vector<double> calibrate_base_values(const Model& model, std::vector<double> base_values) {
  if (model.schema.task == Task::anomaly)
    return {AnomalyScorer(model).compute_score(base_values.front())};
  apply_calibration(model.schema, model.postprocessing.calibrations, base_values.data(),
                    base_values.data());
  return base_values;
}

void calibrate_shap_values(const Model& model, const std::vector<double>& base_values,
                           std::span<double> values, const ThreadArena& arena) {
  constexpr std::size_t kRowsPerTask = 256;
  if (model.schema.task == Task::anomaly)
    return rescale_to_anomaly_scores(model, base_values.front(), values);
  if (model.postprocessing.calibrations.empty()) return;
  const std::size_t row_size = model.schema.features.size() * base_values.size();
  arena.parallel_for_ranges(values.size() / row_size, kRowsPerTask,
                            [&](std::size_t begin, std::size_t end, std::size_t) {
                              ShapRescaler rescaler(model, base_values);
                              for (std::size_t row = begin; row < end; ++row)
                                rescaler.rescale_row(values.subspan(row * row_size, row_size));
                            });
}

}  // namespace weald
