#pragma once

// Path-dependent TreeSHAP for one tree and one row; see shap_tree.hpp.

#include <cstdint>
#include <vector>

#include "explain/shap_tree.hpp"
#include "predict/node_evaluator.hpp"

namespace weald {

/// The single-row counterpart of TreeShapTraversal, with bit-identical results. It vectorizes over
/// the quadrature points instead of the rows. Not thread-safe: use one instance per worker.
class RowShapTraversal {
 public:
  /// The channels of a subtree are a bitmask, and each level of a path has space for all of them.
  static constexpr std::size_t kMaxChannels = 32;

  RowShapTraversal(const Model& model, const ShapColumns& columns);

  /// `feature_values` has one element per column. `values` has shape (n_columns, n_classes or
  /// n_outputs).
  void start_row(const double* feature_values, double* values);
  /// Adds the tree's contributions to `values`, for the channels of LeafChannels.
  void add_tree(const Tree& tree, const ShapTree& shap_tree);

 private:
  /// Replaces z after the row has diverged from the path on that feature.
  static constexpr double kInactive = -1;

  /// A split on the current path. Its points are in `levels_`.
  struct PathElement {
    std::uint32_t column;
    std::uint32_t left_child;
    std::uint32_t side;  ///< The child being traversed.
    std::uint32_t followed_side;
    std::uint32_t channel_mask;  ///< The channels that have a sum.
    double cover_before;         ///< z without this split, or kInactive.
  };

  template <std::size_t PairCount>
  class Pass;

  /// Traverses `tree` for `points_`.
  void run_pass(const Tree& tree, const ShapTree& shap_tree);

  const Model& model_;
  const ShapColumns& columns_;
  ValueEvaluator evaluator_;
  LeafChannels channels_;
  PointGroup points_;
  const double* feature_values_ = nullptr;
  double* values_ = nullptr;
  std::vector<double> column_covers_;  ///< z of each column on the current path, or kInactive.
  std::vector<PathElement> path_;
  std::vector<PointPair> levels_;
};

}  // namespace weald
