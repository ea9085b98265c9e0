#pragma once

// Chooses the decision threshold of a binary output.

#include "evaluate/output_votes.hpp"
#include "weald/options.hpp"

namespace weald {

/// Returns the threshold on the second class's probability that maximizes the weighted `score`. It
/// is midway between two adjacent probabilities; of equally good ones, the nearest to 0.5.
double fit_decision_threshold(const OutputVotes& votes, DecisionThreshold::Kind score);

}  // namespace weald
