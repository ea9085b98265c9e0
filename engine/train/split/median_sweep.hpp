#pragma once

// Exact search of one feature by absolute error.

#include <cmath>
#include <cstdint>
#include <span>

#include "train/split/candidate.hpp"
#include "train/statistics/sorted_targets.hpp"
#include "train/tree/pending_node.hpp"

namespace weald {

/// A split of rows by their keys. See median_types.hpp for `score`.
struct KeySplit {
  double score = kNoValidSplitGain;
  SplitRule rule{};
};

/// A gain of kNoValidSplitGain gives that score.
inline double compute_median_score(double gain, double min_child_weight,
                                   const ChildLimits& limits) {
  const double fraction = min_child_weight * (1 / limits.node_weight);
  return (gain + kMedianGainOffset) *
         (1 - kTiePenalty * std::abs(fraction - kPreferredChildFraction));
}

/// Sorts a node's rows by key, and removes them one at a time from each end while it tracks the
/// median of the rest. Removing a row moves the median by few ranks, unless the row outweighs many
/// others, so a sweep takes about linear time.
class MedianSweep {
 public:
  MedianSweep(const TrainingContext& context, const SortedTargets& node)
      : context_(context), node_(node) {}

  /// `limits` has search weights. `bounds` apply to features with a monotonic constraint.
  void set_constraints(const ChildLimits& limits, const MonotonicBounds& bounds) {
    limits_ = limits;
    bounds_ = bounds;
  }

  /// `keys` has a key for each row, which is kMissingCode if `candidate` is missing there.
  KeySplit find_best_split(const Candidate& candidate, std::span<const Code> keys);

 private:
  using KeyedRow = KeyIndexPair<std::uint32_t>;

  /// The split after one position of `order_`.
  struct Boundary {
    double gain;  ///< kNoValidSplitGain if the split is invalid.
    double min_child_weight;
  };

  void sort_rows(std::span<const Code> keys);
  void find_valid_boundaries(double min_weight);
  void add_gains(std::size_t output, auto visit_right_child, auto visit_left_child);
  void add_constrained_gains(int direction);
  KeySplit search_order(int direction);

  const TrainingContext& context_;
  const SortedTargets& node_;
  ChildLimits limits_{};
  MonotonicBounds bounds_;
  Buffer<KeyedRow> sort_buffer_;
  std::span<KeyedRow> order_;
  Buffer<Boundary> boundaries_;
  Buffer<double> right_medians_;
  Buffer<std::uint64_t> member_bits_;
};

}  // namespace weald
