#pragma once

// Enforces --memory on every allocation. Memory planning keeps jobs below the limit; this check
// covers unplanned allocations, such as the dictionaries of a file that is still being read.

#include <cstdint>
#include <new>

namespace weald::cli {

/// Thrown by operator new. Derives from bad_alloc, which all callers already handle.
struct MemoryLimitExceeded : std::bad_alloc {
  MemoryLimitExceeded(std::uint64_t required, std::uint64_t limit)
      : required_bytes(required), limit_bytes(limit) {}

  std::uint64_t required_bytes;
  std::uint64_t limit_bytes;
};

/// After this call, an allocation that would raise the resident memory above `limit_bytes` throws
/// MemoryLimitExceeded. The limit is then disabled, so that destructors and error handlers can
/// allocate. A `limit_bytes` of 0 means no limit.
void enforce_memory_limit(std::uint64_t limit_bytes);

}  // namespace weald::cli
