#pragma once

// Recomputes file checksums, so that corrupted test files pass checksum validation.

#include <cstdint>
#include <cstring>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace weald::test {

using FileBytes = std::vector<std::byte>;

/// Writes valid checksums, as docs/reference/file-formats.md defines them.
inline void recompute_checksums(FileBytes& bytes) {
  std::uint64_t checksum = 0;
  for (std::size_t offset = 16; offset + 16 <= bytes.size();) {
    std::uint64_t block_size = 0;
    std::memcpy(&block_size, &bytes[offset], 8);
    const std::size_t padded_block_size = (block_size + 7) / 8 * 8;
    if (block_size > bytes.size() || padded_block_size > bytes.size() - offset - 16) return;
    checksum = XXH3_64bits_withSeed(&bytes[offset + 8], block_size, checksum);
    std::memcpy(&bytes[offset + 8 + padded_block_size], &checksum, 8);
    offset += padded_block_size + 16;
  }
}

}  // namespace weald::test
