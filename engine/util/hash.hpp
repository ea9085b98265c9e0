#pragma once

// Non-cryptographic hashing, for checksums and fingerprints.

#include <cstddef>
#include <cstdint>
#include <span>

namespace weald {

/// XXH3, 64 bits.
std::uint64_t hash_bytes(std::span<const std::byte> bytes, std::uint64_t seed = 0);

template <class Range>
std::uint64_t hash_range(const Range& range, std::uint64_t seed = 0) {
  return hash_bytes(std::as_bytes(std::span(range)), seed);
}

}  // namespace weald
