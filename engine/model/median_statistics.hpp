#pragma once

// The medians of splits and the impurities of nodes, in a tree with median leaves. Unlike means,
// they do not follow from the leaves, so Tree::values stores them. It has three sections:
//
// 1. the medians of each leaf, which are all that prediction reads
// 2. the medians of each split, in the order of the splits' children
// 3. the impurity of each node

#include <cstddef>

namespace weald {

/// Offsets into Tree::values.
struct MedianLayout {
  std::size_t node_count;
  std::size_t output_count;

  std::size_t get_leaf_value_count() const { return (node_count / 2 + 1) * output_count; }
  /// The first median of the split whose left child has the index `left_index`.
  std::size_t get_split_offset(std::size_t left_index) const {
    return get_leaf_value_count() + left_index / 2 * output_count;
  }
  std::size_t get_impurity_offset(std::size_t node_index) const {
    return node_count * output_count + node_index;
  }
  std::size_t get_value_count() const { return get_impurity_offset(node_count); }
};

}  // namespace weald
