#pragma once

// Single-row prediction, which interleaves the traversals of many trees.

#include <cstdint>

#include "model/model.hpp"
#include "predict/early_stopping.hpp"
#include "weald/matrix.hpp"

namespace weald {

/// Whether the trees read so few of a row's values that encoding all of them as keys would
/// cost more than it saves.
bool reads_few_values(const Model& model);

/// Whether rows are so wide that scanning them for infinities would dominate the prediction time.
/// Traversals then check only the values that they read.
bool skips_unread_values(const Model& model);

// Both functions read the first row of `x`, whose index in the caller's input is `row`. They throw
// DataError if a value that a tree reads is infinite.

/// Writes the index of the leaf reached in each of `trees`.
void find_row_leaves(const Model& model, std::span<const Tree> trees, MatrixView x, std::size_t row,
                     std::uint32_t* leaves);

/// Writes the probabilities or means. `votes` is scratch space with one entry per class.
void predict_row(const Model& model, MatrixView x, std::size_t row, EarlyStopping early_stopping,
                 std::uint64_t* votes, double* prediction);

}  // namespace weald
