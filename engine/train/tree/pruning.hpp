#pragma once

// Minimal cost-complexity pruning.

#include "train/tree/mutable_tree.hpp"

namespace weald {

/// Turns each split into a leaf unless its subtree gains more than `alpha` per additional leaf. The
/// descendants of a pruned split become unreachable.
void prune_by_cost_complexity(MutableTree& tree, double alpha);

}  // namespace weald
