#include "util/disk.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <map>

#include "util/memory.hpp"
#include "weald/error.hpp"

namespace weald {

std::filesystem::path resolve_scratch_directory(const std::string& scratch_directory) {
  return scratch_directory.empty() ? std::filesystem::temp_directory_path()
                                   : std::filesystem::path(scratch_directory);
}

std::string get_disk_space_error(std::span<const PlannedFile> files) {
  std::map<dev_t, double> bytes_by_device;
  for (const auto& [path, bytes] : files) {
    std::filesystem::path existing_path = std::filesystem::absolute(path);
    struct stat status {};
    while (::stat(existing_path.c_str(), &status) != 0 && existing_path.has_relative_path())
      existing_path = existing_path.parent_path();
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) continue;
    const double required_bytes = bytes_by_device[status.st_dev] += bytes;
    std::error_code error;
    const std::filesystem::space_info space = std::filesystem::space(existing_path, error);
    if (error || space.capacity == 0 || required_bytes <= static_cast<double>(space.available))
      continue;
    return fmt::format(
        "this job needs about {} of disk space for '{}', but only {} is free; free some space or "
        "choose another directory",
        format_byte_size(required_bytes), path.string(),
        format_byte_size(static_cast<double>(space.available)));
  }
  return {};
}

void require_disk_space(std::span<const PlannedFile> files) {
  if (const std::string message = get_disk_space_error(files); !message.empty())
    throw FileError(message);
}

}  // namespace weald
