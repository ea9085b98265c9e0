#pragma once

// Sorts the rows of several short columns at once, with one column in each SIMD lane.

#include "kernels/bitonic_sort.hpp"

namespace weald {
namespace {

inline Words count_lane_leading_zeros(Words words) {
  Words counts(0);
  for (int shift = 16; shift > 0; shift /= 2) {
    const auto has_zeros = cast_bits<Words>((words >> (32 - shift)) == Words(0));
    words = blend_lanes(has_zeros, words << shift, words);
    counts += has_zeros & Words(shift);
  }
  return counts;
}

WEALD_KERNEL inline void sort_short_columns(const std::uint32_t* keys, std::uint32_t row_count,
                                            std::uint32_t* sorted_rows) {
  constexpr std::uint32_t kRowMask = kMaxShortColumnRows - 1;
  alignas(64) std::uint32_t words[kMaxShortColumnRows * kIntLanes];
  std::size_t padded_count = kSortBlockVectors;
  while (padded_count < row_count) padded_count *= 2;
  for (std::size_t lane = 0; lane < kShortColumnLanes; lane += kIntLanes) {
    const auto load_row = [=](std::size_t row) {
      return load_vector<Words>(keys + row * kShortColumnLanes + lane);
    };
    Words min_key = load_row(0);
    Words max_key = min_key;
    for (std::size_t row = 1; row < row_count; ++row) {
      min_key = xsimd::min(min_key, load_row(row));
      max_key = xsimd::max(max_key, load_row(row));
    }
    // Each word packs the leading bits of key - min_key, followed by the row index.
    const Words shift = count_lane_leading_zeros(max_key - min_key);
    for (std::size_t row = 0; row < row_count; ++row) {
      const Words offset = shift_lanes<true>(load_row(row) - min_key, shift);
      store_vector(words + row * kIntLanes, (offset & Words(~kRowMask)) | Words(row));
    }
    for (std::size_t row = row_count; row < padded_count; ++row)
      store_vector(words + row * kIntLanes, Words(~0U));
    sort_each_lane(words, std::size_t{row_count} * kIntLanes);
    for (std::size_t i = 0; i < row_count; ++i) {
      store_vector(sorted_rows + i * kShortColumnLanes + lane,
                   load_vector<Words>(words + i * kIntLanes) & Words(kRowMask));
    }
  }
}

}  // namespace
}  // namespace weald
