#pragma once

// The regression target on which the trees of a survival forest split.

#include "data/prepared_data.hpp"

namespace weald {

/// Sets `data.targets` to the weighted log-rank scores of Peto and Peto (1972), from `data.times`,
/// `data.events` and `data.weights`. With the Kaplan-Meier estimate S, an event at time t scores
/// S(t-) + S(t) - 1, and a censored row S(t) - 1. Throws DataError if there is no event.
///
/// The squared-error gain of a split is then, up to a constant of the node, the rank statistic that
/// compares its children. Unweighted log-rank scores have no lower bound, so a few long survivors
/// dominate them, which lowers the concordance.
void set_log_rank_scores(PreparedData& data);

}  // namespace weald
