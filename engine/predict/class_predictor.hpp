#pragma once

// Prediction of the most probable class, with a fast path for models with many classes.

#include <cstdint>
#include <functional>
#include <span>

#include "model/model.hpp"
#include "predict/early_stopping.hpp"
#include "weald/sparse.hpp"

namespace weald {

/// Receives the predicted class of one row and output, and that output's probabilities.
/// Called concurrently from several threads, each with different rows.
using ClassSink =
    std::function<void(std::size_t row, std::size_t output_index, std::uint32_t class_id,
                       std::span<const double> probabilities)>;

/// Equivalent to predict_rows() followed by for_each_predicted_class(). In a batch, the time per
/// row depends on the number of votes in its leaves, not on the class count.
void predict_classes(const Model& model, FeatureView x, int thread_count, const ClassSink& sink,
                     EarlyStopping early_stopping = EarlyStopping::disabled);

}  // namespace weald
