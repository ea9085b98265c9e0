#pragma once

// The inner loop of a single-precision matrix product. Lanes are columns, so no sum crosses lanes.

#include "kernels/simd.hpp"

namespace weald {
namespace {

WEALD_KERNEL inline void multiply_panel(const float* rows, std::size_t row_stride,
                                        const float* panel, std::size_t depth, float* products) {
  using NativeFloats = xsimd::batch<float, Arch>;
  constexpr std::size_t kLaneCount = NativeFloats::size;
  static_assert(kPanelColumns % (2 * kLaneCount) == 0);
  for (std::size_t column = 0; column < kPanelColumns; column += 2 * kLaneCount) {
    NativeFloats sums[kProductRows][2];
    for (auto& row_sums : sums) row_sums[0] = row_sums[1] = NativeFloats(0.0F);
    for (std::size_t index = 0; index < depth; ++index) {
      const float* const panel_row = panel + index * kPanelColumns + column;
      const auto low = NativeFloats::load_unaligned(panel_row);
      const auto high = NativeFloats::load_unaligned(panel_row + kLaneCount);
      for (std::size_t row = 0; row < kProductRows; ++row) {
        const NativeFloats factor(rows[row * row_stride + index]);
        sums[row][0] += factor * low;
        sums[row][1] += factor * high;
      }
    }
    for (std::size_t row = 0; row < kProductRows; ++row) {
      sums[row][0].store_unaligned(products + row * kPanelColumns + column);
      sums[row][1].store_unaligned(products + row * kPanelColumns + column + kLaneCount);
    }
  }
}

}  // namespace
}  // namespace weald
