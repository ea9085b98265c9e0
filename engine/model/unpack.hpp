#pragma once

// Converts packed trees to TreeNode, and derives node weights and feature importances from them.

#include <vector>

#include "model/model.hpp"
#include "weald/forest.hpp"

namespace weald {

/// Returns the child indices and the condition of the split at `node_index`. The other fields keep
/// their defaults.
TreeNode unpack_split(const Schema& schema, const Tree& tree, std::uint32_t node_index);

/// Calls visit(index into TreeNode::value, value) for each value that the leaf stores: every output
/// in regression, and only the classes with a vote in classification.
void for_each_leaf_value(const Schema& schema, const Tree& tree, std::uint32_t node_index,
                         auto visit) {
  const std::uint32_t payload = tree.nodes[node_index].payload;
  if (has_numeric_outputs(schema.task)) {
    for (std::uint32_t output = 0; output < schema.outputs.size(); ++output)
      visit(output, tree.values[payload + output]);
    return;
  }
  for_each_vote(tree, payload, get_class_count(schema),
                [&](std::uint32_t class_index, std::uint64_t vote) {
                  visit(class_index, static_cast<double>(vote) / Vote::kFixedPointOne);
                });
}

/// TreeNode::value of the leaf at `node_index`.
WEALD_API std::vector<double> unpack_leaf_value(const Schema& schema, const Tree& tree,
                                                std::uint32_t node_index);

/// The nodes without `value` and `impurity`, in memory that is independent of the class count.
/// `rows` and `weight` of a split are the sums over its leaves.
WEALD_API std::vector<TreeNode> unpack_tree_structure(const Schema& schema, const Tree& tree);

/// The nodes with all fields, which takes 8 bytes for each node and class. Unlike the functions
/// above, it numbers them by Tree::get_node_id().
std::vector<TreeNode> unpack_tree(const Model& model, const Tree& tree);

/// One tree's contribution to Model::importances, from the predictions and weights of its nodes.
std::vector<std::uint64_t> compute_tree_importances(const Model& model, const Tree& tree);

/// The weight of the in-bag rows that reach each node.
std::vector<double> compute_node_weights(const Model& model, const Tree& tree);

}  // namespace weald
