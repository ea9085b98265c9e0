#pragma once

// The operating system's services beyond POSIX. Each platform_NAME.cpp implements all of them, and
// the CMake variable WEALD_PLATFORM selects one. platform_posix.cpp has the defaults for a port.

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

#include "weald/export.hpp"

namespace weald {

/// The bytes that this process can still allocate: the minimum of the system's available memory and
/// what remains under the limits of its container and its address space.
std::uint64_t read_available_memory();

/// The resident set size, mapped files included, or 0 if it is unknown. It does not allocate.
std::uint64_t read_resident_memory();

/// The CPU quota of the process's container, rounded up to an integer number of CPUs.
std::optional<std::uint64_t> read_cpu_quota();

/// Returns the allocator's free pages to the system.
WEALD_API void trim_heap();

/// Makes the allocator return freed blocks of `min_block_bytes` or more to the system at once.
WEALD_API void set_heap_release_threshold(int min_block_bytes);

/// Evicts the page-aligned `pages` from the resident set. A file mapping reads them again on
/// demand; other memory may lose its contents.
WEALD_API void release_pages(std::span<const std::byte> pages);

/// Asks for the page-aligned `pages` to be backed by huge pages.
WEALD_API void request_huge_pages(std::span<std::byte> pages);

/// Opens a new file in `directory` for writing. It has no name, so it disappears if the process is
/// killed. Returns -1 if the system or the file system does not support that.
int open_unnamed_file(const std::filesystem::path& directory, mode_t mode);

/// Gives the name `path` to a file from open_unnamed_file(). Returns 0, or -1 with errno set.
int link_unnamed_file(int descriptor, const std::filesystem::path& path);

}  // namespace weald
