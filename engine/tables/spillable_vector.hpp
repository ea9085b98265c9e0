#pragma once

// Storage for the values of one column, which can be spilled to disk.

#include <filesystem>
#include <span>
#include <vector>

#include "util/file_descriptor.hpp"

namespace weald::tables {

/// An unlinked temporary file for values that do not fit in memory.
class SpillFile {
 public:
  struct Extent {
    std::size_t offset;
    std::size_t size;
  };

  explicit SpillFile(const std::filesystem::path& directory)
      : directory_(directory), file_(create_scratch_file(directory)) {}

  Extent write(std::span<const std::byte> bytes) {
    if (!write_all(file_.get(), bytes)) throw_file_error("write to directory", directory_);
    return {std::exchange(size_, size_ + bytes.size()), bytes.size()};
  }

  void read(Extent extent, std::byte* destination) const {
    for (std::size_t total_bytes_read = 0; total_bytes_read < extent.size;) {
      const ssize_t bytes_read =
          ::pread(file_.get(), destination + total_bytes_read, extent.size - total_bytes_read,
                  static_cast<off_t>(extent.offset + total_bytes_read));
      if (bytes_read <= 0) throw_file_error("read back from", directory_);
      total_bytes_read += bytes_read;
    }
  }

 private:
  std::filesystem::path directory_;
  FileDescriptor file_;
  std::size_t size_ = 0;
};

/// One column's values, in memory or in a spill file.
template <class T>
class SpillableVector {
 public:
  /// The values in memory: all of them, unless some are spilled and not loaded. unload() discards
  /// changes to loaded values.
  std::vector<T> resident;

  bool is_on_disk() const { return !extents_.empty(); }

  /// Appends `resident` to `file` and clears it.
  void spill(SpillFile& file) {
    extents_.push_back(file.write(std::as_bytes(std::span(resident))));
    spilled_count_ += resident.size();
    resident.clear();
  }

  /// Reads all spilled values back into `resident`.
  void load(const SpillFile& file) {
    if (!resident.empty() || spilled_count_ == 0) return;
    resident.resize(spilled_count_);
    std::byte* destination = std::as_writable_bytes(std::span(resident)).data();
    for (const SpillFile::Extent extent : extents_)
      file.read(extent, std::exchange(destination, destination + extent.size));
  }

  void unload() {
    if (is_on_disk()) resident = std::vector<T>();
  }

 private:
  std::vector<SpillFile::Extent> extents_;
  std::size_t spilled_count_ = 0;
};

}  // namespace weald::tables
