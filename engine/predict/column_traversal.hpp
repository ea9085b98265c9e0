#pragma once

// Prediction for very small trees on very wide rows, which reads only the columns of the splits.

#include <array>
#include <cstdint>
#include <span>

#include "predict/aggregation.hpp"
#include "predict/tree_visit.hpp"

namespace weald {

/// Evaluates every split of a tree for every row of a block. In a tree with few splits, that
/// vectorized loop is faster than following each row's path.
class ColumnTraversal {
 public:
  static constexpr std::size_t kMaxBlockRows = 32;

  ColumnTraversal(const Model& model, MatrixView x) : model_(model), x_(x) {}

  static bool should_traverse(const Model& model, MatrixView x);

  void start_block(std::size_t first_row) { first_row_ = first_row; }

  /// See BlockTotals::accumulate_trees().
  template <class Total>
  void accumulate_tree(const Tree& tree, std::span<const std::uint32_t> rows, Total* totals) {
    find_leaves(tree, rows);
    const std::size_t width = width_;
    for (std::size_t i = 0; i < rows.size(); ++i)
      add_leaf(tree, tree.nodes[node_indices_[i]].payload,
               std::span(totals + rows[i] * width, width));
  }

  /// Returns the leaf of `tree` for each of `rows`. The result is valid until the next call.
  std::span<const LeafAssignment> find_leaf_assignments(const Tree& tree,
                                                        std::span<const std::uint32_t> rows);

 private:
  /// Writes the keys of the features of `splits`, with shape (splits.size(), padded_row_count).
  template <Real T>
  void load_keys(const T* data, const Tree& tree, std::span<const std::uint32_t> splits,
                 std::span<const std::uint32_t> rows, std::size_t padded_row_count,
                 std::uint32_t* keys) const;
  /// Writes the leaf of rows[i] to node_indices_[i].
  void find_leaves(const Tree& tree, std::span<const std::uint32_t> rows);

  const Model& model_;
  MatrixView x_;
  std::size_t width_ = get_prediction_width(model_.schema);
  std::size_t first_row_ = 0;
  std::array<std::uint32_t, kMaxBlockRows> node_indices_;
  std::array<LeafAssignment, kMaxBlockRows> assignments_;
};

}  // namespace weald
