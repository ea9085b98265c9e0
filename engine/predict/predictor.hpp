#pragma once

// Entry points for prediction and leaf lookup. They select the block, per-row or sparse path.

#include <cstdint>
#include <functional>

#include "model/model.hpp"
#include "predict/early_stopping.hpp"
#include "predict/tree_visit.hpp"
#include "util/thread_arena.hpp"
#include "weald/limits.hpp"
#include "weald/sparse.hpp"

namespace weald {

/// Receives one row's probabilities or means. Called concurrently from several threads, each with
/// different rows.
using PredictionSink = std::function<void(std::size_t row, const double* prediction)>;

/// Predicts means, or vote fractions. predict_rows() also applies calibration or the anomaly score.
void predict_uncalibrated_rows(const Model& model, FeatureView x, int thread_count,
                               const PredictionSink& sink, EarlyStopping early_stopping);

/// Calibration keeps the most probable class, so it is skipped with `early_stopping`.
void predict_rows(const Model& model, FeatureView x, int thread_count, const PredictionSink& sink,
                  EarlyStopping early_stopping = EarlyStopping::disabled);

/// Writes leaf indices to `leaves`, with shape (n_rows, n_trees).
void find_leaves(const Model& model, FeatureView x, int thread_count, std::uint32_t* leaves);

/// Traverses every tree with the rows of `x` and calls `visit` for each block and tree.
/// `max_block_row_count` limits the block size of the BlockPredictor.
void visit_trees(const Model& model, FeatureView x, const ThreadArena& arena,
                 const TreeVisitor& visit, std::size_t max_block_row_count = limits::rows);

/// Returns `thread_count`, or 1 if predicting `row_count` rows takes less time than waking threads.
int choose_thread_count(const Model& model, std::size_t row_count, int thread_count);

}  // namespace weald
