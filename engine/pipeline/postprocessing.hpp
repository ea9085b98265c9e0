#pragma once

// The last step of training: fits the calibration and the decision thresholds of a forest.

#include <optional>

#include "data/prepared_data.hpp"
#include "util/thread_arena.hpp"
#include "weald/train.hpp"

namespace weald {

/// Returns `options` with the out-of-bag results that its postprocessing needs. Plan memory and
/// score with the result. Throws OptionError if they are needed, and every bag holds every row.
Options add_oob_requirements(const PreparedData& data, Options options);

/// Resolves the `calibration` and `decision_threshold` of `options` for a forest of `tree_count`
/// trees. `oob` holds the forest's unprocessed result for add_oob_requirements(options). It is
/// updated to the result for `options`: calibrated, thresholded, and without the parts that
/// `options` does not select. Throws DataError if it is needed, and has no metrics.
Postprocessing fit_postprocessing(const PreparedData& data, const Options& options,
                                  std::size_t tree_count, std::optional<OutOfBag>& oob,
                                  const ThreadArena& arena);

/// Returns what train() returns for `options`, given the same trees and their unprocessed `oob`
/// result, as in fit_postprocessing(). Any earlier postprocessing of `forest` is replaced.
TrainResult postprocess_forest(const Forest& forest, const PreparedData& data,
                               const Options& options, std::optional<OutOfBag> oob,
                               const ThreadArena& arena);

}  // namespace weald
