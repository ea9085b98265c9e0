#pragma once

// Control over the resident memory of a memory-mapped file.

#include <cstddef>
#include <span>

#include "util/platform.hpp"

namespace weald {

/// A non-owning view of the file mapping that backs some data. Empty if the data is not mapped.
class MappedRegion {
 public:
  MappedRegion() = default;
  /// `mapping` must be an entire read-only file mapping; release() would zero any other memory.
  explicit MappedRegion(std::span<const std::byte> mapping) : mapping_(mapping) {}

  bool is_mapped() const { return !mapping_.empty(); }
  std::size_t size_bytes() const { return mapping_.size(); }

  /// Evicts the pages from the resident set. The next read faults them back in.
  void release() const {
    if (is_mapped()) release_pages(mapping_);
  }

 private:
  std::span<const std::byte> mapping_;
};

}  // namespace weald
