#pragma once

// Converts the statistics of a node's rows to single-precision histogram increments.

#include "kernels/training_simd.hpp"

namespace weald {
namespace {

/// Calls visit(i, mask) for the vector at each row index i. `mask` selects the rows below
/// `row_count`.
template <class Visitor>
void for_each_row_vector(std::uint32_t row_count, Visitor visit) {
  std::size_t i = 0;
  for (; i + kIntLanes < row_count; i += kIntLanes) visit(i, Words(~0U));
  visit(i, mask_first_lanes(row_count - i));
}

inline void store_increments(std::uint64_t* destination, Words low, Words high) {
  store_vector(destination, shuffle_lanes<UnpackOrder<1, kIntLanes, 0>>(low, high));
  store_vector(destination + Longs::size, shuffle_lanes<UnpackOrder<1, kIntLanes, 1>>(low, high));
}

inline std::uint64_t sum_lanes(Words words) {
  const auto pairs = cast_bits<Longs>(words);
  return reduce_vector((pairs >> 32) + (pairs & Longs(0xffffffff)), kSum);
}

WEALD_KERNEL inline ValueRange find_value_range(const std::uint32_t* statistics,
                                                std::uint32_t row_count, std::int32_t weight_bits) {
  // Weights have at most 12 bits, so their 32-bit sums do not overflow within a block.
  constexpr std::uint32_t kBlockRows = 1 << 20;
  const Words weight_mask((1U << weight_bits) - 1);
  Words min_statistics(~0U);
  Words max_statistics(0);
  std::uint64_t weight = 0;
  for (std::uint32_t first = 0; first < row_count; first += kBlockRows) {
    Words weights(0);
    for_each_row_vector(min_scalar(kBlockRows, row_count - first), [&](std::size_t i, Words mask) {
      const Words vector = load_vector<Words>(statistics + first + i) & mask;
      min_statistics = xsimd::min(min_statistics, vector | ~mask);
      max_statistics = xsimd::max(max_statistics, vector);
      weights += vector & weight_mask;
    });
    weight += sum_lanes(weights);
  }
  return {reduce_vector(min_statistics, kMinimum) >> weight_bits,
          reduce_vector(max_statistics, kMaximum) >> weight_bits, weight};
}

WEALD_KERNEL inline void encode_target_sums(const NodeRows& rows, const IncrementEncoding& encoding,
                                            const RowIncrements& increments,
                                            std::uint64_t* totals) {
  const int weight_bits = encoding.weight_bits;
  const int shift = encoding.shift;
  const Words weight_mask((1U << weight_bits) - 1);
  const auto make_sum_getter = [&](std::size_t output) {
    return [=, statistics = rows.sample_indices + (output + 1) * rows.stride,
            offset = Words(encoding.offsets[output])](std::size_t i) {
      const Words vector = load_vector<Words>(statistics + i);
      return (((vector >> weight_bits) + offset) >> shift) * (vector & weight_mask);
    };
  };
  const auto encode_plane = [&](std::size_t plane, auto get_low, auto get_high) {
    std::uint64_t* const destination = increments.values + plane * increments.stride;
    Words low_total(0);
    Words high_total(0);
    for_each_row_vector(rows.row_count, [&](std::size_t i, Words mask) {
      const Words low = get_low(i) & mask;
      const Words high = get_high(i) & mask;
      low_total += low;
      high_total += high;
      store_increments(destination + i, low, high);
    });
    totals[plane] =
        std::uint64_t{reduce_vector(high_total, kSum)} << 32 | reduce_vector(low_total, kSum);
  };
  const auto get_count_weight = [=, statistics = rows.sample_indices + rows.stride,
                                 count_unit = Words(encoding.count_unit)](std::size_t i) {
    return (load_vector<Words>(statistics + i) & weight_mask) + count_unit;
  };
  encode_plane(0, get_count_weight, make_sum_getter(0));
  // The last plane of an even output count repeats the last output, which the scan ignores.
  for (std::uint32_t output = 1; output < rows.output_count; output += 2) {
    encode_plane((output + 1) / 2, make_sum_getter(output),
                 make_sum_getter(min_scalar(output + 1, rows.output_count - 1)));
  }
}

WEALD_KERNEL inline std::uint32_t encode_sorted_labels(const NodeRows& rows,
                                                       const IncrementEncoding& encoding,
                                                       const RowIncrements& increments,
                                                       std::uint64_t* totals) {
  const std::uint32_t* const statistics = rows.sample_indices + rows.stride;
  const std::uint32_t row_count = rows.row_count;
  const Words weight_mask((1U << encoding.weight_bits) - 1);
  const Words count_unit(encoding.count_unit);
  std::uint64_t* const values = increments.values;
  std::uint32_t* const planes = increments.planes;
  std::uint32_t channel = 0;
  for (std::uint32_t row = 0; row < row_count; ++channel) {
    const Words label_bits = Words(statistics[row]) | weight_mask;
    const Words high_mask(0 - channel % 2);
    Words total(0);
    // Stores past the end of a class are overwritten by the next class.
    for (std::uint32_t run_length = kIntLanes; run_length == kIntLanes; row += run_length) {
      const Words vector = load_vector<Words>(statistics + row);
      const Words is_in_class = cast_bits<Words>((vector | weight_mask) == label_bits) &
                                mask_first_lanes(row_count - row);
      const Words count_weights = ((vector & weight_mask) + count_unit) & is_in_class;
      total += count_weights;
      store_increments(values + row, count_weights & ~high_mask, count_weights & high_mask);
      store_vector(planes + row, Words(channel / 2));
      const std::uint32_t other_rows = ~get_sign_bits(is_in_class);
      if (other_rows != ~0U << kIntLanes) [[unlikely]] {
        run_length = __builtin_ctz(other_rows);
      }
    }
    const std::uint64_t sum = reduce_vector(total, kSum);
    totals[channel / 2] = channel % 2 == 0 ? sum : totals[channel / 2] | sum << 32;
  }
  return channel;
}

}  // namespace
}  // namespace weald
