#include "train/tree/mutable_tree.hpp"

#include <algorithm>

namespace weald {

std::vector<std::uint32_t> MutableTree::list_splits_in_preorder() const {
  // A split has a higher index than its parent, so two linear passes suffice, with no unpredictable
  // branch. All leaves map to the sentinel element `leaf_index`.
  const auto leaf_index = static_cast<std::uint32_t>(splits.size());
  const auto get_split = [&](std::size_t node) {
    return std::min(nodes[node].split_index, leaf_index);
  };
  std::vector<std::uint32_t> subtree_sizes(splits.size() + 1);
  for (std::size_t split = splits.size(); split-- > 0;) {
    subtree_sizes[split] =
        1 + subtree_sizes[get_split(2 * split + 1)] + subtree_sizes[get_split(2 * split + 2)];
  }
  constexpr std::uint32_t kUnreachable = ~0U;
  std::vector<std::uint32_t> ranks(splits.size() + 1, kUnreachable);
  std::vector<std::uint32_t> order(subtree_sizes[get_split(0)]);
  ranks[get_split(0)] = 0;
  for (std::uint32_t split = 0; split < splits.size(); ++split) {
    const std::uint32_t rank = ranks[split];
    if (rank == kUnreachable) continue;
    order[rank] = split;
    const std::uint32_t left = get_split(2 * std::size_t{split} + 1);
    ranks[left] = rank + 1;
    ranks[get_split(2 * std::size_t{split} + 2)] = rank + 1 + subtree_sizes[left];
  }
  return order;
}

void MutableTree::attach_subtree(std::uint32_t node_index, const MutableTree& subtree,
                                 std::uint32_t total_class_count) {
  const auto first_split = static_cast<std::uint32_t>(splits.size());
  const auto payload_offset = static_cast<std::uint32_t>(values.size() + votes.size());
  const auto relocate = [&](MutableNode subtree_node) {
    subtree_node.split_index += subtree_node.split_index == MutableNode::kLeaf ? 0 : first_split;
    subtree_node.payload += subtree_node.payload < total_class_count ? 0 : payload_offset;
    return subtree_node;
  };
  nodes[node_index] = relocate(subtree.nodes.front());
  std::transform(subtree.nodes.begin() + 1, subtree.nodes.end(), std::back_inserter(nodes),
                 relocate);
  for (const MutableSplit& split : subtree.splits) {
    splits.emplace_back(split).first_category += static_cast<std::uint32_t>(categories.size());
  }
  categories.insert(categories.end(), subtree.categories.begin(), subtree.categories.end());
  values.insert(values.end(), subtree.values.begin(), subtree.values.end());
  votes.insert(votes.end(), subtree.votes.begin(), subtree.votes.end());
}

}  // namespace weald
