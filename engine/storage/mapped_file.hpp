#pragma once

// Read-only file access, by copying or by memory mapping.

#include <cstddef>
#include <filesystem>
#include <span>

#include "storage/blocks.hpp"
#include "util/buffer.hpp"

namespace weald {

/// Whether `path` is a regular file that begins with the signature of `format`.
bool file_has_signature(const std::filesystem::path& path, const FileFormat& format);

/// Reads a regular file into memory. If the file does not begin with the signature of `format`,
/// returns only its first kWordBytes bytes. Throws FileError if the file cannot be read.
Buffer<std::byte> read_file_with_signature(const std::filesystem::path& path,
                                           const FileFormat& format);

/// A read-only memory mapping of a regular file.
class MappedFile {
 public:
  /// Maps the file at `path`. Throws FileError if it cannot be read.
  explicit MappedFile(const std::filesystem::path& path);
  /// Maps the open file `descriptor`. `path` is used only in error messages.
  MappedFile(int descriptor, const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> get_bytes() const {
    return {static_cast<const std::byte*>(data_), size_};
  }

 private:
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

/// Copies the file at `path` to an unlinked temporary file in `directory`, and maps the copy.
std::shared_ptr<const MappedFile> copy_to_scratch_file(const std::filesystem::path& path,
                                                       const std::filesystem::path& directory);

}  // namespace weald
