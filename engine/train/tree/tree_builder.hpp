#pragma once

// Builds a tree or subtree on one thread, depth-first or best-first.

#include <cstdint>
#include <stop_token>
#include <vector>

#include "train/split/small_node_splitter.hpp"
#include "train/split/split_finder.hpp"
#include "train/statistics/bag.hpp"
#include "train/tree/leaf_writer.hpp"

namespace weald {

/// Root of an unbuilt subtree: its rows and RNG state. Any worker thread can build it.
struct SubtreeTask {
  static SubtreeTask make_root(const TrainingContext& context, const Bag& bag,
                               std::uint32_t tree_index);

  std::uint32_t tree_index;
  const SampleView* sample;
  NodeRows rows;
  Random random;
  std::uint32_t depth;
  SubtreeState state;
  double bag_weight;
  /// Owns the arrays of `rows`, except in the root task. Each task needs its own copy, because
  /// partitioning writes past the end of a node.
  RowBuffer row_buffer{};
};

/// Builds trees or subtrees sequentially, reusing its buffers. Each worker has its own instance.
///
/// The order of the nodes in the result depends on batching and tiling. Their contents do not.
class TreeBuilder {
 public:
  /// Building throws Cancelled soon after `stop` is requested.
  TreeBuilder(const TrainingContext& context, std::stop_token stop);

  /// Builds the entire subtree of `task`. The result is valid until the next call.
  MutableTree& build_subtree(const SubtreeTask& task);
  /// Builds only the root of `task`, which must have more than kMaxSmallNodeRows rows. If it is
  /// split, appends its two child tasks to `children`.
  MutableTree& build_single_split(const SubtreeTask& task, std::vector<SubtreeTask>& children);

 private:
  struct SplitSummary {
    double gain;
    std::array<std::uint32_t, 2> state_indices;  ///< Of the children.
  };

  PendingNode start_subtree(const SubtreeTask& task, bool is_depth_first);
  void build_depth_first();
  void build_best_first(const PendingNode& root, std::int64_t max_leaves);
  void enter_tile(PendingNode& node);
  void leave_tile();

  NodeRows get_node_rows(const PendingNode& node) const {
    return slice_rows(rows_, node.first_row, node.row_count);
  }
  inline bool is_pure(const NodeRows& rows) const;
  inline bool can_split(const PendingNode& node) const;
  /// Makes `node` a leaf, or queues it for a splitter.
  inline void add_node(PendingNode node);
  void add_large_node(PendingNode node, bool is_splittable);
  /// Splits `node` with SplitFinder and adds its children, or makes `node` a leaf. Returns true if
  /// `node` was split.
  bool expand_node(PendingNode node);
  /// Like expand_node(), but uses a batch that contains only `node`. The leaf data of `node` must
  /// already be written.
  bool expand_small_node(PendingNode node);
  void split_small_nodes();
  bool apply_split(const PendingNode& node, const NodeSplit& node_split);
  double summarize_children(const PendingNode& node, std::uint32_t left_row_count);
  SplitSummary summarize_split(const PendingNode& node, const NodeSplit& node_split);
  void record_categories(const PendingNode& node, const NodeSplit& node_split);
  void write_small_leaves();
  void write_leaf(const PendingNode& node);

  const TrainingContext& context_;
  const std::stop_token stop_;
  const std::size_t max_tile_rows_;
  /// If true, the options depend on exact gains or means. Both children of each split are then
  /// summarized, and get their leaf data whether or not they stay leaves.
  const bool summarizes_all_nodes_;
  SampleBuffer tile_;
  SplitWorkspace workspace_;
  SplitFinder split_finder_;
  SmallNodeSplitter small_node_splitter_;
  MutableTree tree_;
  LeafWriter leaf_writer_;
  std::array<NodeSummary, 2> summaries_;

  const SubtreeTask* task_ = nullptr;
  bool is_depth_first_ = true;
  std::uint32_t max_batch_rows_ = 0;  ///< 0 if small nodes are not batched.
  double min_weight_ = 0;             ///< The minimum weight of a leaf.
  std::vector<PendingNode> pending_;
  /// The small leaves created by the last split or batch, which write_small_leaves() writes.
  /// Buffering them avoids an unpredictable branch for each child.
  std::array<PendingNode, 2 * kBatchLanes + 1> small_leaves_{};
  std::size_t small_leaf_count_ = 0;
  std::vector<SubtreeState> states_;
  // The sample and rows of the current tile, or of `task_` if no tile is in use.
  const SampleView* sample_ = nullptr;
  NodeRows rows_{};
  /// See SplitFinder::Input::global_row_offset. Each task's positions follow those of the previous
  /// task.
  std::uint64_t task_row_offset_ = 0;
  std::uint64_t task_end_row_offset_ = 0;
  std::uint64_t global_row_offset_ = 0;
};

}  // namespace weald
