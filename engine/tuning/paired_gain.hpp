#pragma once

// Compares two candidates of a search on the same folds.

#include <optional>

#include "tuning/score_estimator.hpp"

namespace weald {

/// The mean over the folds of the relative decrease in loss, in [-1, 1], and its standard error.
struct PairedGain {
  double mean = 0;
  double standard_error = 0;

  bool is_significant() const { return mean > 2 * standard_error; }
};

/// The differences are relative, so that the fold with the most extreme target does not decide the
/// result. Returns nullopt if too few folds have a score.
std::optional<PairedGain> compute_paired_gain(const ScoreEstimate& challenger,
                                              const ScoreEstimate& reference, Metric metric);

}  // namespace weald
