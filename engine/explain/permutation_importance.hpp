#pragma once

// Permutation feature importance, on out-of-bag or held-out rows.

#include "data/prepared_data.hpp"
#include "model/model.hpp"
#include "weald/explain.hpp"

namespace weald {

/// `data` must be the model's training data.
PermutationImportance compute_oob_permutation_importance(
    const Model& model, const PreparedData& data, Bytes memory_limit,
    const ThreadArena& caller_arena, const ProgressCallback& progress, std::size_t max_tree_count);

inline constexpr std::size_t kMaxHeldOutRowsPerTree = 5000;

/// Scores each tree on its own sample of up to kMaxHeldOutRowsPerTree rows of `x`, which must be
/// the result of Forest::encode(). The result is unbiased only if no tree was trained on these
/// rows.
WEALD_API PermutationImportance compute_held_out_permutation_importance(
    const Model& model, MatrixView x, const Targets& targets, std::span<const double> weights,
    const ThreadArena& arena, const ProgressCallback& progress);

}  // namespace weald
