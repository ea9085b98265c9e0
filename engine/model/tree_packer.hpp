#pragma once

// Packs plain nodes into a Tree, the compact format of node.hpp. It needs no training data, so it
// serves both the trainer and importers of trees from other libraries.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "model/leaf_sizes.hpp"
#include "model/model.hpp"
#include "util/buffer.hpp"

namespace weald {

inline bool is_exact_float(double value) {
  return static_cast<float>(value) == value;
}

/// A split in terms of feature values.
struct PlainSplit {
  std::uint32_t feature;
  /// The left child's index, which is greater than the split's index. The right child's index is
  /// `left` + 1.
  std::uint32_t left;
  double threshold;  ///< Values <= `threshold` go left. 0 for a categorical feature.
  /// The categories that go to the opposite child from missing values, in ascending order. Empty
  /// for a numeric feature.
  std::span<const std::uint16_t> categories;
  bool missing_right;
};

/// Encodes the nodes of one tree, without validating them. The caller adds the splits in index
/// order, and the leaves in index order.
class TreePacker {
 public:
  /// Exactly `node_count` nodes must be added.
  TreePacker(const Schema& schema, std::size_t node_count);

  void add_split(std::uint32_t node_index, const PlainSplit& split) {
    const Feature& feature = schema_.features[split.feature];
    const std::uint32_t offset = split.left - node_index;
    const bool fits_in_node =
        feature.categorical ? has_bitmask_splits(feature) : is_exact_float(split.threshold);
    if (!fits_in_node || offset > link_format_.get_max_offset())
      return add_extended_split(node_index, split);
    arrays_->nodes[node_index] = {
        feature.categorical ? make_category_mask(split)
                            : encode_key(static_cast<float>(split.threshold)),
        link_format_.encode_split(offset, split.feature, split.missing_right)};
  }

  /// `payload` is the leaf's Node::payload.
  void add_leaf(std::uint32_t node_index, std::uint32_t payload, LeafSize size) {
    arrays_->nodes[node_index] = {payload, LinkFormat::encode_leaf()};
    leaf_sizes_end_ = write_leaf_size(leaf_sizes_end_, size);
  }

  /// Returns the packed tree, which takes ownership of the `values` and `votes` that the leaf
  /// payloads refer to, and of Tree::node_ids.
  Tree take_tree(std::uint32_t tree_index, std::vector<double> values, std::vector<Vote> votes,
                 std::vector<std::uint32_t> node_ids = {}) &&;

 private:
  struct TreeArrays {
    std::vector<Node> nodes;
    std::vector<ExtendedSplit> extended_splits;
    std::vector<std::uint16_t> categories;
    std::vector<double> values;
    std::vector<Vote> votes;
    std::vector<std::uint8_t> leaf_sizes;
    std::vector<std::uint32_t> node_ids;
  };

  static std::uint32_t make_category_mask(const PlainSplit& split) {
    std::uint32_t mask = 0;
    for (const std::uint16_t category : split.categories) mask |= 1U << category;
    return (split.missing_right ? ~mask : mask) | kMaskSentinelBit;
  }

  void add_extended_split(std::uint32_t node_index, const PlainSplit& split);

  const Schema& schema_;
  LinkFormat link_format_;
  std::shared_ptr<TreeArrays> arrays_;
  Buffer<std::uint8_t> leaf_sizes_;
  std::uint8_t* leaf_sizes_end_;
};

}  // namespace weald
