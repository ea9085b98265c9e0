#pragma once

// Detects out-of-bag estimates that are biased because some rows are in every bag.

#include <string>
#include <vector>

#include "data/bag_sampler.hpp"
#include "evaluate/evaluation_targets.hpp"

namespace weald {

/// Checks whether the rows marked in `has_oob_prediction` are representative by weight and class.
/// Returns the reason if not, or an empty string.
std::string check_oob_bias(const std::vector<bool>& has_oob_prediction,
                           const EvaluationTargets& ground_truth, const PreparedData& data,
                           const BagSampler& bag_sampler, std::size_t tree_count);

}  // namespace weald
