#pragma once

// The training targets, weights and groups that a survival forest or one with `quantiles` stores.

#include "data/out_of_core_plan.hpp"
#include "data/prepared_data.hpp"
#include "model/model.hpp"

namespace weald {

/// Sets `row_leaves` in each tree of a newly trained `model`.
void store_row_leaves(Model& model, const PreparedData& data,
                      const std::optional<OutOfCorePlan>& out_of_core_plan,
                      const ThreadArena& arena);

std::shared_ptr<const StoredTargets> copy_training_targets(const PreparedData& data);

/// Rebuilds the training data without its features. Throws OptionError if the model has no stored
/// targets.
PreparedData load_stored_targets(const Model& model);

}  // namespace weald
