#pragma once

// The SIMD types of the training kernels, and the operations on them that xsimd 8 lacks. Vectors
// have at most 256 bits, because a histogram bin or a batch has eight 32-bit lanes.

#include <utility>

#include "kernels/simd.hpp"

namespace weald {
namespace {

#if defined(__AVX2__)
using TrainingArch = xsimd::avx2;
#else
using TrainingArch = Arch;
#endif

using Shorts = xsimd::batch<std::uint16_t, TrainingArch>;
using Ints = xsimd::batch<std::int32_t, TrainingArch>;
using Words = xsimd::batch<std::uint32_t, TrainingArch>;
using Longs = xsimd::batch<std::uint64_t, TrainingArch>;
using Floats = xsimd::batch<float, TrainingArch>;
using Doubles = xsimd::batch<double, TrainingArch>;
inline constexpr std::uint32_t kIntLanes = Ints::size;

template <class Vector>
Vector load_vector(const void* source) {
  return Vector::load_unaligned(static_cast<const typename Vector::value_type*>(source));
}

template <class Vector>
void store_vector(void* destination, Vector vector) {
  vector.store_unaligned(static_cast<typename Vector::value_type*>(destination));
}

/// Reinterprets the bits of a vector or a comparison mask.
template <class To, class From>
To cast_bits(From from) {
  return __builtin_bit_cast(To, from);
}

/// `words` must be less than 2^31.
inline Floats convert_to_floats(Words words) {
  return xsimd::to_float(cast_bits<Ints>(words));
}

/// All ones where a > b. Both must be less than 2^31.
inline Words mask_greater(Words a, Words b) {
  return cast_bits<Words>(cast_bits<Ints>(a) > cast_bits<Ints>(b));
}

/// Takes `a` where `mask` is all ones, and `b` where it is zero.
template <class Vector, class Mask>
Vector blend_lanes(Mask mask, Vector a, Vector b) {
  return xsimd::select(cast_bits<typename Vector::batch_bool_type>(mask), a, b);
}

/// The compiler's vector type with the elements of `Vector`.
template <class Vector>
struct BuiltinVector {
  // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute in a dependent alias.
  typedef typename Vector::value_type Type __attribute__((vector_size(sizeof(Vector))));
};

/// Lane i of the result is lane Order::get_source(i) of `a` followed by `b`.
template <class Order, class Vector>
Vector shuffle_lanes(Vector a, Vector b) {
  using Builtin = typename BuiltinVector<Vector>::Type;
  return [&]<std::size_t... Lane>(std::index_sequence<Lane...>) {
    return cast_bits<Vector>(__builtin_shufflevector(cast_bits<Builtin>(a), cast_bits<Builtin>(b),
                                                     Order::get_source(Lane)...));
  }
  (std::make_index_sequence<Vector::size>());
}

template <std::size_t Distance>
struct SwapOrder {
  static constexpr int get_source(std::size_t lane) { return lane ^ Distance; }
};
template <std::size_t Period>
struct RepeatOrder {
  static constexpr int get_source(std::size_t lane) { return lane % Period; }
};
/// Takes the low (`Half` = 0) or high (`Half` = 1) halves of the 64-bit elements. The shuffle stays
/// within 128-bit blocks so that it compiles to one instruction. Lane i therefore comes from
/// element DeinterleavedElementOrder::get_source(i).
template <std::size_t Half>
struct DeinterleaveOrder {
  static constexpr int get_source(std::size_t lane) {
    return lane / 4 * 4 + lane % 2 * 2 + lane / 2 % 2 * kIntLanes + Half;
  }
};
struct DeinterleavedElementOrder {
  static constexpr int get_source(std::size_t lane) {
    return DeinterleaveOrder<0>::get_source(lane) / 2;
  }
};

/// Interleaves groups of `Group` lanes from the lower (0) or upper (1) half of each block of
/// `Block` lanes.
template <std::size_t Group, std::size_t Block, std::size_t Half>
struct UnpackOrder {
  static constexpr int get_source(std::size_t lane) {
    const std::size_t group = lane % Block / Group;
    return lane / Block * Block + Half * Block / 2 + group / 2 * Group + lane % Group +
           group % 2 * kIntLanes;
  }
};

/// Interleaves each pair of `vectors` whose indices differ by `Distance`.
template <std::size_t Distance, std::size_t Group, std::size_t Block>
void unpack_pairs(Words (&vectors)[kIntLanes]) {
  for (std::size_t i = 0; i < kIntLanes; ++i) {
    if ((i & Distance) != 0) continue;
    const Words first = vectors[i];
    vectors[i] = shuffle_lanes<UnpackOrder<Group, Block, 0>>(first, vectors[i + Distance]);
    vectors[i + Distance] =
        shuffle_lanes<UnpackOrder<Group, Block, 1>>(first, vectors[i + Distance]);
  }
}

inline void transpose_words(Words (&vectors)[kIntLanes]) {
  unpack_pairs<2, 1, 4>(vectors);
  unpack_pairs<1, 1, 4>(vectors);
  if constexpr (kIntLanes == 8) unpack_pairs<4, 4, 8>(vectors);
}

/// Combines all lanes whose indices are equal modulo `Period`.
template <std::size_t Period, class Vector, class Combine>
Vector fold_lanes(Vector vector, Combine combine) {
  if constexpr (Period < Vector::size) {
    const Vector folded = fold_lanes<2 * Period>(vector, combine);
    return combine(folded, shuffle_lanes<SwapOrder<Period>>(folded, folded));
  } else {
    return vector;
  }
}

inline constexpr auto kMinimum = [](auto a, auto b) { return xsimd::min(a, b); };
inline constexpr auto kMaximum = [](auto a, auto b) { return xsimd::max(a, b); };
inline constexpr auto kSum = [](auto a, auto b) { return a + b; };

template <class Vector, class Combine>
typename Vector::value_type reduce_vector(Vector vector, Combine combine) {
  return cast_bits<typename BuiltinVector<Vector>::Type>(fold_lanes<1>(vector, combine))[0];
}

/// Returns {0, 1, 2, ...}.
inline Words get_word_indices() {
  static constexpr std::uint32_t kIndices[] = {0, 1, 2, 3, 4, 5, 6, 7};
  return load_vector<Words>(kIndices);
}

/// All ones in the first `count` lanes.
inline Words mask_first_lanes(std::uint32_t count) {
  return mask_greater(Words(count), get_word_indices());
}

/// Returns (a * b) >> 16.
inline Shorts multiply_high(Shorts a, Shorts b) {
#if defined(__AVX2__)
  return _mm256_mulhi_epu16(a, b);
#elif defined(__aarch64__)
  return vuzp2q_u16(vreinterpretq_u16_u32(vmull_u16(vget_low_u16(a), vget_low_u16(b))),
                    vreinterpretq_u16_u32(vmull_high_u16(a, b)));
#else
  return _mm_mulhi_epu16(a, b);
#endif
}

/// Shifts each lane by its own count. A count of 32 or more gives 0.
template <bool IsLeft>
Words shift_lanes(Words words, Words counts) {
#if defined(__AVX2__)
  return IsLeft ? _mm256_sllv_epi32(words, counts) : _mm256_srlv_epi32(words, counts);
#else
  using Builtin = BuiltinVector<Words>::Type;
  const auto values = cast_bits<Builtin>(words);
  const auto valid_counts = cast_bits<Builtin>(counts & Words(31));
  return cast_bits<Words>(IsLeft ? values << valid_counts : values >> valid_counts) &
         cast_bits<Words>((counts >> 5) == Words(0));
#endif
}

/// Bit i is the highest bit of lane i.
inline std::uint32_t get_sign_bits(Words words) {
#if defined(__AVX2__)
  return _mm256_movemask_ps(_mm256_castsi256_ps(words));
#elif defined(__aarch64__)
  return vaddvq_u32((words >> 31) * Words(uint32x4_t{1, 2, 4, 8}));
#else
  return _mm_movemask_ps(_mm_castsi128_ps(words));
#endif
}

/// Selects the lanes whose bit is set in `bits`.
class LaneSelector {
 public:
  explicit LaneSelector(std::uint32_t bits) : bits_(bits) {}

  /// Stores the selected lanes contiguously. It may overwrite a full vector at `destination`.
  void store_lanes(std::uint32_t* destination, Words words) const {
#if defined(__AVX2__)
    store_vector(destination, Words(compress_by_table(words, bits_)));
#else
    for (std::uint32_t lane = 0; lane < kIntLanes; ++lane) {
      *destination = cast_bits<BuiltinVector<Words>::Type>(words)[lane];
      destination += bits_ >> lane & 1;
    }
#endif
  }

  std::size_t get_count() const {
    // SSE2 has no popcount instruction, so use a lookup table: hexadecimal digit k is popcount(k).
    return kIntLanes == 4 ? 0x4332322132212110 >> 4 * bits_ & 15 : __builtin_popcount(bits_);
  }

 private:
  std::uint32_t bits_;
};

/// Calls function<Width>() with the `width` of a CodeMatrix.
template <class Function>
void dispatch_width(std::uint32_t width, Function function) {
  width == kMaxLanes ? function.template operator()<kMaxLanes>()
                     : function.template operator()<kMaxLanes / 2>();
}

// SSE2 has no byte shuffle.
#if defined(__AVX2__) || defined(__aarch64__)
#define WEALD_HAS_BYTE_SHUFFLE

/// The number of 16-byte blocks in a vector.
inline constexpr std::uint32_t kBlocksPerVector = sizeof(Shorts) / 16;

/// Loads block k from get_address(k).
template <class GetAddress>
Shorts load_blocks(GetAddress get_address) {
#if defined(__AVX2__)
  return _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(get_address(1)),
                             reinterpret_cast<const __m128i*>(get_address(0)));
#else
  return load_vector<Shorts>(get_address(0));
#endif
}

/// Replaces each byte i of `indices` by byte i of the same 16-byte block of `table`, or by 0 if i
/// >= 128.
inline Shorts shuffle_bytes(Shorts table, Shorts indices) {
#if defined(__AVX2__)
  return _mm256_shuffle_epi8(table, indices);
#else
  return vreinterpretq_u16_u8(
      vqtbl1q_u8(vreinterpretq_u8_u16(table), vreinterpretq_u8_u16(indices)));
#endif
}
#endif

}  // namespace
}  // namespace weald
