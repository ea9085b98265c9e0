#include "train/tree/pruning.hpp"

namespace weald {

void prune_by_cost_complexity(MutableTree& tree, double alpha) {
  // Each subtree's gain minus `alpha` per additional leaf. Children have higher indices than
  // parents.
  std::vector<double> net_gain(tree.nodes.size());
  for (std::size_t i = tree.nodes.size(); i-- > 0;) {
    MutableNode& node = tree.nodes[i];
    if (node.split_index == MutableNode::kLeaf) continue;
    const double subtree_net_gain = tree.splits[node.split_index].gain - alpha +
                                    net_gain[node.get_left_child()] +
                                    net_gain[node.get_left_child() + 1];
    if (subtree_net_gain > 0) {
      net_gain[i] = subtree_net_gain;
    } else {
      node.split_index = MutableNode::kLeaf;
    }
  }
}

}  // namespace weald
