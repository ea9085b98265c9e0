#pragma once

// The last step of training a survival forest.

#include "model/model.hpp"
#include "train/memory_plan.hpp"

namespace weald {

/// Gives the newly trained trees of `model` their risk scores and `row_leaves`, and stores the
/// times and events. If `plan` spills trees, so does this step.
void finish_survival_leaves(Model& model, const TrainingContext& context, const MemoryPlan& plan,
                            const ThreadArena& arena);

}  // namespace weald
