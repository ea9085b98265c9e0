#include "model/anomaly.hpp"

#include <cmath>
#include <numbers>

#include "util/portable_math.hpp"
#include "weald/error.hpp"

namespace weald {

double compute_expected_path_length(double sample_count) {
  if (sample_count <= 2) return sample_count - 1;
  return 2 * (portable_log(sample_count - 1) + std::numbers::egamma) -
         2 * (sample_count - 1) / sample_count;
}

AnomalyScorer::AnomalyScorer(const Model& model)
    : neutral_path_length_(compute_expected_path_length(model.options.max_samples.value)),
      log_slope_(neutral_path_length_ == 0 ? 0 : -std::numbers::ln2 / neutral_path_length_) {}

double AnomalyScorer::compute_score(double path_length) const {
  // On constant data every tree gives `neutral_path_length_`. The rounding error of their mean must
  // not make all rows outliers.
  constexpr double kMaxRoundingError = 1e-10;
  const double exponent = log_slope_ * (path_length - neutral_path_length_);
  if (std::abs(exponent) <= kMaxRoundingError) return kNeutralAnomalyScore;
  return std::min(kNeutralAnomalyScore * portable_exp(std::min(exponent, 1.0)), 1.0);
}

void set_anomaly_threshold(Model& model, const std::optional<FittedAnomalyThreshold>& threshold) {
  model.options.contamination.reset();
  model.postprocessing = {};
  if (!threshold) return;
  model.options.contamination = threshold->contamination;
  model.postprocessing = {.fitted_tree_count = threshold->tree_count,
                          .anomaly_threshold = threshold->score};
}

void require_anomaly_task(const Model& model, std::string_view operation) {
  if (model.schema.task == Task::anomaly) return;
  throw OptionError("cannot " + std::string(operation) + ": the model is not an anomaly forest");
}

void require_targets(const Model& model, std::string_view operation) {
  if (model.schema.task != Task::anomaly) return;
  throw OptionError("cannot " + std::string(operation) +
                    ": the model is an anomaly forest, which has no targets");
}

}  // namespace weald
