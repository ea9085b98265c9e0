#pragma once

// Checks recomputed bags against the trees, where the training features are not available.

#include "data/bag_sampler.hpp"
#include "model/model.hpp"

namespace weald {

/// Throws DataError unless the bags of `sampler` have as many distinct rows as the leaves of the
/// first trees, and the recorded number of sampling units.
void verify_bags(const Model& model, const BagSampler& sampler, const ThreadArena& arena);

}  // namespace weald
