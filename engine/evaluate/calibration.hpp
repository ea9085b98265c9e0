#pragma once

// Fits the calibration (p + offset)^exponent to out-of-bag votes. predict/postprocessing.hpp
// applies it.

#include <cstddef>
#include <span>
#include <vector>

#include "evaluate/evaluation_targets.hpp"
#include "util/thread_arena.hpp"
#include "weald/postprocessing.hpp"

namespace weald {

/// Returns the parameters of each output that minimize the weighted log-loss. `vote_fractions` has
/// shape (n_rows, n_classes), and rows of NaN are skipped.
/// The result is bit-identical on any machine and thread count.
std::vector<CalibrationParameters> fit_calibration(const Schema& schema,
                                                   std::span<const double> vote_fractions,
                                                   const EvaluationTargets& ground_truth,

                                                   const ThreadArena& arena);

/// Converts parameters that were fitted to the votes of `oob_fraction` of the trees into parameters
/// for the less noisy votes of all `tree_count` trees.
CalibrationParameters extrapolate_calibration(const CalibrationParameters& oob_parameters,
                                              double oob_fraction, std::size_t tree_count);

}  // namespace weald
