#pragma once

// A tree of another library, as the input of ForestBuilder.

#include <cstdint>
#include <span>

namespace weald {

/// Views of parallel arrays with one element for each node. Node 0 is the root. Every other node
/// has one parent, whose index is lower.
struct NodeArrays {
  std::span<const std::int64_t> left_children;   ///< -1 in a leaf.
  std::span<const std::int64_t> right_children;  ///< -1 in a leaf.

  // Read only in splits.
  std::span<const std::int64_t> features;
  /// Values <= the threshold go left. It may be infinite, and is unused for a categorical feature.
  std::span<const double> thresholds;
  std::span<const std::uint8_t> missing_left;  ///< Nonzero if missing values go left.

  // Read only in leaves. SHAP values and importances depend on `weights`.
  std::span<const std::int64_t> row_counts;  ///< The number of distinct training rows.
  std::span<const double> weights;           ///< Their total weight.
  /// Shape (n_nodes, n_classes) with the probabilities of all outputs' classes, or shape
  /// (n_nodes, n_outputs) in regression.
  std::span<const double> values;

  /// Required only for splits of categorical features, with n_nodes + 1 elements. The categories
  /// that go left at node i are `left_categories` from category_offsets[i] to
  /// category_offsets[i + 1], as ascending indices into Feature::categories.
  std::span<const std::int64_t> category_offsets{};
  std::span<const std::int64_t> left_categories{};

  /// Required only with Criterion::absolute_error, which also reads the `values` of splits: the
  /// mean absolute error of each node, averaged over the outputs.
  std::span<const double> impurities{};
};

}  // namespace weald
