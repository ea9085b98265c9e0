#pragma once

// The rows that permutation importance scores: which rows a tree gets, and their feature values.
// Samplers and readers have buffers, so each worker needs its own.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "data/bag_sampler.hpp"
#include "evaluate/evaluation_targets.hpp"
#include "util/random.hpp"
#include "util/thread_arena.hpp"
#include "weald/matrix.hpp"

namespace weald {

/// Replaces `rows` with the rows that score the tree at `tree_index`, in random order. Rows of
/// weight 0 are omitted.
using RowSampler =
    std::function<void(std::uint32_t tree_index, Random& random, std::vector<std::uint32_t>& rows)>;

RowSampler make_oob_row_sampler(const BagSampler& bag_sampler,
                                const EvaluationTargets& ground_truth);
/// Samples at most `max_row_count` rows for each tree, without replacement.
RowSampler make_held_out_row_sampler(const EvaluationTargets& ground_truth,
                                     std::size_t max_row_count);

/// Sets values[i] to the feature values of rows[first_index + i], which stay valid until the next
/// call. For each tree, `first_index` starts at 0 and grows by get_batch_row_count(). T represents
/// every value of the data exactly.
template <Real T>
using RowReader = std::function<void(std::span<const std::uint32_t> rows, std::size_t first_index,
                                     std::span<const T*> values)>;

/// Decodes `chunk_row_count` rows at a time, or all rows in advance if it is 0. Copies of the
/// reader share what was decoded in advance. Sparse data requires T = double.
template <Real T>
RowReader<T> make_training_row_reader(const PreparedData& data, std::size_t chunk_row_count,
                                      const ThreadArena& arena);
RowReader<double> make_matrix_row_reader(MatrixView x);

}  // namespace weald
