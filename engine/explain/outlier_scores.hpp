#pragma once

// Breiman's outlier score: the reciprocal of a row's sum of squared proximities to the rows of its
// class, standardized within the class by the median and the median absolute deviation.

#include "explain/leaf_matrix.hpp"
#include "util/thread_arena.hpp"
#include "weald/options.hpp"

namespace weald {

/// `labels` has one element for each row, or is empty for a single class.
std::vector<double> score_outliers(LeafMatrix leaves, std::span<const std::int64_t> labels,
                                   Bytes memory, const ThreadArena& arena);

}  // namespace weald
