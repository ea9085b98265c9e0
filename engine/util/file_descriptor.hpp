#pragma once

// An owning POSIX file descriptor, and helpers for file I/O.

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <system_error>
#include <utility>

#include "weald/error.hpp"

namespace weald {

/// Closes the descriptor on destruction. get() is negative if no file is open.
class FileDescriptor {
 public:
  explicit FileDescriptor(int descriptor = -1) : descriptor_(descriptor) {}
  FileDescriptor(FileDescriptor&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~FileDescriptor() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

/// Throws FileError with the message "cannot `verb` '`path`'" and the description of errno.
[[noreturn]] inline void throw_file_error(const char* verb, const std::filesystem::path& path) {
  const int error_number = errno;
  throw FileError(std::string("cannot ") + verb + " '" + path.string() +
                  "': " + std::generic_category().message(error_number));
}

/// Writes all of `bytes`, retrying on EINTR. On failure, returns false with errno set.
inline bool write_all(int descriptor, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written_bytes = ::write(descriptor, bytes.data(), bytes.size());
    if (written_bytes < 0 && errno != EINTR) return false;
    if (written_bytes > 0) bytes = bytes.subspan(written_bytes);
  }
  return true;
}

/// Creates an unlinked temporary file in `directory`, so that it is deleted however the process
/// exits.
inline FileDescriptor create_scratch_file(const std::filesystem::path& directory) {
  std::string path_template = directory / ".weald-XXXXXX";
  FileDescriptor file(::mkostemp(path_template.data(), O_CLOEXEC));
  if (file.get() < 0) throw_file_error("write to directory", directory);
  ::unlink(path_template.c_str());
  return file;
}

}  // namespace weald
