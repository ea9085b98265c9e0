#pragma once

// Stable LSD radix sort of (key, index) pairs, with a rank sort for small inputs.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "kernels/kernels.hpp"

namespace weald {

template <class Key>
struct KeyIndexPair {
  Key key;
  std::uint32_t index;
};

/// Up to kMaxRankSortSize items, comparing all pairs is faster than radix passes. Only 32-bit keys
/// are compared with SIMD.
template <class Key>
inline constexpr std::uint32_t kMaxRankSortSize = sizeof(Key) == 4 ? kMaxRankedRows : 48;

/// Stable, branchless sort: an item's output index is the number of smaller keys plus the number of
/// earlier equal keys.
template <class Key>
KeyIndexPair<Key>* rank_sort(const Kernels& kernels, const KeyIndexPair<Key>* items,
                             KeyIndexPair<Key>* sorted_items, std::uint32_t count) {
  std::array<std::uint32_t, kMaxRankSortSize<Key> + kPadding> ranks;
  if constexpr (sizeof(Key) == sizeof(Code)) {
    std::array<Code, kMaxRankSortSize<Key> + kPadding> codes;
    for (std::uint32_t i = 0; i < count; ++i) codes[i] = static_cast<Code>(items[i].key ^ 1U << 31);
    std::fill_n(&codes[count], kPadding, 0);
    kernels.compute_ranks(codes.data(), count, ranks.data());
  } else {
    for (std::uint32_t i = 0; i < count; ++i) {
      ranks[i] =
          std::count_if(items, items + count, [&](auto other) { return other.key < items[i].key; });
    }
  }
  std::array<std::uint8_t, kMaxRankSortSize<Key>> tie_counts{};
  for (std::uint32_t i = 0; i < count; ++i)
    sorted_items[ranks[i] + tie_counts[ranks[i]]++] = items[i];
  return sorted_items;
}

/// Sorts stably by key, reading only the bits from the lowest to the highest set bit of
/// `varying_bits`. Returns `items` or `scratch`, whichever holds the result.
template <class Key>
KeyIndexPair<Key>* radix_sort(const Kernels& kernels, KeyIndexPair<Key>* items,
                              KeyIndexPair<Key>* scratch, std::uint32_t count, Key varying_bits) {
  // With more than 2^kMaxDigitBits buckets, the write locations no longer fit in the L1 cache.
  constexpr int kMaxDigitBits = 11;
  constexpr int kMinDigitBits = 4;
  if (varying_bits == 0) return items;
  if (count <= kMaxRankSortSize<Key>) return rank_sort(kernels, items, scratch, count);
  const int first_bit = std::countr_zero(varying_bits);
  const int bit_count = static_cast<int>(std::bit_width(varying_bits)) - first_bit;
  const int digit_bit_limit =
      std::clamp(static_cast<int>(std::bit_width(count)), kMinDigitBits, kMaxDigitBits);
  const int pass_count = (bit_count + digit_bit_limit - 1) / digit_bit_limit;
  const int digit_bit_count = (bit_count + pass_count - 1) / pass_count;
  const std::uint32_t bucket_count = 1U << digit_bit_count;

  std::array<std::uint32_t, 1U << kMaxDigitBits>
      offsets;  // NOLINT(*-member-init): cleared as used.
  for (int shift = first_bit; shift < first_bit + bit_count; shift += digit_bit_count) {
    const auto get_digit = [=](const KeyIndexPair<Key>& item) {
      return (item.key >> shift) & (bucket_count - 1);
    };
    std::fill_n(offsets.begin(), bucket_count, 0);
    for (std::uint32_t i = 0; i < count; ++i) ++offsets[get_digit(items[i])];
    std::uint32_t next_offset = 0;
    for (std::uint32_t bucket = 0; bucket < bucket_count; ++bucket) {
      next_offset += std::exchange(offsets[bucket], next_offset);
    }
    for (std::uint32_t i = 0; i < count; ++i) scratch[offsets[get_digit(items[i])]++] = items[i];
    std::swap(items, scratch);
  }
  return items;
}

}  // namespace weald
