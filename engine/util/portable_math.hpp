#pragma once

// Division, a logarithm and an exponential that are bit-identical on all platforms.

#include <cstdint>
#include <limits>
#include <type_traits>

namespace weald {
// The anonymous namespace keeps kernels built for different instruction sets from sharing this
// code.
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

template <class Real>
using UnsignedBits = std::conditional_t<sizeof(Real) == 8, std::uint64_t, std::uint32_t>;

/// The element type of a scalar or SIMD vector, and the unsigned integer type of the same shape.
template <class Number>
struct NumberTraits {
  using Real = Number;
  using Bits = UnsignedBits<Real>;
};
template <template <class, class> class Batch, class Element, class Architecture>
struct NumberTraits<Batch<Element, Architecture>> {
  using Real = Element;
  using Bits = Batch<UnsignedBits<Real>, Architecture>;
};

/// IEEE 754 division. xsimd 8 divides NEON floats by multiplying with an approximate reciprocal.
template <class Number>
Number divide(Number a, Number b) {
  if constexpr (std::is_floating_point_v<Number>) {
    return a / b;
  } else {
    return a.data / b.data;
  }
}

/// The natural logarithm of a positive normal number, to about 2 ulp. Unlike std::log, the result
/// is bit-identical on all machines, for a scalar or for each lane of a SIMD vector. The result for
/// `x` = 0 is finite.
template <class Number>
Number portable_log(Number x) {
  using Real = typename NumberTraits<Number>::Real;
  using Bits = typename NumberTraits<Number>::Bits;
  using Word = UnsignedBits<Real>;
  constexpr int kMantissaBits = std::numeric_limits<Real>::digits - 1;
  constexpr Word kMantissaMask = (Word{1} << kMantissaBits) - 1;
  constexpr auto kOneBits = __builtin_bit_cast(Word, Real{1});
  constexpr auto kSqrtHalfBits = __builtin_bit_cast(Word, static_cast<Real>(0.7071067811865476));
  // Adding a small integer to the bits of kIntegerBase increases its value by that integer.
  constexpr auto kIntegerBase = static_cast<Real>(kMantissaMask + 1);
  constexpr auto kLn2 = static_cast<Real>(0.6931471805599453);
  constexpr int kMaxPower = sizeof(Real) == 8 ? 19 : 7;

  // x = 2^exponent * m, with m between sqrt(1/2) and sqrt(2).
  const Bits shifted_bits = __builtin_bit_cast(Bits, x) + Bits(kOneBits - kSqrtHalfBits);
  const auto m =
      __builtin_bit_cast(Number, (shifted_bits & Bits(kMantissaMask)) + Bits(kSqrtHalfBits));
  const Number exponent =
      __builtin_bit_cast(
          Number, (shifted_bits >> kMantissaBits) | Bits(__builtin_bit_cast(Word, kIntegerBase))) -
      Number(kIntegerBase + (kOneBits >> kMantissaBits));

  // log m = 2 (s + s^3/3 + s^5/5 + ...), summed as two interleaved series to halve the latency.
  const Number s = divide(m - Number(1), m + Number(1));
  const Number s2 = s * s;
  const Number s4 = s2 * s2;
  Number even_term_sum(Real{2} / (kMaxPower - 2));
  Number odd_term_sum(Real{2} / kMaxPower);
  for (int power = kMaxPower - 6; power >= 1; power -= 4) {
    even_term_sum = even_term_sum * s4 + Number(Real{2} / power);
    odd_term_sum = odd_term_sum * s4 + Number(Real{2} / (power + 2));
  }
  return exponent * Number(kLn2) + s * (even_term_sum + odd_term_sum * s2);
}

/// The exponential of `x` <= 700, to about 2 ulp. Unlike std::exp, the result is bit-identical on
/// all machines. An `x` below -700 counts as -700, so the result is a positive normal number.
inline double portable_exp(double x) {
  // Adding kRoundingBase rounds to an integer, and leaves it in the low bits of the mantissa.
  constexpr double kRoundingBase = 0x1.8p52;
  constexpr double kLn2High = 0x1.62e42feep-1;  // Its product with an exponent is exact.
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

  // x = exponent * log(2) + r, with |r| <= log(2) / 2.
  x = x < -700 ? -700 : x;
  const double shifted_exponent = x * 1.4426950408889634 + kRoundingBase;
  const double exponent = shifted_exponent - kRoundingBase;
  const double r = x - exponent * kLn2High - exponent * kLn2Low;

  // The Taylor series up to r^13, in Estrin's scheme to shorten the latency.
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const double terms_2_to_5 = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
  const double terms_6_to_9 =
      (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
  const double terms_10_to_13 =
      (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
  const double series = 1 + (r + r2 * (terms_2_to_5 + r4 * (terms_6_to_9 + r4 * terms_10_to_13)));
  return __builtin_bit_cast(double,
                            __builtin_bit_cast(std::uint64_t, series) +
                                (__builtin_bit_cast(std::uint64_t, shifted_exponent) << 52));
}

}  // namespace
}  // namespace weald
