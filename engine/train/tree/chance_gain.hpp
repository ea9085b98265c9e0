#pragma once

// The part of a categorical split's gain that is due to chance.

#include <cstdint>

#include "train/split/candidate.hpp"
#include "train/statistics/sample_view.hpp"
#include "train/training_context.hpp"

namespace weald {

/// Returns MutableSplit::chance_fraction for the categorical `node_split` of `rows`, which must be
/// partitioned by it.
std::uint16_t estimate_chance_fraction(const TrainingContext& context, const NodeSplit& node_split,
                                       const SampleView& sample, const NodeRows& rows);

}  // namespace weald
