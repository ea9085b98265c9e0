#pragma once

// Merges and splits models by tree. The results share the trees' arrays with the inputs.

#include <memory>
#include <span>
#include <vector>

#include "model/model.hpp"

namespace weald {

/// Removes `model.stored_targets`, and the `row_leaves` of its trees.
void remove_stored_targets(Model& model);

/// `shards` must be nonempty, and have the same training data and options. Throws DataError if two
/// of them contain the same tree index, and OptionError if their postprocessing cannot be kept.
std::shared_ptr<Model> merge_models(std::span<const Model* const> shards);

/// Implements split_for_prediction().
std::vector<std::shared_ptr<Model>> split_model(const Model& model, std::size_t shard_size);

/// Throws OptionError if `tree_index` is out of range.
std::shared_ptr<Model> make_single_tree_model(const Model& model, std::size_t tree_index);

}  // namespace weald
