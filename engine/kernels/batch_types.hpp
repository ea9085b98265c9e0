#pragma once

// The arguments of the kernels that split a batch of small nodes. Each node takes one SIMD lane,
// and all arrays are indexed by lane last. See training_types.hpp for the other terms.
//
// slot:     the position of a candidate feature among those sampled for its node
// payload:  a row's weight and class or target in 16 bits. A sort key is code << 16 | payload, so
//           sorting the keys of a feature also orders the statistics that the scan needs.

#include "kernels/training_types.hpp"

// NOLINTBEGIN(*-avoid-c-arrays): kernels must not share inline code, such as std::array's.
namespace weald {

inline constexpr std::uint32_t kBatchLanes = 8;
inline constexpr std::uint32_t kBatchSlots = 8;
inline constexpr std::uint32_t kMaxSmallNodeRows = 64;
/// The sizes of the sorting networks.
static constexpr std::uint32_t kBatchRowCapacities[] = {4, 8, 12, 16, 20, 24, 32, 40, 48, 64};
inline constexpr std::uint32_t kBatchRowCapacityCount =
    sizeof kBatchRowCapacities / sizeof(std::uint32_t);
inline constexpr std::int32_t kPayloadBits = 16;

template <class T>
using PerLane = T[kBatchLanes];

/// The search code of a lane's row is element [row / 2][lane][row % 2].
using BatchCodes = SearchCode[kMaxSmallNodeRows / 2][kBatchLanes][2];

/// Search codes of one size, by row or by column.
struct BatchSource {
  RowCodes rows;
  /// If not null, the address of each feature's column, and `rows` gives only the size of a code.
  const void* const* columns;
};

/// The statistics of one output, as prepare_batch encodes them.
struct alignas(32) BatchOutput {
  /// By row. Rows past the end of a node have the maximum code and zero weight.
  PerLane<std::uint32_t> payloads[kMaxSmallNodeRows];
  /// The weight of each class, packed into words with NodeBatch::class_field_bits bits per class.
  PerLane<std::uint32_t> class_weights[kMaxSmallNodeRows];
  /// With target sums, the sum of the quantized targets. Otherwise, the sum of compute_class_term()
  /// over the classes.
  PerLane<float> total;
  PerLane<std::uint32_t> class_word_count;  ///< By SIMD vector, not by lane.
};

/// Up to kBatchSlots candidate features for each node.
struct alignas(32) BatchCandidates {
  BatchCodes codes[kBatchSlots];
  // find_batch_ranges sets the next three arrays; see CodeRanges.
  PerLane<std::uint32_t> min_code[kBatchSlots];
  PerLane<std::uint32_t> min_positive_code[kBatchSlots];
  PerLane<std::uint32_t> max_code[kBatchSlots];
  PerLane<std::uint32_t> has_missing[kBatchSlots];  ///< 1 if the node has missing values, else 0.
  PerLane<std::uint32_t> pivot[kBatchSlots];        ///< The threshold, if it is random.
  PerLane<float> gain_multiplier[kBatchSlots];
  const PerLane<std::uint32_t>* features;  ///< By slot.
  std::uint32_t first_slot;                ///< The number of candidates that precede these.
  std::uint32_t slot_count;
};

struct alignas(32) NodeBatch {
  // Set by the caller. Unused lanes have a `row_count` of 0.
  PerLane<std::uint32_t> first_row;
  PerLane<std::uint32_t> row_count;
  PerLane<std::uint32_t> candidate_count;

  // Set by prepare_batch.
  PerLane<std::uint32_t> weights[kMaxSmallNodeRows];  ///< Payloads that hold only the weight.
  /// Rows past the end of a node repeat its last row.
  PerLane<std::uint32_t> sample_indices[kMaxSmallNodeRows];
  PerLane<float> total_weight;
  PerLane<float> target_scale;  ///< The increase of a payload per unit of value * weight.
  /// The largest range of values over the outputs. For labels, the node's maximum class index.
  PerLane<std::uint32_t> value_range;
  PerLane<std::uint32_t> max_value;

  // The best split so far, updated by search_batch. `gain` is -infinity if there is none.
  PerLane<float> penalized_gain;
  PerLane<float> gain;
  PerLane<std::uint32_t> best_slot;
  PerLane<std::uint32_t> missing_right;
  PerLane<std::uint32_t> threshold;  ///< Decremented by 1 if `missing_right` is set.
  BatchCodes best_codes;

  // Set by partition_batch.
  Partition partitions[kBatchLanes];
  std::int32_t class_field_bits;  ///< Set by prepare_batch.

  // Set by the caller.
  NodeRows rows;  ///< `first_row` is an offset into these rows.
  BatchOutput* outputs;
  std::uint32_t active_lane_count;
  std::uint32_t capacity_index;  ///< Index into kBatchRowCapacities.
  std::int32_t weight_bits;
  std::uint32_t min_child_row_count;  ///< The minimum row count of a child.
  float min_weight;                   ///< The minimum weight of a child.
  GainFunction gain_function;
  bool has_target_sums;  ///< If false, the values are labels.
  bool is_shift_invariant;
  bool has_random_thresholds;
};

}  // namespace weald
// NOLINTEND(*-avoid-c-arrays)
