#pragma once

// Traversal of a trained forest with its own training rows.

#include "data/bag_sampler.hpp"
#include "data/oob_mask.hpp"
#include "data/out_of_core_plan.hpp"
#include "model/model.hpp"
#include "predict/predictor.hpp"

namespace weald {

/// Resamples the bags of the trees that `oob_mask` has not recorded, and records them.
void recompute_oob_masks(const Model& model, const BagSampler& bag_sampler,
                         const ThreadArena& arena, OobMask& oob_mask);

/// Traverses each tree with its OOB rows, or with all training rows if `oob_mask` is null. Rows are
/// identified by original index. A model with stored targets can use its stored leaves instead of
/// the features in `data`.
///
/// Each task owns a block of rows and visits the trees in order. Votes therefore need no locks or
/// atomics, and sums do not depend on the thread count or on how the forest was merged.
void traverse_oob_rows(const Model& model, const PreparedData& data,
                       const std::optional<OutOfCorePlan>& out_of_core_plan,
                       const OobMask* oob_mask, const ThreadArena& arena, const TreeVisitor& visit);

bool is_training_data(const Model& model, const PreparedData& data);
/// Throws DataError unless is_training_data().
void check_training_data(const Model& model, const PreparedData& data);

}  // namespace weald
