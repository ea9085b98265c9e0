#pragma once

// Converts a MutableTree to the model's compact Tree.

#include "model/model.hpp"
#include "train/training_context.hpp"
#include "train/tree/mutable_tree.hpp"

namespace weald {

/// Returns a threshold t near `preferred` with low <= t < high, representable as float if possible.
double choose_threshold(double low, double high, double preferred);

/// Converts splits on codes to thresholds on feature values, and passes the nodes to TreePacker.
/// `split_order` is the result of MutableTree::list_splits_in_preorder().
Tree pack_tree(const TrainingContext& context, const MutableTree& mutable_tree,
               std::span<const std::uint32_t> split_order, std::uint32_t tree_index);

}  // namespace weald
