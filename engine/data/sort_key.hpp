#pragma once

// Order-preserving integer keys for floating-point values.

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace weald {

template <class T>
using SortKeyType = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

/// Maps values to unsigned keys with the same order, NaN first. Negating the magnitude, unlike
/// flipping its bits, preserves trailing zeros, which ranking skips in integer columns.
template <class T>
struct SortKey {
  using Key = SortKeyType<T>;
  static constexpr int kSignShift = 8 * sizeof(Key) - 1;
  static constexpr Key kSignBit = Key{1} << kSignShift;
  static constexpr Key kMissingKey = 0;

  static Key encode(T value) {
    const Key key = negate_if_signed(std::bit_cast<Key>(value)) ^ kSignBit;
    return std::isnan(value) ? kMissingKey : key;
  }

  static T decode(Key key) {
    constexpr Key kNanBits = std::bit_cast<Key>(std::numeric_limits<T>::quiet_NaN());
    return std::bit_cast<T>(key == kMissingKey ? kNanBits : negate_if_signed(key ^ kSignBit));
  }

 private:
  /// Converts between sign-magnitude and two's complement, in either direction.
  static Key negate_if_signed(Key bits) {
    const Key sign_mask = Key{0} - (bits >> kSignShift);
    return ((bits & ~kSignBit) ^ sign_mask) - sign_mask;
  }
};

/// The bit range [first, end) that contains every bit that varies within a set of keys.
struct KeyBitRange {
  int first = 0;
  int end = 0;

  int get_size() const { return end - first; }
};

/// Returns the range of the bits that vary among get_key(i) for i in [0, `count`).
KeyBitRange find_varying_bits(std::size_t count, auto get_key) {
  const auto first_key = get_key(0);
  std::remove_const_t<decltype(first_key)> varying_bits = 0;
  for (std::size_t i = 0; i < count; ++i) varying_bits |= get_key(i) ^ first_key;
  if (varying_bits == 0) return {};
  return {std::countr_zero(varying_bits), static_cast<int>(std::bit_width(varying_bits))};
}

}  // namespace weald
