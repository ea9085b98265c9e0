#pragma once

// Encodes the row count and weight of each leaf, in node order. Most leaves take two bytes: a
// varint of the row count, then a varint of 2 * weight if the weight is an integer, or else the
// varint 1 and a double.

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

namespace weald {

struct LeafSize {
  std::uint64_t row_count = 0;
  double weight = 0;
};

inline constexpr std::size_t kMaxLeafSizeBytes = 16;
/// Greater than any valid leaf weight, and small enough for sums to stay finite.
inline constexpr double kLeafWeightUpperBound = 1e200;

inline std::uint8_t* write_varint(std::uint8_t* destination, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) *destination++ = static_cast<std::uint8_t>(value | 0x80);
  *destination++ = static_cast<std::uint8_t>(value);
  return destination;
}

/// Writes `size` at `destination`, and returns a pointer past the last byte written.
inline std::uint8_t* write_leaf_size(std::uint8_t* destination, LeafSize size) {
  destination = write_varint(destination, size.row_count);
  const auto integer_weight = static_cast<std::int64_t>(size.weight < 0x1p53 ? size.weight : 0);
  if (static_cast<double>(integer_weight) == size.weight)
    return write_varint(destination, 2 * integer_weight);
  destination = write_varint(destination, 1);
  std::memcpy(destination, &size.weight, sizeof size.weight);
  return destination + sizeof size.weight;
}

class LeafSizeReader {
 public:
  explicit LeafSizeReader(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

  /// Returns nullopt if the input is truncated or malformed.
  std::optional<LeafSize> read_next() {
    const auto row_count = read_varint();
    const auto tagged_weight = read_varint();
    if (!row_count || !tagged_weight) return {};
    LeafSize size{*row_count, static_cast<double>(*tagged_weight >> 1)};
    if (*tagged_weight % 2 == 0) return size;
    if (*tagged_weight != 1 || bytes_.size() < sizeof size.weight) return {};
    std::memcpy(&size.weight, bytes_.data(), sizeof size.weight);
    bytes_ = bytes_.subspan(sizeof size.weight);
    return size;
  }

 private:
  std::optional<std::uint64_t> read_varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 63 && !bytes_.empty(); shift += 7) {
      const std::uint8_t byte = bytes_.front();
      bytes_ = bytes_.subspan(1);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    return {};
  }

  std::span<const std::uint8_t> bytes_;
};

}  // namespace weald
