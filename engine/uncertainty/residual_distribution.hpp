#pragma once

// The empirical distribution of residuals, from which prediction intervals are computed.

#include <span>
#include <utility>
#include <vector>

#include "model/model.hpp"
#include "util/thread_arena.hpp"
#include "weald/metrics.hpp"

namespace weald {

class ResidualDistribution {
 public:
  /// Skips residuals that are NaN or have weight 0, and throws DataError if no residual remains.
  /// `weights` has one element per residual, or is empty.
  ResidualDistribution(std::span<const double> residuals, std::span<const double> weights);

  /// Returns the lower and upper residual quantile of an equal-tailed interval. `coverage` must be
  /// in (0, 1).
  std::pair<double, double> compute_margins(double coverage) const;
  /// Returns the margin that has `probability`, in [0, 1], below it. It is monotone.
  double compute_quantile(double probability) const;

 private:
  std::vector<double> residuals_;              ///< Ascending.
  std::vector<double> cumulative_weights_{0};  ///< Prefix sums, from 0 to the total weight.
};

/// Returns the distribution of the stored targets minus their predictions in `oob`. Throws
/// DataError if `oob` has no metrics.
ResidualDistribution compute_oob_residuals(const Model& model, const OutOfBag& oob);
/// Scores the model out of bag first. Also throws if it has no stored targets or no out-of-bag
/// rows.
ResidualDistribution compute_oob_residuals(const Model& model, const ThreadArena& arena);

}  // namespace weald
