#pragma once

// Fits the parameters of the corrected quantiles on out-of-bag rows.
//
// score:  a row's target minus `slope` times its out-of-bag prediction
// PIT:    the probability integral transform of a score: the fraction of the neighbors' scores that
//         are smaller. Outside of their range it continues linearly below 0 and above 1, so that
//         any tail probability can be calibrated.

#include <optional>
#include <span>
#include <vector>

#include "data/oob_mask.hpp"
#include "uncertainty/neighbor_index.hpp"
#include "uncertainty/residual_distribution.hpp"

namespace weald {

struct QuantileCalibration {
  /// Returns the change in the score for a unit change in the PIT outside of [0, 1].
  double get_tail_scale(double min_score, double max_score) const {
    return max_score - min_score + min_tail_scale;
  }

  /// In [0, 1]. It is 0 where the prediction adds only noise to the neighbors' targets, and 1 where
  /// their residuals are more alike than their targets.
  double slope = 0;
  double min_tail_scale = 0;  ///< Positive.
  /// The PITs of the calibration rows. Empty if there are none.
  std::optional<ResidualDistribution> pit_distribution{};
};

/// Calibrates on the trees for which a row is out of bag, where `predictions` has each row's mean
/// over those trees. If `predictions` is empty, no tree has out-of-bag rows: all trees are used,
/// without the row's own entries, and the slope is 0.
QuantileCalibration calibrate_quantiles(const Model& model, const NeighborIndex& neighbor_index,
                                        const OobMask& oob_mask,
                                        std::span<const double> predictions,
                                        const ThreadArena& arena);

/// Returns the score of each training row. `predictions` may be empty if `slope` is 0.
std::vector<double> compute_scores(std::span<const double> targets,
                                   std::span<const double> predictions, double slope);

}  // namespace weald
