#pragma once

// The representation of a tree during training.

#include <cstdint>
#include <vector>

#include "kernels/training_types.hpp"
#include "model/node.hpp"

namespace weald {

struct MutableSplit {
  /// `chance_fraction` is below this value, so every gain keeps a positive importance.
  static constexpr double kChanceFractionOne = 0x1p16;

  std::uint32_t feature;
  bool missing_right;
  /// For a categorical feature, the fixed-point fraction of `gain` that importances omit.
  std::uint16_t chance_fraction = 0;
  /// For a numeric feature, the largest code in the left child and the smallest code in the right
  /// child.
  Code max_left_code;
  Code min_right_code;
  /// For a categorical feature, the range in MutableTree::categories of the categories that go to
  /// the opposite side from missing values.
  std::uint32_t first_category = 0;
  std::uint32_t category_count = 0;
  double random_threshold = 0;
  double gain = 0;  ///< Proportional to impurity decrease times weight.

  double get_importance() const { return gain * (1 - chance_fraction / kChanceFractionOne); }
};

struct MutableNode {
  static constexpr std::uint32_t kLeaf = ~0U;

  /// The children of split k are nodes 2k + 1 and 2k + 2.
  std::uint32_t split_index = kLeaf;
  // The following fields are set for each leaf, and for each internal node that may be pruned.
  std::uint32_t payload = 0;  ///< Encoded like the payload of a leaf in a packed Tree.
  std::uint32_t row_count = 0;
  double weight = 0;

  std::uint32_t get_left_child() const { return 2 * split_index + 1; }
};

/// A tree before it is packed. Building and pruning modify it.
struct MutableTree {
  std::vector<MutableNode> nodes;
  std::vector<MutableSplit> splits;
  std::vector<std::uint16_t> categories;
  std::vector<double> values;  ///< With median leaves, a node's impurity follows its medians.
  std::vector<Vote> votes;

  /// Reserves capacity for `leaf_capacity` leaves. Untouched pages use no physical memory, whereas
  /// incremental growth would copy the arrays and fragment the heap.
  void reserve_leaves(std::size_t leaf_capacity) {
    splits.reserve(leaf_capacity);
    nodes.reserve(2 * splits.capacity());
  }

  /// The indices of the splits that are reachable from the root, in preorder. Unlike the order of
  /// `splits`, this order does not depend on how the tree was built.
  std::vector<std::uint32_t> list_splits_in_preorder() const;

  /// Replaces the leaf at `node_index` by `subtree`.
  void attach_subtree(std::uint32_t node_index, const MutableTree& subtree,
                      std::uint32_t total_class_count);

  void clear() {
    nodes.clear();
    splits.clear();
    categories.clear();
    values.clear();
    votes.clear();
  }
};

}  // namespace weald
