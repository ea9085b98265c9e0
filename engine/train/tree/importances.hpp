#pragma once

// The impurity importances of one tree.

#include <cstdint>
#include <span>

#include "train/training_context.hpp"
#include "train/tree/mutable_tree.hpp"

namespace weald {

/// Sets the gain of each split from the exact means and weights of the leaves below it, because
/// split search scores only quantized targets. Also sets each internal node's payload and weight,
/// and appends its means to `tree.values`.
void compute_regression_gains(const TrainingContext& context, MutableTree& tree);

/// Adds each feature's fraction of the tree's total MutableSplit::get_importance(), times
/// kImportanceScale, to `importances`. `split_order` is the result of
/// MutableTree::list_splits_in_preorder().
void add_importances(const MutableTree& tree, std::span<const std::uint32_t> split_order,
                     std::span<std::uint64_t> importances);

}  // namespace weald
