#pragma once

// The CPU and memory limits of the process's cgroup and its ancestors, in version 1 or 2.

#include <cstdint>
#include <filesystem>
#include <optional>

namespace weald {

struct CgroupFiles {
  std::filesystem::path membership = "/proc/self/cgroup";
  std::filesystem::path mount_point = "/sys/fs/cgroup";
};

/// The minimum CPU quota, rounded up to an integer number of CPUs.
std::optional<std::uint64_t> read_cgroup_cpu_limit(const CgroupFiles& files = {});

/// The minimum number of bytes remaining under any hard or soft limit. All processes of a cgroup
/// count toward its usage, but its reclaimable page cache does not.
std::optional<std::uint64_t> read_cgroup_free_memory(const CgroupFiles& files = {});

}  // namespace weald
