#pragma once

// Text and JSON summaries of a forest's calibration and decision thresholds.

#include "cli/output/summaries.hpp"

namespace weald::cli {

/// Prints a line for each calibration and each threshold, or nothing if the forest has none.
void print_postprocessing(const Forest& forest);

/// Adds the keys "calibration" and "decision_threshold", each with one element for each output, if
/// the forest has these steps.
void add_postprocessing_json(const Forest& forest, Json& json);

}  // namespace weald::cli
