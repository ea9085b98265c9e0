#pragma once

// Searches arrays for bit patterns, at memory bandwidth.

#include "kernels/simd.hpp"

namespace weald {
namespace {

WEALD_KERNEL inline bool has_magnitude(const void* words, std::size_t count, Code magnitude) {
  const auto* const bytes = static_cast<const char*>(words);
  Codes match_counts(0);
  std::size_t i = 0;
  for (; i + kCodeLanes <= count; i += kCodeLanes) {
    const Codes word_vector = load_codes(bytes + i * sizeof(Code));
    match_counts =
        increment_masked(match_counts, (word_vector & Codes(kCodeSentinel)) == Codes(magnitude));
  }
  for (; i < count; ++i) {
    Code word = 0;
    __builtin_memcpy(&word, bytes + i * sizeof word, sizeof word);
    if ((word & kCodeSentinel) == magnitude) return true;
  }
  return reduce_max(match_counts) > 0;
}

WEALD_KERNEL inline std::uint32_t list_set_bits(const std::uint64_t* bits, std::uint32_t row_count,
                                                std::uint32_t* indices) {
  static constexpr Code kLaneBits[] = {1,   2,   4,    8,    16,   32,   64,    128,
                                       256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
  std::uint32_t count = 0;
  for (std::uint32_t i = 0; i < row_count; i += kCodeLanes) {
    const Codes lane_bits =
        Codes(static_cast<Code>(bits[i / 64] >> i % 64)) & load_codes(kLaneBits);
    const CodeMask selected =
        (lane_bits > Codes(0)) & (Codes(static_cast<Code>(row_count - i)) > get_lane_indices());
    count +=
        compress_store(indices + count, get_lane_indices() + Codes(static_cast<Code>(i)), selected);
  }
  return count;
}

}  // namespace
}  // namespace weald
