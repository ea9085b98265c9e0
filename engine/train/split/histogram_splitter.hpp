#pragma once

// Histogram-based split search over a group of candidate features.

#include <cstdint>
#include <optional>

#include "train/split/binning.hpp"
#include "train/split/exact_split_refiner.hpp"

namespace weald {

/// Finds the best split among up to kMaxLanes candidate features of a node.
///
/// If a candidate has a small range of codes, each gets its own bin, and the result is exact.
/// Otherwise bins are coarse (they hold several codes). In a large node, ExactSplitRefiner then
/// evaluates every threshold in the two bins adjacent to the best bin edge, or in all bins if
/// `options.exact` is set.
class HistogramSplitter {
 public:
  HistogramSplitter(const TrainingContext& context, const CodeReader& reader)
      : context_(context), reader_(reader), refiner_(context, reader) {}

  /// Returns the maximum row count at which a node has one bin per row, so that ranking its codes
  /// makes the search exact.
  std::uint32_t get_max_ranked_rows() const;

  void start_node(const NodeStatistics& statistics, bool is_root);

  /// Orders the splits of a node. A candidate's priority does not depend on the other candidates in
  /// its group, since the grouping varies with the thread count and the storage of the data.
  struct Priority {
    /// False if the split was found only by refining a candidate without a valid bin edge.
    bool is_preferred = false;
    /// gain * gain_multiplier, before refinement unless all of the node's candidates are refined.
    double penalized_gain = kNoValidSplitGain;

    bool exceeds(const Priority& other) const {
      return is_preferred == other.is_preferred ? penalized_gain > other.penalized_gain
                                                : is_preferred;
    }
  };

  struct Result {
    std::uint32_t lane;
    LaneSplit split;
    Priority priority;
  };

  /// Returns the candidate with the highest priority, if that exceeds `min_priority`; the first
  /// wins ties. Constant candidates are skipped, and at least one candidate must be non-constant.
  /// With the random splitter, each candidate's `pivot` must be set.
  std::optional<Result> find_best_split(LaneGroup& group, Priority min_priority);

 private:
  /// Whether some bin holds several codes.
  bool is_coarse(const Candidate& candidate) const {
    return candidate.shift > 0 || !fits_in_bins(candidate, budget_);
  }
  void fill_histogram(LaneGroup& group);
  void add_sparse_entries(const LaneGroup& group, std::uint32_t lane);
  void scan_histogram(const LaneGroup& group);
  std::uint32_t find_best_lane(const LaneGroup& group) const;
  std::uint32_t get_best_column(std::uint32_t lane) const;
  LaneSplit get_scanned_split(const LaneGroup& group, std::uint32_t lane) const;
  bool should_refine_best_lane(std::uint32_t lane) const;
  std::uint32_t refine_lanes(LaneGroup& group, std::uint32_t lane_mask);
  void add_refinement_window(const Candidate& candidate, std::uint32_t lane);

  const TrainingContext& context_;
  const CodeReader& reader_;
  const NodeStatistics* statistics_ = nullptr;
  bool is_root_ = false;
  BinBudget budget_{};
  Binning binning_{};
  Buffer<std::uint64_t> histogram_buffer_;
  Histogram histogram_{};
  BestSplitPerColumn scan_result_{};
  std::array<double, kMaxLanes> lane_gains_{};
  std::vector<std::uint64_t> zero_sums_;  ///< By plane: sums of the rows without a sparse entry.
  ExactSplitRefiner refiner_;
};

}  // namespace weald
