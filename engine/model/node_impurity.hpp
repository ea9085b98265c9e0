#pragma once

// Computes the impurity of classification nodes from the probabilities in the leaves, and reads
// the stored impurity of trees with median leaves.

#include <span>
#include <vector>

#include "model/model.hpp"

namespace weald {

/// Returns TreeNode::impurity of each node, given the node `weights`. Visits only the classes
/// present in a node.
std::vector<double> compute_node_impurities(const Model& model, const Tree& tree,
                                            std::span<const double> weights);

}  // namespace weald
