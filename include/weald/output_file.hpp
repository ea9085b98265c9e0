#pragma once

// Atomic file output.

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

#include "weald/export.hpp"

namespace weald {

/// A file that is created or replaced atomically by commit(). Until then an existing file at `path`
/// is unchanged. Devices and pipes are written directly.
class WEALD_API OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

 private:
  std::filesystem::path path_;              ///< The path as passed to the constructor.
  std::filesystem::path destination_path_;  ///< `path_` with symbolic links resolved.
  std::filesystem::path temporary_path_;    ///< Empty for a device or a pipe.
  bool temporary_path_exists_ = false;      ///< False while the file has no name.
  int descriptor_ = -1;
};

}  // namespace weald
