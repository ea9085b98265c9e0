#pragma once

// Prediction of sparse rows by shallow regression trees, most of which read none of a row's
// entries.

#include <cstdint>
#include <span>
#include <vector>

#include "model/compressed_sparse_matrix.hpp"
#include "predict/node_evaluator.hpp"

namespace weald {

/// Lists, for each feature, the trees whose zero path splits on it. See ZeroPathTraversal for that
/// term. In every other tree, a row reaches the same leaf as an all-zero row, without a traversal.
class ZeroPathIndex {
 public:
  /// `model` must have numeric outputs.
  explicit ZeroPathIndex(const Model& model);

  /// Whether a sample of `rows` skips enough trees to be faster than interleaved traversals.
  bool skips_most_trees(const CompressedSparseMatrix& rows) const;

  /// Writes the means for the row with the stored `columns`, whose values are in `dense_row`.
  /// `payloads` is scratch space.
  void predict_row(std::span<const std::uint32_t> columns, std::span<const double> dense_row,
                   std::vector<std::uint32_t>& payloads, std::span<double> prediction) const;

 private:
  /// Returns the payload of the leaf that a row reaches, where get_value(feature) is its value.
  std::uint32_t find_leaf_payload(const Tree& tree, auto get_value) const;

  const Model& model_;
  ValueEvaluator evaluator_;
  CompressedSparseMatrix trees_by_feature_;
  std::vector<std::uint32_t> zero_payloads_;  ///< By tree: the leaf of an all-zero row.
};

}  // namespace weald
