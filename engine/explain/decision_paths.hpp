#pragma once

// Reconstruction of root-to-leaf paths from leaf indices.

#include <cstdint>
#include <span>

#include "model/model.hpp"
#include "util/thread_arena.hpp"
#include "weald/forest.hpp"

namespace weald {

/// Returns the root-to-leaf path of each entry of `leaves`, which has shape (n_rows, n_trees).
DecisionPaths build_decision_paths(const Model& model, std::span<const std::uint32_t> leaves,
                                   const ThreadArena& arena);

}  // namespace weald
