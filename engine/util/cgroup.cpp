#include "util/cgroup.hpp"

#include <algorithm>
#include <fstream>
#include <string>

namespace weald {
namespace {

using OptionalCount = std::optional<std::uint64_t>;

/// Reads the number at `index` in a file of numbers. Returns nullopt for "max", -1 or a missing
/// file.
OptionalCount read_cgroup_number(const std::filesystem::path& path, int index = 0) {
  std::ifstream file(path);
  std::int64_t number = -1;
  for (int i = 0; i <= index; ++i) file >> number;
  return file && number >= 0 ? OptionalCount(number) : std::nullopt;
}

OptionalCount select_min_limit(OptionalCount a, OptionalCount b) {
  return a && b ? std::min(a, b) : a ? a : b;
}

/// The minimum of read_limit(directory, is_version_2) over the cgroups that apply to `controller`.
OptionalCount find_min_cgroup_limit(const CgroupFiles& files, const std::string& controller,
                                    auto read_limit) {
  OptionalCount min_limit;
  std::ifstream membership_file(files.membership);
  for (std::string hierarchy_id, controllers, path;
       std::getline(membership_file, hierarchy_id, ':') &&
       std::getline(membership_file, controllers, ':') && std::getline(membership_file, path);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 &&
        (',' + controllers + ',').find(',' + controller + ',') == std::string::npos)
      continue;
    std::filesystem::path directory =
        is_version_2 ? files.mount_point : files.mount_point / controller;
    min_limit = select_min_limit(min_limit, read_limit(directory, is_version_2));
    for (const auto& name : std::filesystem::path(path).relative_path())
      min_limit = select_min_limit(min_limit, read_limit(directory /= name, is_version_2));
  }
  return min_limit;
}

std::uint64_t read_page_cache_bytes(const std::filesystem::path& directory, bool is_version_2) {
  const std::string prefix = is_version_2 ? "" : "total_";
  std::ifstream file(directory / "memory.stat");
  std::uint64_t total_bytes = 0;
  std::uint64_t bytes = 0;
  for (std::string key; file >> key >> bytes;) {
    if (key == prefix + "active_file" || key == prefix + "inactive_file") total_bytes += bytes;
  }
  return total_bytes;
}

}  // namespace

OptionalCount read_cgroup_cpu_limit(const CgroupFiles& files) {
  return find_min_cgroup_limit(
      files, "cpu", [](const auto& directory, bool is_version_2) -> OptionalCount {
        const auto quota_us =
            read_cgroup_number(directory / (is_version_2 ? "cpu.max" : "cpu.cfs_quota_us"));
        const auto period_us = is_version_2 ? read_cgroup_number(directory / "cpu.max", 1)
                                            : read_cgroup_number(directory / "cpu.cfs_period_us");
        if (!quota_us || !period_us || *period_us == 0) return {};
        return std::max<std::uint64_t>((*quota_us + *period_us - 1) / *period_us, 1);
      });
}

OptionalCount read_cgroup_free_memory(const CgroupFiles& files) {
  return find_min_cgroup_limit(
      files, "memory", [](const auto& directory, bool is_version_2) -> OptionalCount {
        const OptionalCount limit_bytes =
            is_version_2 ? select_min_limit(read_cgroup_number(directory / "memory.max"),
                                            read_cgroup_number(directory / "memory.high"))
                         : read_cgroup_number(directory / "memory.limit_in_bytes");
        if (!limit_bytes) return {};
        std::uint64_t used_bytes =
            read_cgroup_number(directory /
                               (is_version_2 ? "memory.current" : "memory.usage_in_bytes"))
                .value_or(0);
        used_bytes -= std::min(used_bytes, read_page_cache_bytes(directory, is_version_2));
        return *limit_bytes - std::min(*limit_bytes, used_bytes);
      });
}

}  // namespace weald
