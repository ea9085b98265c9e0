#pragma once

// Shadow features: copies of the features with permuted rows, which keep their distributions and
// lose their relation to the targets.

#include "data/prepared_data.hpp"
#include "util/random.hpp"

namespace weald {

/// Returns `data` with a shadow of each feature j at index j + n_features. A feature that is
/// independent of the targets is exchangeable with its shadow.
///
/// All shadows share one permutation of the rows of positive weight. If `data` has groups, entire
/// groups are permuted, and a group's rows beyond the size of its donor group get weight 0.
PreparedData add_shadow_features(const PreparedData& data, Random random, const ThreadArena& arena);

/// An upper bound on the memory that add_shadow_features() allocates.
double estimate_shadow_bytes(const PreparedData& data);

}  // namespace weald
