#pragma once

// Splits one node at a time, with histograms.

#include <cstdint>
#include <vector>

#include "train/split/histogram_splitter.hpp"
#include "train/split/split_workspace.hpp"
#include "train/tree/pending_node.hpp"

namespace weald {

/// Samples a node's candidate features, searches them in groups, and partitions the node's rows by
/// the best split.
///
/// As in scikit-learn, constant features count towards `max_features`, but sampling continues until
/// a non-constant feature is found.
class SplitFinder {
 public:
  SplitFinder(const TrainingContext& context, SplitWorkspace& workspace);

  struct Input {
    const SampleView& sample;
    NodeRows rows;
    /// The node's range [global_row_offset, global_row_offset + row_count) must lie within the
    /// ranges of its ancestors, and be disjoint from the ranges of all unrelated nodes passed to
    /// this SplitFinder.
    std::uint64_t global_row_offset;
    Random random;
    bool is_root;
    double min_weight;  ///< The minimum weight of a child.
  };

  /// Returns null if there is no valid split. May update `state.target_scale`. The result is
  /// valid until the workspace is used again.
  const NodeSplit* split_node(const Input& input, SubtreeState& state);

 private:
  /// The position range of the most recent node in which a feature was constant. The feature is
  /// also constant in every node within that range.
  struct ConstantRange {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;

    bool contains(std::uint64_t offset) const { return offset - begin < end - begin; }
  };

  struct BestSplit {
    HistogramSplitter::Priority priority;
    Candidate candidate;
    LaneSplit split;
    Partition partition{};  ///< All zeros until apply_best_split().

    bool is_valid() const { return priority.penalized_gain != kNoValidSplitGain; }
  };

  void record_constant_features(const Input& input);
  void search_node(const Input& input, const MonotonicBounds& bounds);
  void add_dense_candidates(const Input& input, FeatureSampler::Sequence& sequence,
                            std::size_t max_sampled_count);
  void add_sparse_candidates(std::span<const std::uint32_t>& features);
  void encode_candidate(const Input& input, std::uint32_t lane);
  void apply_best_split(std::uint32_t lane);
  bool search_group(const Input& input);
  bool search_sparse_features(const Input& input, std::span<const std::uint32_t> features);

  const TrainingContext& context_;
  SplitWorkspace& workspace_;
  HistogramSplitter splitter_;
  std::vector<ConstantRange> constant_ranges_;  ///< By feature.
  ConstantRange compared_range_;                ///< Of the last node in record_constant_features().
  LaneGroup group_;
  BestSplit best_;
  NodeSplit result_{};
  Buffer<SearchCode> codes_;  ///< Reused as the scratch array of partition_rows.
  Buffer<std::uint8_t> left_bits_;
};

}  // namespace weald
