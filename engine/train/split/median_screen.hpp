#pragma once

// Estimates the best absolute-error gain of each candidate feature of a large node.

#include <array>
#include <cstdint>
#include <vector>

#include "train/split/binning.hpp"
#include "train/split/lane_group.hpp"
#include "train/statistics/sorted_targets.hpp"

namespace weald {

/// Evaluates the formula of median_types.hpp at the bin edges of each feature, and at a few of the
/// gaps between the targets. Each of those gaps represents an interval of targets, and separates
/// two *levels* of rows, which are the planes of a histogram.
class MedianScreen {
 public:
  MedianScreen(const TrainingContext& context, const SortedTargets& node)
      : context_(context), node_(node), levels_(context.output_count) {}

  /// Must be called whenever `node` has loaded other rows. `limits` has search weights.
  void start_node(const ChildLimits& limits);

  /// Returns an estimate for each lane in `lane_mask`, which is positive only if the lane has a
  /// valid split. It does not depend on the other lanes. `group.matrix` must have their codes.
  std::array<double, kMaxLanes> estimate_gains(const LaneGroup& group, std::uint32_t lane_mask);

 private:
  static constexpr std::uint32_t kMaxGapCount = 13;
  static constexpr std::uint32_t kMaxBinCount = 32;
  static constexpr std::size_t kMaxElementCount = std::size_t{kMaxBinCount + 1} * 2 * kMaxLanes;

  struct Levels {
    std::uint32_t gap_count;
    std::array<double, kMaxGapCount> interval_widths;
    std::array<std::int32_t, kMaxGapCount> weights_below;
  };

  /// By bin and column: the child that has the column's bins up to that one.
  struct Children {
    std::array<std::uint64_t, kMaxElementCount> count_weights;
    std::array<float, kMaxElementCount> gains;
  };

  void assign_levels(std::size_t output);
  void add_gains(const Histogram& histogram, const Levels& levels, Children& children) const;
  void keep_max_gains(const Histogram& histogram, const Children& children,
                      std::array<double, kMaxLanes>& max_gains) const;

  const TrainingContext& context_;
  const SortedTargets& node_;
  ChildLimits limits_{};
  BinBudget budget_{};
  std::int32_t node_weight_ = 0;
  double max_interval_width_ = 0;
  std::vector<Levels> levels_;  ///< By output.
  Buffer<std::uint64_t> row_count_weights_;
  Buffer<std::uint32_t> row_levels_;  ///< By output and row, with padding after each output.
  Buffer<std::uint64_t> histogram_buffer_;
  std::array<Children, 2> children_{};  ///< With and without the missing values.
};

}  // namespace weald
