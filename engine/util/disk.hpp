#pragma once

// The scratch directory, and free space in file systems.

#include <filesystem>
#include <span>
#include <string>

#include "weald/export.hpp"

namespace weald {

/// Returns `scratch_directory` if it is nonempty, and otherwise the system's temporary directory.
std::filesystem::path resolve_scratch_directory(const std::string& scratch_directory);

/// A file that a job will write. The file need not exist, and `path` may name its directory.
struct PlannedFile {
  std::filesystem::path path;
  double bytes;
};

/// Returns an error message if some file system has too little free space for its `files`, and
/// otherwise an empty string. Pipes, devices and file systems of unknown size always pass.
std::string get_disk_space_error(std::span<const PlannedFile> files);

/// Throws FileError with the message of get_disk_space_error(), unless it is empty.
WEALD_API void require_disk_space(std::span<const PlannedFile> files);

}  // namespace weald
