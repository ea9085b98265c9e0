#pragma once

// Bias-corrected impurity importance and its p-values, from forests with shadow features.

#include "data/prepared_data.hpp"
#include "model/model.hpp"
#include "weald/explain.hpp"

namespace weald {

/// `data` must be the model's training data. Only the model's options are read.
CorrectedImportance run_corrected_importance(const Model& model, const PreparedData& data,
                                             const CorrectedImportanceOptions& options,
                                             const ProgressCallback& progress,
                                             const ThreadArena& arena);

}  // namespace weald
