#pragma once

// Partitions the rows of a batch of small nodes by their best splits.

#include "kernels/partition.hpp"

namespace weald {
namespace {

/// The result of applying each lane's best split to its rows.
struct BatchComparison {
  /// Bit i of word k is set if row 32 * k + i goes left.
  PerLane<std::uint32_t> left_bits[kMaxSmallNodeRows / 32];
  PerLane<std::uint32_t> max_difference;
  PerLane<std::uint32_t> min_difference;
};

inline void compare_batch_codes(const NodeBatch& batch, BatchComparison& comparison) {
  const std::uint32_t capacity = kBatchRowCapacities[batch.capacity_index];
  for (std::uint32_t lane = 0; lane < batch.active_lane_count; lane += kIntLanes) {
    ThresholdComparer comparer(load_vector<Words>(batch.threshold + lane),
                               load_vector<Words>(batch.missing_right + lane));
    for (std::uint32_t first = 0; first < kMaxSmallNodeRows; first += 32) {
      Words bits(0);
      for (std::uint32_t row = min_scalar(capacity, first + 32); row > first; row -= 2) {
        const auto pair = load_vector<Words>(batch.best_codes[row / 2 - 1][lane]);
        bits = bits << 2 | comparer.compare_codes(pair >> 16) >> 31 << 1 |
               comparer.compare_codes(pair) >> 31;
      }
      store_vector(&comparison.left_bits[first / 32][lane], bits);
    }
    store_vector(comparison.max_difference + lane, comparer.max_difference);
    store_vector(comparison.min_difference + lane, comparer.min_difference);
  }
}

/// Partitions `Count` arrays that are `stride` elements apart, and returns the number of left rows.
/// The loops run to `capacity`, which is the same for all nodes.
template <std::size_t Count>
std::uint32_t partition_small_arrays(std::uint32_t* arrays, std::size_t stride,
                                     std::uint32_t row_count, std::uint32_t capacity,
                                     std::uint64_t left_bits) {
  const std::uint64_t row_bits = ~std::uint64_t{0} >> (64 - row_count);
  Words vectors[kMaxSmallNodeRows / kIntLanes][Count];
  // Full-vector stores overwrite the next node's rows, which are restored at the end.
  Words saved_rows[Count];
  for (std::size_t k = 0; k < Count; ++k)
    saved_rows[k] = load_vector<Words>(arrays + k * stride + row_count);
  std::uint32_t* end = arrays;
  const auto store_rows = [&](std::uint64_t bits, auto get_vector) {
    for (std::size_t index = 0; index * kIntLanes < capacity; ++index, bits >>= kIntLanes) {
      const LaneSelector selector(bits & kIntLaneBits);
      for (std::size_t k = 0; k < Count; ++k)
        selector.store_lanes(end + k * stride, get_vector(index, k));
      end += selector.get_count();
    }
  };
  store_rows(left_bits & row_bits, [&](std::size_t index, std::size_t k) {
    return vectors[index][k] = load_vector<Words>(arrays + k * stride + index * kIntLanes);
  });
  const std::uint32_t left_row_count = end - arrays;
  store_rows(~left_bits & row_bits,
             [&](std::size_t index, std::size_t k) { return vectors[index][k]; });
  for (std::size_t k = 0; k < Count; ++k)
    store_vector(arrays + k * stride + row_count, saved_rows[k]);
  return left_row_count;
}

WEALD_KERNEL inline void partition_batch(NodeBatch& batch, std::uint32_t lane_mask) {
  BatchComparison comparison;
  compare_batch_codes(batch, comparison);
  const std::uint32_t capacity = kBatchRowCapacities[batch.capacity_index];
  const NodeRows rows = batch.rows;
  for (; lane_mask != 0; lane_mask &= lane_mask - 1) {
    const int lane = __builtin_ctz(lane_mask);
    const std::uint64_t left_bits =
        std::uint64_t{comparison.left_bits[1][lane]} << 32 | comparison.left_bits[0][lane];
    std::uint32_t left_row_count = 0;
    for (std::uint32_t array = 0; array <= rows.output_count; array += 2) {
      dispatch_count<2>(rows.output_count + 1 - array, [&]<std::uint32_t Count> {
        left_row_count = partition_small_arrays<Count>(
            rows.sample_indices + array * rows.stride + batch.first_row[lane], rows.stride,
            batch.row_count[lane], capacity, left_bits);
      });
    }
    const SplitRule rule{static_cast<Code>(batch.threshold[lane] + batch.missing_right[lane]),
                         batch.missing_right[lane] != 0};
    batch.partitions[lane] = ThresholdComparer::make_partition(
        left_row_count, rule, comparison.max_difference[lane], comparison.min_difference[lane]);
  }
}

}  // namespace
}  // namespace weald
