#pragma once

// Selects and partitions the rows of one node by their search codes.

#include "kernels/increments.hpp"
#include "kernels/training_simd.hpp"

namespace weald {
namespace {

inline constexpr std::uint32_t kIntLaneBits = (1U << kIntLanes) - 1;

/// Returns every `Stride`-th search code from `codes` in the low halves of the lanes, in the order
/// that StridedOrder undoes.
template <std::uint32_t Stride>
Floats load_strided_codes(const SearchCode* codes) {
  if constexpr (Stride == 2) {
    return load_vector<Floats>(codes);
  } else {
    return shuffle_lanes<DeinterleaveOrder<0>>(
        load_strided_codes<Stride / 2>(codes),
        load_strided_codes<Stride / 2>(codes + Stride / 2 * kIntLanes));
  }
}

template <std::uint32_t Stride>
struct StridedOrder {
  static constexpr int get_source(std::size_t row) {
    constexpr std::size_t kRowsPerBlock = 8 / Stride;
    constexpr std::size_t kBlockCount = kIntLanes / 4;
    const std::size_t block = row / kRowsPerBlock;
    return block % kBlockCount * 4 + block / kBlockCount * kRowsPerBlock + row % kRowsPerBlock;
  }
};

/// Calls visit(i, codes, mask) for each vector of rows; see for_each_row_vector. The high halves of
/// `codes` are arbitrary.
template <class Visitor>
void for_each_lane_vector(CodeMatrix matrix, std::uint32_t lane, Visitor visit) {
  dispatch_width(matrix.width, [&]<std::uint32_t Width> {
    for_each_row_vector(matrix.row_count, [&](std::size_t i, Words mask) {
      const Floats codes = load_strided_codes<Width>(matrix.codes + i * Width + lane);
      visit(i, cast_bits<Words>(shuffle_lanes<StridedOrder<Width>>(codes, codes)), mask);
    });
  });
}

WEALD_KERNEL inline std::uint32_t select_code_range(CodeMatrix matrix, std::uint32_t lane,
                                                    Code min_code, Code max_code,
                                                    std::uint32_t* rows) {
  const Words code_count(max_code - min_code + 1);
  std::uint32_t* end = rows;
  for_each_lane_vector(matrix, lane, [&](std::size_t i, Words codes, Words mask) {
    const Words is_selected =
        mask_greater(code_count, (codes - Words(min_code)) & Words(kMaxSearchCode)) & mask;
    // Skip vectors with no selected row, which are common because most code ranges are narrow.
    const std::uint32_t bits = get_sign_bits(is_selected);
    if (bits == 0) return;
    const LaneSelector selector(bits);
    selector.store_lanes(end, get_word_indices() + Words(i));
    end += selector.get_count();
  });
  return end - rows;
}

/// Applies a SplitRule in each lane, and tracks the nearest codes on both sides of its threshold.
/// If missing values go right, all codes are decremented, which wraps kMissingCode to the maximum.
class ThresholdComparer {
 public:
  /// `decrement` is 1 if missing values go right, else 0. The caller subtracts it from `threshold`.
  ThresholdComparer(Words threshold, Words decrement)
      : decrement_(decrement), first_right_code_(threshold + Words(1)) {}

  /// Returns a vector whose lanes have their highest bit set if the row goes left. Also updates
  /// `max_difference` and `min_difference`.
  Words compare_codes(Words codes) {
    // As unsigned integers, the differences of all left rows exceed those of all right rows.
    const Words difference = ((codes - decrement_) & Words(kMaxSearchCode)) - first_right_code_;
    max_difference = xsimd::max(max_difference, difference);
    min_difference = xsimd::min(min_difference, difference);
    return difference;
  }

  static Partition make_partition(std::uint32_t left_row_count, SplitRule rule,
                                  std::uint32_t max_difference, std::uint32_t min_difference) {
    const auto min_right_code = static_cast<Code>(rule.threshold + 1 + min_difference);
    return {left_row_count, static_cast<Code>(rule.threshold + 1 + max_difference),
            min_right_code > kMaxSearchCode ? kCodeSentinel : min_right_code};
  }

  Words max_difference = Words(0);
  Words min_difference = Words(~0U);

 private:
  Words decrement_;
  Words first_right_code_;
};

/// Writes one byte of `left_bits` for each vector of rows.
WEALD_KERNEL inline Partition apply_split_rule(CodeMatrix matrix, std::uint32_t lane,
                                               SplitRule rule, std::uint8_t* left_bits) {
  const auto decrement = static_cast<std::uint32_t>(rule.missing_right);
  ThresholdComparer comparer(Words(rule.threshold - decrement), Words(decrement));
  const Words first_code(matrix.codes[lane]);
  Words left_counts(0);
  for_each_lane_vector(matrix, lane, [&](std::size_t i, Words codes, Words mask) {
    const Words goes_left = comparer.compare_codes((codes & mask) | (first_code & ~mask)) & mask;
    left_counts += goes_left >> 31;
    left_bits[i / kIntLanes] = get_sign_bits(goes_left);
  });
  return ThresholdComparer::make_partition(reduce_vector(left_counts, kSum), rule,
                                           reduce_vector(comparer.max_difference, kMaximum),
                                           reduce_vector(comparer.min_difference, kMinimum));
}

/// Partitions `Count` arrays that are `stride` elements apart in one pass.
template <std::size_t Count>
void partition_arrays(std::uint32_t* arrays, std::size_t stride, std::size_t row_count,
                      const std::uint8_t* left_bits, std::uint32_t* scratch) {
  const std::size_t scratch_stride = row_count + kIntLanes;
  // Full-vector stores overwrite the next node's rows, which are restored at the end.
  Words saved_rows[Count];
  for (std::size_t k = 0; k < Count; ++k)
    saved_rows[k] = load_vector<Words>(arrays + k * stride + row_count);
  std::uint32_t* left_end = arrays;
  std::uint32_t* right_end = scratch;
  for (const std::uint32_t* source = arrays; source < arrays + row_count; source += kIntLanes) {
    const std::uint32_t bits = *left_bits++;
    const LaneSelector left(bits);
    const LaneSelector right(bits ^ kIntLaneBits);
    for (std::size_t k = 0; k < Count; ++k) {
      const auto vector = load_vector<Words>(source + k * stride);
      left.store_lanes(left_end + k * stride, vector);
      right.store_lanes(right_end + k * scratch_stride, vector);
    }
    left_end += left.get_count();
    right_end += kIntLanes - left.get_count();
  }
  for (; left_end < arrays + row_count; left_end += kIntLanes, scratch += kIntLanes) {
    for (std::size_t k = 0; k < Count; ++k)
      store_vector(left_end + k * stride, load_vector<Words>(scratch + k * scratch_stride));
  }
  for (std::size_t k = 0; k < Count; ++k)
    store_vector(arrays + k * stride + row_count, saved_rows[k]);
}

WEALD_KERNEL inline void partition_rows(const NodeRows& rows, const std::uint8_t* left_bits,
                                        std::uint32_t* scratch) {
  for (std::uint32_t array = 0; array <= rows.output_count; array += 2) {
    dispatch_count<2>(rows.output_count + 1 - array, [&]<std::uint32_t Count> {
      partition_arrays<Count>(rows.sample_indices + array * rows.stride, rows.stride,
                              rows.row_count, left_bits, scratch);
    });
  }
}

}  // namespace
}  // namespace weald
