#pragma once

// Samples the random thresholds of extra trees.

#include <span>

#include "data/prepared_data.hpp"
#include "kernels/batch_types.hpp"
#include "train/split/code_reader.hpp"

namespace weald {

inline constexpr std::size_t kMaxThresholdRequests = std::size_t{kBatchSlots} * kBatchLanes;

/// A non-constant candidate, and the random stream of its node.
struct ThresholdRequest {
  Candidate* candidate;
  Random node_random;
};

/// Sets `pivot` and `random_threshold` of up to kMaxThresholdRequests candidates. A numeric
/// threshold is uniform between the node's minimum and maximum value, and a categorical threshold
/// is uniform over the ranks.
void sample_random_thresholds(const PreparedData& data, const CodeReader& reader,
                              std::span<const ThresholdRequest> requests);

}  // namespace weald
