#pragma once

// Sequential file input with transparent gzip decompression.

#include <memory>
#include <span>
#include <string>

#include "util/file_descriptor.hpp"

struct z_stream_s;  // NOLINT(readability-identifier-naming): declared by zlib.

namespace weald::tables {

/// The bytes of a file or pipe, decompressed if it is gzip. zlib's gzread() is not used, because it
/// silently ignores whatever follows the last intact gzip member.
class ByteStream {
 public:
  explicit ByteStream(std::string path);

  /// Fills `bytes`, unless the data ends first. Returns the number of bytes written.
  std::size_t read(std::span<char> bytes);

  [[noreturn]] void throw_read_error(const std::string& reason) const;

 private:
  std::size_t read_file(std::span<char> bytes);
  /// Makes `pending_` nonempty, or returns false at the end of the file.
  bool refill_input();
  std::size_t decompress(std::span<char> bytes);

  std::string path_;
  FileDescriptor file_;
  std::string input_;
  std::span<char> pending_;               ///< The part of `input_` that is not yet consumed.
  std::shared_ptr<z_stream_s> inflater_;  ///< Null for a plain file.
  bool is_between_members_ = false;
};

}  // namespace weald::tables
