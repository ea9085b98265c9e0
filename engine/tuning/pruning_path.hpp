#pragma once

// Minimal cost-complexity pruning path.

#include "data/prepared_data.hpp"
#include "model/model.hpp"
#include "weald/tune.hpp"

namespace weald {

/// Returns the pruning path of the model's only tree, which must be trained on all rows of `data`.
PruningPath compute_tree_pruning_path(const Model& model, const PreparedData& data,
                                      const ThreadArena& arena);

}  // namespace weald
