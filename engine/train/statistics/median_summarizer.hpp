#pragma once

// The weighted medians and absolute errors of a node or its children, from the real weights.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "train/statistics/node_summary.hpp"
#include "train/statistics/sorted_targets.hpp"

namespace weald {

/// As in scikit-learn, if the rows up to one target have exactly half of the weight, the median is
/// the midpoint of that target and the next one.
class MedianSummarizer {
 public:
  /// Each call reads the node that `node` has loaded at that time.
  explicit MedianSummarizer(const SortedTargets& node) : node_(node) {}

  void summarize_node(NodeSummary& summary);
  /// `sides` has 0 for each row of the left child, and 1 for the others. Returns the decrease in
  /// absolute error times weight, summed over the outputs. A child gets the same summary as from
  /// summarize_node().
  double summarize_children(std::span<const std::uint8_t> sides, std::uint32_t left_row_count,
                            std::array<NodeSummary, 2>& summaries);

 private:
  const SortedTargets& node_;
  Buffer<WeightedTarget> targets_;
};

/// How much closer `target` is to `new_median` than to `old_median`. Clamping does not change the
/// result, but keeps an outlier from rounding it.
inline double compute_error_decrease(double target, double old_median, double new_median) {
  const double clamped_target = std::min(std::max(target, std::min(old_median, new_median)),
                                         std::max(old_median, new_median));
  return std::abs(clamped_target - old_median) - std::abs(clamped_target - new_median);
}

}  // namespace weald
