#include "model/tree_packer.hpp"

#include <utility>

namespace weald {

TreePacker::TreePacker(const Schema& schema, std::size_t node_count)
    : schema_(schema),
      link_format_(schema.features.size()),
      arrays_(std::make_shared<TreeArrays>()),
      leaf_sizes_((node_count / 2 + 1) * kMaxLeafSizeBytes),
      leaf_sizes_end_(leaf_sizes_.data()) {
  arrays_->nodes.resize(node_count);
}

void TreePacker::add_extended_split(std::uint32_t node_index, const PlainSplit& split) {
  TreeArrays& arrays = *arrays_;
  arrays.nodes[node_index] = {static_cast<std::uint32_t>(arrays.extended_splits.size()),
                              link_format_.encode_extended_split()};
  arrays.extended_splits.push_back(
      {.threshold = split.threshold,
       .feature = split.feature,
       .left = split.left,
       .first_category = static_cast<std::uint32_t>(arrays.categories.size()),
       .category_count = static_cast<std::uint16_t>(split.categories.size()),
       .missing_right = static_cast<std::uint16_t>(split.missing_right)});
  arrays.categories.insert(arrays.categories.end(), split.categories.begin(),
                           split.categories.end());
}

Tree TreePacker::take_tree(std::uint32_t tree_index, std::vector<double> values,
                           std::vector<Vote> votes, std::vector<std::uint32_t> node_ids) && {
  TreeArrays& arrays = *arrays_;
  arrays.values = std::move(values);
  arrays.votes = std::move(votes);
  arrays.node_ids = std::move(node_ids);
  arrays.leaf_sizes.assign(leaf_sizes_.data(), leaf_sizes_end_);
  return {.index = tree_index,
          .nodes = arrays.nodes,
          .extended_splits = arrays.extended_splits,
          .categories = arrays.categories,
          .values = arrays.values,
          .votes = arrays.votes,
          .leaf_sizes = arrays.leaf_sizes,
          .storage = std::move(arrays_),
          .node_ids = arrays.node_ids};
}

}  // namespace weald
