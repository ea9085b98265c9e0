#include "cli/memory_limit.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "util/memory_budget.hpp"
#include "util/platform.hpp"

// Sanitizer builds do not enforce the limit: a sanitizer replaces the allocator, and its shadow
// memory exceeds any limit.
#if WEALD_SANITIZED

void weald::cli::enforce_memory_limit(std::uint64_t /*limit_bytes*/) {}

#else

namespace weald::cli {
namespace {

// Each thread measures the resident size after allocating this many bytes since its last check.
constexpr std::size_t kCheckIntervalBytes = 128 << 10;

std::atomic<std::uint64_t> enforced_limit_bytes = 0;
thread_local std::size_t unchecked_bytes = 0;

void check_allocation(std::size_t size) {
  const std::uint64_t limit_bytes = enforced_limit_bytes.load(std::memory_order_relaxed);
  if (limit_bytes == 0 || (unchecked_bytes += size) < kCheckIntervalBytes) return;
  unchecked_bytes = 0;
  const auto get_required_bytes = [&] { return measure_process_usage() + size; };
  if (get_required_bytes() <= limit_bytes) return;
  trim_heap();
  if (const std::uint64_t required_bytes = get_required_bytes(); required_bytes > limit_bytes) {
    enforced_limit_bytes = 0;
    throw MemoryLimitExceeded(required_bytes, limit_bytes);
  }
}

}  // namespace

void enforce_memory_limit(std::uint64_t limit_bytes) {
  if (limit_bytes == 0) return;
  apply_limits_to_process();
  set_heap_release_threshold(
      static_cast<int>(std::clamp<std::uint64_t>(limit_bytes / 256, 128 << 10, 32 << 20)));
  enforced_limit_bytes = limit_bytes;
}

}  // namespace weald::cli

// NOLINTBEGIN(*-no-malloc): the other overloads of operator new and delete call these three.
void* operator new(std::size_t size) {
  weald::cli::check_allocation(size);
  if (void* const memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept {
  std::free(memory);
}
void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}
// NOLINTEND(*-no-malloc)

#endif
