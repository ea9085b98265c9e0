#pragma once

// How much data training and out-of-bag scoring keep resident. The memory planner creates the plan,
// and its caller passes it to the trainer and the scorer.

#include <cstddef>

namespace weald {

/// Parameters for out-of-core processing, used if the data cannot be fully resident or if only one
/// tree fits in memory together with the data.
struct OutOfCorePlan {
  std::size_t window_bytes;         ///< Bytes of a mapped file to read between page releases.
  std::size_t partition_row_count;  ///< Maximum rows in an in-memory partition; may be 0.
  std::size_t oob_batch_row_count;  ///< Rows per batch of OOB traversal.
  std::size_t leaf_capacity;        ///< Leaves to reserve per tree.
};

}  // namespace weald
