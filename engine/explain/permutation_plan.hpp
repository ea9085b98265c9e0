#pragma once

// Chooses the worker count and chunk size of permutation importance within a memory budget.

#include <algorithm>

#include "data/prepared_data.hpp"
#include "model/model.hpp"

namespace weald {

// The maximum number of rows traversed together, so that their cache misses overlap.
inline constexpr std::size_t kMaxBatchRows = 64;
inline constexpr std::size_t kMaxPermutedBatchValues = 1 << 16;
// A worker releases the mapped pages after reading about this many bytes.
inline constexpr std::size_t kMappedWindowBytes = 2 << 20;

inline std::size_t get_batch_row_count(std::size_t feature_count) {
  return std::clamp<std::size_t>(kMaxPermutedBatchValues / feature_count, 1, kMaxBatchRows);
}

struct PermutationPlan {
  std::size_t worker_count;
  std::size_t chunk_row_count;  ///< A multiple of the batch size, or 0 to decode all rows at once.
};

/// Throws MemoryLimitError if a single worker exceeds `memory_limit`.
PermutationPlan plan_permutation(const Model& model, const PreparedData& data, Bytes memory_limit,
                                 std::size_t max_worker_count);

}  // namespace weald
