#include "data/oob_mask.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace weald {
namespace {

constexpr std::size_t kOobRowsPerWord = OobMask::kRowsPerWord;

/// Returns a mask whose bit i is set if `counts[i]` is zero. `counts` has at most 64 elements.
std::uint64_t make_zero_count_mask(std::span<const std::uint8_t> counts) {
  // Multiplying gathers the lowest bits of eight bytes into the top byte.
  constexpr std::uint64_t kGatherMultiplier = 0x0102040810204080;
  std::array<std::uint8_t, kOobRowsPerWord> is_zero{};
  for (std::size_t i = 0; i < counts.size(); ++i)
    is_zero[i] = static_cast<std::uint8_t>(counts[i] == 0);
  std::uint64_t bits = 0;
  for (int shift = 0;
       const std::uint64_t bytes : std::bit_cast<std::array<std::uint64_t, 8>>(is_zero)) {
    bits |= (bytes * kGatherMultiplier >> 56) << shift;
    shift += 8;
  }
  return bits;
}

}  // namespace

void OobMask::record_bag(std::size_t tree_index, std::span<const std::uint8_t> counts) {
  std::vector<std::uint64_t>& bits = bits_[tree_index];
  bits.reserve(counts.size() / kRowsPerWord + 1);
  for (; counts.size() >= kRowsPerWord; counts = counts.subspan(kRowsPerWord)) {
    bits.push_back(make_zero_count_mask(counts.first(kRowsPerWord)));
  }
  bits.push_back(make_zero_count_mask(counts));
}

bool OobMask::is_oob(std::size_t tree_index, std::size_t row) const {
  return (bits_[tree_index][row / kRowsPerWord] >> row % kRowsPerWord & 1) != 0;
}

}  // namespace weald
