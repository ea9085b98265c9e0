#pragma once

// The SIMD types for this instruction set, and the operations that xsimd 8 lacks.

#include <cstdint>

// GCC 12 warns about the placeholder arguments inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop

#include "kernels/kernels.hpp"

// Inlines everything a kernel calls, so that no library code is left for the linker to merge.
#define WEALD_KERNEL __attribute__((flatten))

namespace weald {
namespace {

#if defined(__AVX512BW__)
using Arch = xsimd::avx512bw;
#elif defined(__AVX2__)
using Arch = xsimd::avx2;
#elif defined(__aarch64__)
using Arch = xsimd::neon64;
#else
using Arch = xsimd::sse2;
#endif

using Codes = xsimd::batch<Code, Arch>;
using CodeMask = xsimd::batch_bool<Code, Arch>;
inline constexpr std::uint32_t kCodeLanes = Codes::size;
static_assert(kCodeLanes <= kPadding);

template <class T>
constexpr T min_scalar(T a, T b) {
  return b < a ? b : a;
}

inline Codes load_codes(const void* source) {
  return Codes::load_unaligned(static_cast<const Code*>(source));
}

inline void store_codes(void* destination, Codes codes) {
  codes.store_unaligned(static_cast<Code*>(destination));
}

/// Returns {0, 1, 2, ...}.
inline Codes get_lane_indices() {
  static constexpr Code kIndices[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load_codes(kIndices);
}

/// Horizontal reduction. `combine` takes two vectors.
template <class Combine>
Code reduce_lanes(Codes codes, Combine combine) {
#if defined(__AVX512BW__)
  codes = combine(codes, Codes(_mm512_shuffle_i32x4(codes, codes, 0b01'00'11'10)));
  codes = combine(codes, Codes(_mm512_shuffle_i32x4(codes, codes, 0b10'11'00'01)));
  codes = combine(codes, Codes(_mm512_shuffle_epi32(codes, _MM_PERM_BADC)));
  codes = combine(codes, Codes(_mm512_shuffle_epi32(codes, _MM_PERM_CDAB)));
  return _mm512_cvtsi512_si32(codes);
#elif defined(__AVX2__)
  codes = combine(codes, Codes(_mm256_permute2x128_si256(codes, codes, 1)));
  codes = combine(codes, Codes(_mm256_shuffle_epi32(codes, 0b01'00'11'10)));
  codes = combine(codes, Codes(_mm256_shuffle_epi32(codes, 0b10'11'00'01)));
  return _mm256_cvtsi256_si32(codes);
#else
  Codes result = codes;
  for (std::uint32_t lane = 1; lane < kCodeLanes; ++lane)
    result = combine(result, Codes(codes.get(lane)));
  return result.get(0);
#endif
}

inline Code reduce_max(Codes codes) {
  return reduce_lanes(codes, [](Codes a, Codes b) { return xsimd::max(a, b); });
}

/// Increments the lanes of `counts` in which `mask` is set.
inline Codes increment_masked(Codes counts, CodeMask mask) {
#if defined(__AVX512BW__)
  return _mm512_mask_add_epi32(counts, mask, counts, Codes(1));
#else
  return counts - __builtin_bit_cast(Codes, mask);
#endif
}

#if defined(__AVX2__)
/// For each 8-bit mask, the indices of its set bits.
struct CompressPermutations {
  std::uint8_t lanes[256][8]{};

  constexpr CompressPermutations() {
    for (unsigned mask = 0; mask < 256; ++mask) {
      unsigned count = 0;
      for (std::uint8_t lane = 0; lane < 8; ++lane) {
        if ((mask >> lane & 1) != 0) lanes[mask][count++] = lane;
      }
    }
  }
};

/// Moves the 32-bit lanes whose bit is set in `bits` to the front.
inline __m256i compress_by_table(__m256i values, std::uint32_t bits) {
  static constexpr CompressPermutations kPermutations;
  return _mm256_permutevar8x32_epi32(
      values, _mm256_cvtepu8_epi32(_mm_loadu_si64(kPermutations.lanes[bits])));
}
#endif

/// Stores the lanes selected by `mask` contiguously, and returns their count. It may overwrite a
/// full vector at `destination`.
inline std::uint32_t compress_store(std::uint32_t* destination, Codes values, CodeMask mask) {
#if defined(__AVX512BW__)
  store_codes(destination, _mm512_mask_compress_epi32(values, mask, values));
  return __builtin_popcount(static_cast<__mmask16>(mask));
#elif defined(__AVX2__)
  const int bits = _mm256_movemask_ps(_mm256_castsi256_ps(mask));
  store_codes(destination, compress_by_table(values, bits));
  return __builtin_popcount(bits);
#else
  const Codes selected = increment_masked(Codes(0), mask);
  std::uint32_t count = 0;
  for (std::uint32_t lane = 0; lane < kCodeLanes; ++lane) {
    destination[count] = values.get(lane);
    count += selected.get(lane);
  }
  return count;
#endif
}

/// Calls function<B>() with B = `condition`.
template <class Function>
void dispatch_bool(bool condition, Function function) {
  condition ? function.template operator()<true>() : function.template operator()<false>();
}

/// Prefetches array[index]. `index` may be out of bounds, since it can come from the padding of the
/// sample indices.
template <class T>
void prefetch(const T* array, std::size_t index) {
  // Integer arithmetic, since an out-of-bounds pointer would be undefined behavior.
  const auto address = reinterpret_cast<std::uintptr_t>(array) + index * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(*-no-int-to-ptr)
}

/// Calls function<N>() with N = min(`count`, `MaxCount`). `count` must be at least 1.
template <std::uint32_t MaxCount, class Function>
void dispatch_count(std::uint32_t count, Function function) {
  if constexpr (MaxCount > 1) {
    if (count < MaxCount) return dispatch_count<MaxCount - 1>(count, function);
  }
  function.template operator()<MaxCount>();
}

}  // namespace
}  // namespace weald
