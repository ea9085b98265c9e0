#pragma once

// Split search by absolute error, whose gain is not a function of sums that a histogram could hold.

#include <array>
#include <cstdint>
#include <optional>

#include "train/split/histogram_splitter.hpp"
#include "train/split/median_categories.hpp"
#include "train/split/median_screen.hpp"
#include "train/split/median_sweep.hpp"
#include "train/statistics/median_summarizer.hpp"

namespace weald {

/// Takes the role of HistogramSplitter in SplitFinder if the criterion has median leaves.
///
/// A kernel searches the smallest nodes, and MedianSweep the others; both try every threshold.
/// Unless `options.exact` is set, a large node sweeps only the feature that MedianScreen ranks
/// first, and the features for which that finds no gain.
class MedianSplitter {
 public:
  MedianSplitter(const TrainingContext& context, const CodeReader& reader,
                 CandidateEncoder& encoder, NodeStatistics& statistics);

  /// Returns false if every output is constant.
  bool load_node(const SampleView& sample, const NodeRows& rows);
  /// Must follow load_node(). `min_weight` is the minimum weight of a child.
  void set_constraints(double min_weight, const MonotonicBounds& bounds);
  void rank_categories(Candidate& candidate, LaneCodes codes, const Random& node_random) {
    category_ranker_.rank_categories(candidate, codes, node_random);
  }
  /// See HistogramSplitter::find_best_split().
  std::optional<HistogramSplitter::Result> find_best_split(
      LaneGroup& group, HistogramSplitter::Priority min_priority);

  /// Summarizes the children of the last split that find_best_split() returned, and returns its
  /// decrease in absolute error times weight, summed over the outputs.
  double summarize_children(std::array<NodeSummary, 2>& summaries) {
    return summarizer_.summarize_children(sides_.span(), left_row_count_, summaries);
  }
  /// Summarizes `rows`, and discards the loaded node.
  void summarize_rows(const SampleView& sample, const NodeRows& rows, NodeSummary& summary) {
    node_.load_node(sample, rows);
    summarizer_.summarize_node(summary);
  }

 private:
  using LaneSplits = std::array<KeySplit, kMaxLanes>;

  /// Whether the keys of `candidate` are its unreduced codes instead of its search codes.
  bool has_unreduced_keys(const Candidate& candidate) const {
    return candidate.shift > 0 && !is_random_;
  }
  bool should_screen_node() const;
  KeySplit sweep_lane(const LaneGroup& group, std::uint32_t lane) {
    return sweep_.find_best_split(group.candidates[lane], read_keys(group, lane));
  }
  KeySplit score_rule(LaneCodes codes, SplitRule rule) const;
  KeySplit score_random_lane(const LaneGroup& group, std::uint32_t lane) const;
  std::uint32_t score_lanes(LaneGroup& group, LaneSplits& splits);
  std::span<const Code> read_keys(const LaneGroup& group, std::uint32_t lane);
  void search_small_node(const LaneGroup& group, std::uint32_t lane_mask, LaneSplits& splits);
  LaneSplit apply_split(const LaneGroup& group, std::uint32_t lane, const KeySplit& split);

  const TrainingContext& context_;
  const CodeReader& reader_;
  const bool is_random_;
  SortedTargets node_;
  NodeRows rows_{};
  ChildLimits limits_{};
  MedianSweep sweep_;
  MedianScreen screen_;
  MedianCategoryRanker category_ranker_;
  MedianSummarizer summarizer_;
  SmallMedianSearch small_search_{};
  Buffer<TargetGap> small_gaps_;
  Buffer<Code> keys_;
  Buffer<std::uint8_t> sides_;  ///< By row: 0 in the left child of the best split, and else 1.
  std::uint32_t left_row_count_ = 0;
};

}  // namespace weald
