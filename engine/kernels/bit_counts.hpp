#pragma once

// Counts how many bitmaps have each bit set, with bit-sliced carry-save adders.

#include "kernels/training_simd.hpp"

namespace weald {
namespace {

/// Sets `sum` to the low bit of `sum` + `a` + `b`, and returns the carry.
inline Words add_carry_save(Words& sum, Words a, Words b) {
  const Words partial_sum = a ^ b;
  const Words carry = (a & b) | (partial_sum & sum);
  sum = sum ^ partial_sum;
  return carry;
}

/// Transposes the 8 x 8 bit matrix in each byte lane of `planes`.
inline void transpose_bit_planes(Words (&planes)[8]) {
  const auto swap_bits = [&]<int Distance>(std::uint32_t mask) {
    for (int low = 0; low < 8; ++low) {
      if ((low & Distance) != 0) continue;
      const Words difference = ((planes[low] >> Distance) ^ planes[low + Distance]) & Words(mask);
      planes[low + Distance] = planes[low + Distance] ^ difference;
      planes[low] = planes[low] ^ (difference << Distance);
    }
  };
  swap_bits.operator()<4>(0x0f0f0f0f);
  swap_bits.operator()<2>(0x33333333);
  swap_bits.operator()<1>(0x55555555);
}

WEALD_KERNEL inline void count_set_bits(const std::uint16_t* bitmaps, const std::size_t* offsets,
                                        std::size_t bitmap_count, std::uint16_t* counts) {
  constexpr std::size_t kMaxByteCount = 255 / kBitmapsPerStep * kBitmapsPerStep;
  for (std::size_t word = 0; word < kBitmapWords; word += Shorts::size) {
    for (std::size_t index = 0; index < bitmap_count;) {
      Words planes[8];  // Plane i has bit i of each count.
      for (Words& plane : planes) plane = Words(0);
      const auto add_four_bitmaps = [&](const std::size_t* four_offsets) {
        const auto load_bitmap = [&](int i) {
          return load_vector<Words>(bitmaps + word + four_offsets[i]);
        };
        const Words twos = add_carry_save(planes[0], load_bitmap(0), load_bitmap(1));
        return add_carry_save(planes[1], twos,
                              add_carry_save(planes[0], load_bitmap(2), load_bitmap(3)));
      };
      const std::size_t end = min_scalar(index + kMaxByteCount, bitmap_count);
      for (; index < end; index += kBitmapsPerStep) {
        const Words fours = add_four_bitmaps(offsets + index);
        Words carry = add_carry_save(planes[2], fours, add_four_bitmaps(offsets + index + 4));
        for (int bit = 3; bit < 8; ++bit) carry = add_carry_save(planes[bit], carry, Words(0));
      }
      transpose_bit_planes(planes);
      for (std::size_t bit = 0; bit < 16; ++bit) {
        std::uint16_t* const destination = counts + bit * kBitmapWords + word;
        const Words bytes = bit < 8 ? planes[bit] : planes[bit - 8] >> 8;
        store_vector(destination, load_vector<Shorts>(destination) +
                                      cast_bits<Shorts>(bytes & Words(0x00ff00ff)));
      }
    }
  }
}

WEALD_KERNEL inline std::uint16_t find_max_count(const std::uint16_t* counts) {
  Shorts maxima(0);
  for (std::size_t index = 0; index < kBitmapBits; index += Shorts::size)
    maxima = xsimd::max(maxima, load_vector<Shorts>(counts + index));
#if defined(__AVX2__)
  const __m128i half =
      _mm_max_epu16(_mm256_castsi256_si128(maxima), _mm256_extracti128_si256(maxima, 1));
  return static_cast<std::uint16_t>(~_mm_cvtsi128_si32(_mm_minpos_epu16(~half)));
#else
  std::uint16_t lanes[Shorts::size];
  store_vector(lanes, maxima);
  std::uint16_t max_count = 0;
  for (const std::uint16_t count : lanes) max_count = count > max_count ? count : max_count;
  return max_count;
#endif
}

WEALD_KERNEL inline std::size_t list_large_counts(const std::uint16_t* counts,
                                                  std::uint16_t min_count, std::uint8_t* indices) {
  if (find_max_count(counts) < min_count) return 0;
  std::size_t index_count = 0;
#if defined(__AVX2__)
  for (std::size_t first = 0; first < kBitmapBits; first += 2 * Shorts::size) {
    const auto compare_counts = [&](std::size_t offset) -> std::uint64_t {
      const auto values = load_vector<Shorts>(counts + first + offset);
      return static_cast<std::uint32_t>(
          _mm256_movemask_epi8(values == xsimd::max(values, Shorts(min_count))));
    };
    // The mask has two bits for each count.
    std::uint64_t bits = compare_counts(0) | compare_counts(Shorts::size) << 32;
    for (bits &= 0x5555555555555555; bits != 0; bits &= bits - 1)
      indices[index_count++] = static_cast<std::uint8_t>(first + __builtin_ctzll(bits) / 2);
  }
#else
  for (std::size_t index = 0; index < kBitmapBits; ++index) {
    indices[index_count] = static_cast<std::uint8_t>(index);
    index_count += static_cast<std::size_t>(counts[index] >= min_count);
  }
#endif
  return index_count;
}

}  // namespace
}  // namespace weald
