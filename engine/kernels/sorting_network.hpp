#pragma once

// Sorts each SIMD lane of an array of vectors independently, with no branches.

#include "kernels/training_simd.hpp"

namespace weald {
namespace {

/// Batcher's odd-even mergesort, without the comparators beyond `Size`.
template <std::uint32_t Size>
struct SortingNetwork {
  /// Each merge directly follows the sorts of its halves, which keeps most keys in registers.
  constexpr SortingNetwork() {
    for (std::uint32_t end = 2; end < 4 * Size; end += 2) {
      for (std::uint32_t size = 2; end % size == 0; size *= 2) add_merge(end - size, size);
    }
  }

  /// Merges the two sorted halves of the `size` elements from `first`.
  constexpr void add_merge(std::uint32_t first, std::uint32_t size) {
    if (first + size / 2 >= Size) return;
    for (std::uint32_t distance = size / 2; distance > 0; distance /= 2) {
      const std::uint32_t start = distance % (size / 2);
      for (std::uint32_t i = start; i + distance < size && first + i + distance < Size; ++i) {
        if ((i - start) / distance % 2 != 0) continue;
        lower[comparator_count] = first + i;
        upper[comparator_count++] = first + i + distance;
      }
    }
  }

  static constexpr std::uint32_t kMaxComparators = 9 * Size;
  std::uint8_t lower[kMaxComparators]{};
  std::uint8_t upper[kMaxComparators]{};
  std::uint32_t comparator_count = 0;
};

template <std::uint32_t Size>
void sort_lanes(Words (&keys)[Size]) {
  static constexpr SortingNetwork<Size> kNetwork;
#pragma GCC unroll 1024
  for (std::uint32_t i = 0; i < kNetwork.comparator_count; ++i) {
    const Words a = keys[kNetwork.lower[i]];
    const Words b = keys[kNetwork.upper[i]];
    keys[kNetwork.lower[i]] = xsimd::min(a, b);
    keys[kNetwork.upper[i]] = xsimd::max(a, b);
  }
}

}  // namespace
}  // namespace weald
