#pragma once

// Traverses the top of a tree for all rows of a block, one split at a time and without gathers.

#include "kernels/training_simd.hpp"

namespace weald {
namespace {

using SignedBytes = xsimd::batch<std::int8_t, TrainingArch>;

/// Narrows four vectors of 32-bit masks to one vector of 8-bit masks. Apply restore_row_order() to
/// whatever is computed from the result.
inline SignedBytes pack_masks(Ints a, Ints b, Ints c, Ints d) {
#if defined(__AVX2__)
  return _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
#elif defined(__aarch64__)
  const auto narrow = [](Ints low, Ints high) {
    return vreinterpretq_s8_s16(
        vuzp1q_s16(vreinterpretq_s16_s32(low), vreinterpretq_s16_s32(high)));
  };
  return vuzp1q_s8(narrow(a, b), narrow(c, d));
#else
  return _mm_packs_epi16(_mm_packs_epi32(a, b), _mm_packs_epi32(c, d));
#endif
}

inline SignedBytes restore_row_order(SignedBytes bytes) {
#if defined(__AVX2__)
  // AVX2 packs within 128-bit blocks.
  return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
#else
  return bytes;
#endif
}

template <bool HasKeyMasks>
void apply_hot_splits(const std::uint32_t* keys, std::size_t slot_count, const HotSplit* splits,
                      std::size_t split_count, std::uint8_t* node_ids) {
  constexpr std::size_t kVectorCount = kTraversalBlockRows / SignedBytes::size;
  // Flipping the sign bit lets a signed comparison, which every instruction set has, order the
  // unsigned keys.
  const Words sign_bit(1U << 31);
  SignedBytes ids[kVectorCount];
  for (SignedBytes& id : ids) id = SignedBytes(0);
  for (const HotSplit* split = splits; split < splits + split_count; ++split) {
    const std::uint32_t* const slot_keys = keys + std::size_t{split->slot} * kStripRows;
    const auto compare_keys = [&](std::size_t key_vector_index) {
      const std::size_t row = key_vector_index * kIntLanes;
      auto key =
          load_vector<Words>(slot_keys + (row - row % kStripRows) * slot_count + row % kStripRows);
      if constexpr (HasKeyMasks) key &= Words(split->mask);
      return cast_bits<Ints>(cast_bits<Ints>(key ^ sign_bit) >
                             cast_bits<Ints>(Words(split->threshold) ^ sign_bit));
    };
    const auto split_id = cast_bits<SignedBytes>(Words(split->repeated_id));
    const auto left_id = cast_bits<SignedBytes>(Words(split->repeated_left_id));
    for (std::size_t i = 0; i < kVectorCount; ++i) {
      const SignedBytes goes_right = pack_masks(compare_keys(4 * i), compare_keys(4 * i + 1),
                                                compare_keys(4 * i + 2), compare_keys(4 * i + 3));
      ids[i] = xsimd::select(ids[i] == split_id, left_id - goes_right, ids[i]);
    }
  }
  for (std::size_t i = 0; i < kVectorCount; ++i)
    store_vector(node_ids + i * SignedBytes::size, restore_row_order(ids[i]));
}

WEALD_KERNEL inline void traverse_hot_splits(const std::uint32_t* keys, std::size_t slot_count,
                                             bool has_key_masks, const HotSplit* splits,
                                             std::size_t split_count, std::uint8_t* node_ids) {
  dispatch_bool(has_key_masks, [&]<bool HasKeyMasks> {
    apply_hot_splits<HasKeyMasks>(keys, slot_count, splits, split_count, node_ids);
  });
}

}  // namespace
}  // namespace weald
