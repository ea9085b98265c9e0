#pragma once

// The score and the outlier threshold of an anomaly forest. Each leaf holds a path length: its
// depth, plus the expected depth of the subtree that its samples would have grown.

#include <array>
#include <optional>

#include "model/model.hpp"

namespace weald {

/// The score of a row with the expected path length, and the default outlier threshold.
inline constexpr double kNeutralAnomalyScore = 0.5;

/// The options that describe an anomaly forest.
inline constexpr auto kAnomalyModelOptions = std::to_array<std::string_view>(
    {"seed", "max_features_per_tree", "max_samples", "bootstrap", "max_depth", "contamination"});

/// c(n) = 2 (ln(n - 1) + Euler's constant) - 2 (n - 1) / n, which approximates the mean depth of a
/// leaf in a random binary tree with n leaves. c(1) = 0 and c(2) = 1.
double compute_expected_path_length(double sample_count);

/// Converts a mean path length h to the score 2^(-h / c(max_samples)).
class AnomalyScorer {
 public:
  explicit AnomalyScorer(const Model& model);

  double compute_score(double path_length) const;
  /// The derivative of log(score) by the path length. It is 0 for bags of one row.
  double get_log_slope() const { return log_slope_; }
  double get_neutral_path_length() const { return neutral_path_length_; }

 private:
  double neutral_path_length_;
  double log_slope_;
};

/// A threshold that was fitted to the training scores of `tree_count` trees.
struct FittedAnomalyThreshold {
  double contamination;
  double score;
  std::size_t tree_count;
};

/// Sets `contamination` and the postprocessing of `model`. nullopt selects the default threshold.
void set_anomaly_threshold(Model& model, const std::optional<FittedAnomalyThreshold>& threshold);

/// Throws OptionError unless the task is anomaly. The message starts with "cannot " and
/// `operation`.
void require_anomaly_task(const Model& model, std::string_view operation);
/// The same, if the task is anomaly.
WEALD_API void require_targets(const Model& model, std::string_view operation);

}  // namespace weald
