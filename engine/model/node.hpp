#pragma once

// The packed tree format that prediction reads. It is specified in docs/reference/file-formats.md.
//
// key:   a float's bits, transformed so that unsigned integer order is numeric order
// slot:  a feature's index plus one. Slot 0 always holds key 0, so a node with slot 0 and offset 0
//        is its own successor, and extra traversal steps from a leaf stay at that leaf.

#include <bit>
#include <cstddef>
#include <cstdint>

namespace weald {

/// The key of -0 is one less than that of +0.
constexpr std::uint32_t encode_signed_zero_key(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const auto sign_mask = static_cast<std::uint32_t>(static_cast<std::int32_t>(bits) >> 31);
  return bits ^ (sign_mask | 0x80000000U);
}

constexpr std::uint32_t encode_key(float value) {
  return encode_signed_zero_key(value + 0.0F);  // Converts -0 to +0.
}

constexpr float decode_key(std::uint32_t key) {
  const auto sign_mask = static_cast<std::uint32_t>(static_cast<std::int32_t>(~key) >> 31);
  return std::bit_cast<float>(key ^ (sign_mask | 0x80000000U));
}

/// A categorical feature with at most this many categories is split by a bitmask in the node.
inline constexpr std::size_t kMaxMaskCategories = 31;
/// Set in every mask, so that the key of a missing value that goes right (all ones) always
/// intersects the mask.
inline constexpr std::uint32_t kMaskSentinelBit = 0x80000000U;

struct Node {
  /// Inline split: the threshold's key, or the mask of the categories that go right.
  /// Extended split: the index of its ExtendedSplit.
  /// Regression leaf: the index of its first value.
  /// Classification leaf: its class if it is pure, or else the class count plus the index of its
  /// first vote.
  std::uint32_t payload;
  /// From the most significant bit: the offset to the left child (the right child follows it), a
  /// flag, and the slot. The flag sends missing values right; with offset 0 it marks an extended
  /// split.
  std::uint32_t link;
};

/// Encodes and decodes Node::link. The slot takes only the bits needed for `feature_count`.
class LinkFormat {
 public:
  explicit constexpr LinkFormat(std::size_t feature_count)
      : slot_bits_(static_cast<int>(std::bit_width(feature_count))) {}

  constexpr std::uint32_t get_flag_mask() const { return 1U << slot_bits_; }
  constexpr int get_offset_shift() const { return slot_bits_ + 1; }
  constexpr std::uint32_t get_max_offset() const { return ~0U >> get_offset_shift(); }

  constexpr std::uint32_t encode_split(std::uint32_t offset, std::uint32_t feature,
                                       bool missing_right) const {
    return offset << get_offset_shift() | (missing_right ? get_flag_mask() : 0) | (feature + 1);
  }
  static constexpr std::uint32_t encode_leaf() { return 0; }
  constexpr std::uint32_t encode_extended_split() const { return get_flag_mask(); }

  constexpr std::uint32_t get_offset(Node node) const { return node.link >> get_offset_shift(); }
  constexpr std::uint32_t get_feature(Node node) const {
    return (node.link & (get_flag_mask() - 1)) - 1;
  }
  constexpr bool is_missing_right(Node node) const { return (node.link & get_flag_mask()) != 0; }

 private:
  int slot_bits_;
};

/// A split that does not fit in a Node: its threshold needs a double, its feature has too many
/// categories for a mask, or its child offset is too large.
struct ExtendedSplit {
  double threshold;
  std::uint32_t feature;
  std::uint32_t left;
  /// The offset in Tree::categories of the `category_count` categories that go to the opposite
  /// child from missing values.
  std::uint32_t first_category;
  std::uint16_t category_count;
  std::uint16_t missing_right;
};

/// One class's probability in a leaf. It is fixed-point, so sums do not depend on order.
class Vote {
 public:
  static constexpr std::uint64_t kFixedPointOne = std::uint64_t{1} << 44;

  Vote() = default;
  constexpr Vote(std::uint32_t class_index, std::uint64_t probability, bool is_last_vote)
      : bits_(probability << kProbabilityShift | (is_last_vote ? kLastFlag : 0) | class_index) {}

  /// Classes are numbered consecutively across outputs.
  constexpr std::uint32_t get_class_index() const { return bits_ & (kLastFlag - 1); }
  constexpr std::uint64_t get_probability() const { return bits_ >> kProbabilityShift; }
  constexpr bool is_last() const { return (bits_ & kLastFlag) != 0; }

 private:
  static constexpr std::uint64_t kLastFlag = 1U << 16;
  static constexpr int kProbabilityShift = 17;

  std::uint64_t bits_;
};

}  // namespace weald
