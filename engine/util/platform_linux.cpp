// The platform layer on Linux.

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <limits>

#include "util/cgroup.hpp"
#include "util/file_descriptor.hpp"
#include "util/platform.hpp"

namespace weald {
namespace {

constexpr std::uint64_t kNoLimit = std::numeric_limits<std::uint64_t>::max();
constexpr std::string_view kProcFdDirectory = "/proc/self/fd/";

/// Reads a line such as "MemAvailable: 123 kB" from a file in /proc, and returns the value in
/// bytes, or `default_value` if no line starts with `name`.
std::uint64_t read_proc_field_bytes(const char* path, std::string_view name,
                                    std::uint64_t default_value) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(name)) return std::stoull(line.substr(name.size())) * 1024;
  }
  return default_value;
}

std::uint64_t read_remaining_bytes(std::uint64_t limit, std::string_view usage_field) {
  return limit - std::min(limit, read_proc_field_bytes("/proc/self/status", usage_field, 0));
}

}  // namespace

std::uint64_t read_available_memory() {
  rlimit address_space_limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space_limit);
  return std::min({read_proc_field_bytes("/proc/meminfo", "MemAvailable:", kNoLimit),
                   read_cgroup_free_memory().value_or(kNoLimit),
                   read_remaining_bytes(address_space_limit.rlim_cur, "VmSize:")});
}

std::uint64_t read_resident_memory() {
  static const FileDescriptor kStatmFile(::open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
  // The first two fields are the virtual and the resident size, in pages.
  std::array<char, 64> text{};
  const char* const begin = text.data();
  const char* const end =
      begin + std::max<ssize_t>(::pread(kStatmFile.get(), text.data(), text.size(), 0), 0);
  std::uint64_t page_count = 0;
  if (const char* const space = std::find(begin, end, ' '); space != end)
    std::from_chars(space + 1, end, page_count);
  return page_count * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

std::optional<std::uint64_t> read_cpu_quota() {
  return read_cgroup_cpu_limit();
}

void trim_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

void set_heap_release_threshold([[maybe_unused]] int min_block_bytes) {
#ifdef __GLIBC__
  // By default glibc keeps freed blocks of up to 32 MiB in each thread's heap.
  mallopt(M_MMAP_THRESHOLD, min_block_bytes);      // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, 2 * min_block_bytes);  // NOLINT(concurrency-mt-unsafe)
#endif
}

void release_pages(std::span<const std::byte> pages) {
  ::madvise(const_cast<std::byte*>(pages.data()), pages.size(), MADV_DONTNEED);
}

void request_huge_pages(std::span<std::byte> pages) {
  ::madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
}

int open_unnamed_file(const std::filesystem::path& directory, mode_t mode) {
  // Linking the file needs /proc. NFS does not support O_TMPFILE.
  std::error_code ignored_error;
  if (!std::filesystem::exists(kProcFdDirectory, ignored_error)) return -1;
  return ::open(directory.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
}

int link_unnamed_file(int descriptor, const std::filesystem::path& path) {
  const std::string descriptor_path = std::string(kProcFdDirectory) + std::to_string(descriptor);
  return ::linkat(AT_FDCWD, descriptor_path.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW);
}

}  // namespace weald
