#pragma once

// The jackknife's variance estimate, as a quadratic form in the trees' centered predictions t.
//
// With B trees, scores S of shape (B, n_units) and the Gram matrix G = S S', the sum of squared
// covariances is t' G t / (B - 1)^2. The diagonal of G contributes only Monte Carlo bias, which is
// subtracted. The form stores S' or the lower triangle of G, whichever is smaller. With G, the cost
// of a prediction is independent of the number of units.

#include <array>
#include <span>
#include <vector>

#include "kernels/kernels.hpp"
#include "uncertainty/bag_scores.hpp"

namespace weald {

/// Sums over the units of functions of v, the variance of a unit's scores.
struct ScoreMoments {
  double variance_sum = 0;
  double squared_variance_sum = 0;
  double max_variance = 0;
};

class JackknifeForm {
 public:
  /// Needs at least 2 trees. It holds at most `max_score_bytes` of scores at a time, or those of
  /// kUnitsPerChunk units; the result does not depend on that limit.
  JackknifeForm(const BagScores& scores, double max_score_bytes, const ThreadArena& arena);

  /// The approximate size of the form, plus the least memory for scores.
  static double estimate_bytes(const BagScores& scores);

  const ScoreMoments& get_moments() const { return moments_; }
  /// The tree count, rounded up to a multiple of kProductRows.
  std::size_t get_panel_row_count() const { return padded_tree_count_; }

  /// Returns the unbiased sum of squared covariances for each column of `panel`, which has shape
  /// (get_panel_row_count(), kPanelColumns). Rows beyond the tree count must be 0.
  std::array<double, kPanelColumns> evaluate_panel(std::span<const float> panel) const;

 private:
  /// Sums over units are rounded once for each chunk.
  static constexpr std::size_t kUnitsPerChunk = 512;

  void add_moments(const ScoreMatrix& scores, const ThreadArena& arena);
  void add_gram_columns(const ScoreMatrix& scores, std::size_t first_tree_index,
                        const ThreadArena& arena);

  std::size_t tree_count_;
  std::size_t padded_tree_count_;
  ScoreMoments moments_;
  std::vector<double> diagonal_;
  // Exactly one of the following is not empty.
  /// Shape (unit count rounded up to kProductRows, `padded_tree_count_`).
  std::vector<float> transposed_scores_;
  /// The strictly lower triangle of G, in strips of kProductRows rows. The rows of a strip are
  /// padded with zeros up to the diagonal element of its last row.
  std::vector<float> gram_strips_;
};

}  // namespace weald
