#pragma once

// The arguments of the kernel that searches a small node by absolute error.
//
// With a node's rows sorted by target, the absolute error around their median is
// sum(gap * min(weight below, weight above)) over the gaps between adjacent targets. Let b be half
// the difference between the weights below and above a gap, and b_left the same for the left child.
// The gap then adds 2 * gap * max(|b_left - b / 2| - |b / 2|, 0) to the gain of a split.

#include "kernels/training_types.hpp"

// NOLINTBEGIN(*-avoid-c-arrays): kernels must not share inline code, such as std::array's.
namespace weald {

/// The search takes quadratic time, and is faster than sorting each feature up to this row count.
inline constexpr std::uint32_t kMaxSmallMedianRows = 32;

/// Absolute error often gives many thresholds the same gain, even zero. Splitting off few rows then
/// lowers the test error, but splitting off a fixed number would take quadratic time. So with f the
/// lighter child's fraction of the weight, a split's score is
/// (gain + kMedianGainOffset) * (1 - kTiePenalty * |f - kPreferredChildFraction|).
inline constexpr double kMedianGainOffset = 1e-280;
inline constexpr double kTiePenalty = 1e-10;
inline constexpr double kPreferredChildFraction = 1.0 / 16;

/// One row in the order of one output's targets, and the gap to the next target.
struct TargetGap {
  std::uint32_t row;
  double weight;
  double double_gap;    ///< 2 * gap.
  double half_balance;  ///< b / 2.
};

/// The constraints on the children of a node.
struct ChildLimits {
  double node_weight;
  double min_weight;
  std::uint32_t min_row_count;
};

struct SmallMedianSearch {
  /// By row and lane. A row goes left if its key is at most the threshold.
  alignas(32) double keys[kMaxSmallMedianRows][kMaxLanes];
  const double (*thresholds)[kMaxLanes];
  std::uint32_t threshold_count;
  std::uint32_t lane_count;
  const TargetGap* gaps;  ///< Shape (output_count, row_count).
  std::uint32_t output_count;
  std::uint32_t row_count;
  ChildLimits limits;

  // The result, by lane. The score is -infinity if no threshold is valid.
  double best_scores[kMaxLanes];
  double best_thresholds[kMaxLanes];
};

}  // namespace weald
// NOLINTEND(*-avoid-c-arrays)
