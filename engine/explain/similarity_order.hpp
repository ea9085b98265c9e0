#pragma once

// Orders rows so that similar rows are adjacent, by recursive spectral bisection.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "util/thread_arena.hpp"

namespace weald {

/// Categorical codes of a row. The similarity of two rows is the number of equal codes.
using RowSignature = std::array<std::uint8_t, 32>;

/// Returns a permutation of the row indices. A range of more than `block_row_count` rows is
/// bisected at a multiple of it. Rows with equal signatures are in ascending order from one block
/// to the next.
std::vector<std::uint32_t> order_by_similarity(std::span<const RowSignature> signatures,
                                               std::size_t block_row_count,
                                               const ThreadArena& arena);

}  // namespace weald
