#pragma once

// Builds a tree whose training data does not fit in the memory budget.

#include "train/tree/tree_builder.hpp"

namespace weald {

/// One worker computes the top splits from the columns until each node's rows fit in an in-memory
/// partition. Those nodes are then copied one at a time, and all workers build each subtree in
/// parallel.
MutableTree build_tree_out_of_core(const TrainingContext& context, SubtreeTask root,
                                   const ThreadArena& arena, const std::stop_token& stop);

}  // namespace weald
