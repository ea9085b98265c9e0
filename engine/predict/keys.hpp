#pragma once

// Keys: feature values encoded as integers, so that a split is one comparison for numbers,
// categories and missing values alike.

#include <cmath>
#include <cstdint>
#include <limits>

#include "model/model.hpp"
#include "weald/matrix.hpp"

namespace weald {

/// Returns the key of the smallest float >= `value`. Comparing it with the key of any float
/// threshold gives the same result as comparing `value` with that threshold.
template <Real T>
std::uint32_t encode_key_rounded_up(T value) {
  const auto rounded = static_cast<float>(value);
  // No threshold has the key of -0, so both zeros compare alike.
  return encode_signed_zero_key(rounded) + static_cast<std::uint32_t>(rounded < value);
}

/// Applies Schema::rounds_to_float32.
template <Real T>
T round_input(T value, bool rounds_to_float32) {
  return rounds_to_float32 ? static_cast<float>(value) : value;
}

/// Writes the keys of `count` values to `keys`, and returns whether every value is finite. The keys
/// of NaNs are unspecified.
template <Real T>
bool encode_keys(const T* values, std::size_t count, bool rounds_to_float32, std::uint32_t* keys) {
  std::uint32_t non_finite_flags = 0;
  for (std::size_t i = 0; i < count; ++i) {
    keys[i] = encode_key_rounded_up(round_input(values[i], rounds_to_float32));
    non_finite_flags |=
        static_cast<std::uint32_t>(!(std::abs(values[i]) <= std::numeric_limits<T>::max()));
  }
  return non_finite_flags == 0;
}

/// The keys of one value, for the splits that send missing values left and right.
struct KeyPair {
  std::uint32_t missing_left;
  std::uint32_t missing_right;
};

inline KeyPair make_key_pair(std::uint32_t key, bool is_missing) {
  const std::uint32_t missing_mask = is_missing ? ~0U : 0;
  return {key & ~missing_mask, key | missing_mask};
}

/// Writes the key pairs of `count` values, and returns whether no value is infinite.
template <Real T>
bool encode_key_pairs(const T* values, std::size_t count, bool rounds_to_float32,
                      std::uint32_t* __restrict missing_left_keys,
                      std::uint32_t* __restrict missing_right_keys) {
  std::uint32_t infinity_flags = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const KeyPair keys = make_key_pair(
        encode_key_rounded_up(round_input(values[i], rounds_to_float32)), std::isnan(values[i]));
    missing_left_keys[i] = keys.missing_left;
    missing_right_keys[i] = keys.missing_right;
    infinity_flags |=
        static_cast<std::uint32_t>(std::abs(values[i]) > std::numeric_limits<T>::max());
  }
  return infinity_flags == 0;
}

/// The key of a category is its bit. Requires has_bitmask_splits(feature).
inline KeyPair encode_category_keys(const Feature& feature, double value) {
  const int category = get_category_index(feature, value);
  return make_key_pair(1U << (category & 31), category < 0);
}

/// Returns all ones if `value` is not 0, and else 0. `value` must be less than 2^63.
inline std::ptrdiff_t make_nonzero_mask(std::size_t value) {
  std::ptrdiff_t negated = -static_cast<std::ptrdiff_t>(value);
  // Without this optimization barrier, compilers emit a comparison that writes a partial register,
  // which chains the independent steps of interleaved traversals.
  asm("" : "+r"(negated));
  return negated >> std::numeric_limits<std::ptrdiff_t>::digits;
}

/// Traversal steps between checks for finished rows. A check costs about half as much as a step.
inline constexpr int kStepsPerRound = 4;

/// Advances a row by one inline split.
template <bool HasCategoryMasks>
struct KeyEvaluator {
  /// Returns the child that a row goes to, or `node` itself if it is a leaf or an extended split.
  /// get_key(slot) returns the row's key.
  const Node* get_next_node(const Node* node, auto get_key) const {
    const std::size_t slot = node->link & slot_mask;
    // A numeric split (`numeric_mask` is all ones) tests key > payload. A categorical split tests
    // (key & payload) > 0.
    const std::uint32_t numeric_mask = HasCategoryMasks ? numeric_masks[slot] : ~0U;
    std::uint32_t key = get_key(slot) & (node->payload | numeric_mask);
    std::uint32_t threshold = node->payload & numeric_mask;
    std::size_t offset = node->link >> offset_shift;
    // The asm statements are optimization barriers. Without them, compilers reorder the operands
    // and do not emit a single add-with-carry instruction.
    asm("" : "+r"(key), "+r"(threshold));
    offset += static_cast<std::size_t>(key > threshold);
    asm("" : "+r"(offset));
    return node + offset;
  }

  const std::uint32_t* numeric_masks;  ///< FeatureLayout::numeric_masks.
  std::uint32_t slot_mask;
  int offset_shift;
};

}  // namespace weald
