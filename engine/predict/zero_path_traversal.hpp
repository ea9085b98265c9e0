#pragma once

// Traversal of a deep tree by a block of sparse rows, in time that is independent of the depth.

#include <cstdint>
#include <span>
#include <vector>

#include "model/compressed_sparse_matrix.hpp"
#include "predict/aggregation.hpp"
#include "predict/node_evaluator.hpp"
#include "predict/tree_visit.hpp"

namespace weald {

/// Trees of very sparse data are thousands of levels deep, because a split separates only a few
/// rows. The *zero path* of a node is the path of an all-zero row from that node to a leaf. A row
/// can leave it only at a split on one of its stored entries, so this traversal indexes the path by
/// feature and looks up only those entries. A row visits a few zero paths in a tree.
///
/// Not thread-safe: use one instance per worker.
class ZeroPathTraversal {
 public:
  ZeroPathTraversal(const Model& model, const CompressedSparseMatrix& csr);

  /// Returns the block size that distributes the rows of `csr` evenly over `worker_count` workers.
  static std::size_t choose_block_row_count(const Model& model, const CompressedSparseMatrix& csr,
                                            std::size_t worker_count);
  /// Whether this traversal is faster than one that visits every node of a path, if `row_count`
  /// rows of `csr` traverse each tree together.
  static bool should_traverse(const Model& model, const CompressedSparseMatrix& csr,
                              std::size_t row_count);

  /// Makes row indices relative to `first_row`.
  void start_block(std::size_t first_row) { first_row_ = first_row; }

  /// Returns the leaf of `tree` for each of `rows`. The result is valid until the next call.
  std::span<const LeafAssignment> find_leaf_assignments(const Tree& tree,
                                                        std::span<const std::uint32_t> rows);

  /// See BlockTotals::accumulate_trees().
  void accumulate_tree(const Tree& tree, std::span<const std::uint32_t> rows, auto* totals) {
    for (const LeafAssignment& assignment : find_leaf_assignments(tree, rows))
      add_leaf(tree, assignment.payload,
               std::span(totals + assignment.row * prediction_width_, prediction_width_));
  }

 private:
  static constexpr std::uint32_t kNone = ~0U;

  /// The rows at `node`, as a linked list through `next_list_entries_` of indices into `rows`.
  struct RowList {
    std::uint32_t node;
    std::uint32_t head;
  };

  struct PathSplit {
    std::uint32_t node;
    std::uint32_t feature;
    std::uint32_t next_depth;  ///< The next split on the same feature, or kNone.
    RowList exit;              ///< The child that is not on the path, and the rows that go to it.
  };

  /// Fills `path_` and `first_depths_` with the zero path of `node`, and returns its leaf.
  std::uint32_t index_zero_path(const Tree& tree, std::uint32_t node);
  /// Returns the index in `path_` of the split at which `row` leaves the path, or kNone.
  std::uint32_t find_exit_depth(const Tree& tree, std::uint32_t row) const;

  const CompressedSparseMatrix& csr_;
  ValueEvaluator evaluator_;
  LinkFormat link_format_;
  std::size_t prediction_width_;
  std::size_t first_row_ = 0;
  std::vector<PathSplit> path_;
  /// By feature: the index in `path_` of its first split, or kNone.
  std::vector<std::uint32_t> first_depths_;
  std::vector<RowList> pending_lists_;
  std::vector<std::uint32_t> next_list_entries_;
  std::vector<LeafAssignment> assignments_;
};

}  // namespace weald
