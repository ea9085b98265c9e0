// The platform layer in terms of POSIX alone. Memory is then planned from the sizes of Weald's own
// arrays, and a killed process may leave a temporary file behind.

#include <sys/mman.h>
#include <sys/resource.h>

#include <cerrno>

#include "util/platform.hpp"

namespace weald {

std::uint64_t read_available_memory() {
  rlimit address_space_limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_AS, &address_space_limit);
  return address_space_limit.rlim_cur;
}

std::uint64_t read_resident_memory() {
  return 0;
}

std::optional<std::uint64_t> read_cpu_quota() {
  return {};
}

void trim_heap() {}

void set_heap_release_threshold(int /*min_block_bytes*/) {}

void release_pages(std::span<const std::byte> pages) {
  ::posix_madvise(const_cast<std::byte*>(pages.data()), pages.size(), POSIX_MADV_DONTNEED);
}

void request_huge_pages(std::span<std::byte> /*pages*/) {}

int open_unnamed_file(const std::filesystem::path& /*directory*/, mode_t /*mode*/) {
  return -1;
}

int link_unnamed_file(int /*descriptor*/, const std::filesystem::path& /*path*/) {
  errno = ENOTSUP;
  return -1;
}

}  // namespace weald
