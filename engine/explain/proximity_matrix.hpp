#pragma once

// Builds the sparse matrix of proximities between query rows and the rows of an index.

#include "explain/proximity_index.hpp"
#include "weald/proximities.hpp"

namespace weald {

/// Keeps the `max_entry_count` greatest matches of each query. Throws MemoryLimitError after a
/// sample of the queries if the result would exceed the limit `memory`.
ProximityMatrix compute_proximity_matrix(const ProximityIndex& index, const LeafMatrix& queries,
                                         std::span<const std::uint32_t> query_order,
                                         std::size_t max_entry_count, Bytes memory,
                                         const ThreadArena& arena);

}  // namespace weald
