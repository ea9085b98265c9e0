#pragma once

// The layout of the histograms that scoring fills, which the memory plan also needs.

#include <cstddef>

#include "weald/schema.hpp"

namespace weald {

/// Each worker buffers histogram bins. Out of core, scoring uses at most one worker for this many
/// rows of a batch, so that a low memory limit does not need a buffer for every thread.
inline constexpr std::size_t kMinRowsPerScoringWorker = 4096;

/// The number of histograms of `output`: of its target values in regression, and otherwise of the
/// probabilities of each class. Of two classes only the second needs one.
inline std::size_t count_histograms(const Output& output) {
  return output.classes.size() <= 2 ? 1 : output.classes.size();
}

}  // namespace weald
