#pragma once

// The container format of all of Weald's files: a signature, a version, and checksummed blocks.
// Each checksum is seeded with the previous checksum, so it also covers the block order.

#include <array>
#include <functional>

#include "storage/binary.hpp"
#include "util/file_checks.hpp"
#include "util/hash.hpp"
#include "util/message_format.hpp"

namespace weald {

using ByteSink = std::function<void(std::span<const std::byte>)>;

struct FileFormat {
  /// A non-ASCII byte, five letters and CR LF. The non-letters detect a text-mode transfer.
  std::string_view signature;
  std::uint64_t version;
  const char* name;
  std::uint64_t first_version_with_input_rules;
};

inline constexpr FileFormat kModelFileFormat{"\x89WEALD\r\n", 6, "model", 3};
inline constexpr FileFormat kPreparedFileFormat{"\x89WDATA\r\n", 3, "prepared dataset", 2};
inline constexpr FileFormat kCheckpointFileFormat{"\x89WTREE\r\n", 2, "checkpoint", 2};

inline constexpr std::size_t kPreambleBytes = 2 * kWordBytes;

inline bool has_signature(std::span<const std::byte> bytes, const FileFormat& format) {
  return bytes.size() >= kWordBytes &&
         std::memcmp(bytes.data(), format.signature.data(), kWordBytes) == 0;
}

class BlockWriter {
 public:
  /// Writes the signature and version of a new file.
  BlockWriter(ByteSink sink, const FileFormat& format) : sink_(std::move(sink)) {
    sink_(std::as_bytes(std::span(format.signature)));
    write_uint64(format.version);
  }
  /// Appends to an existing file whose last block has `checksum`.
  BlockWriter(ByteSink sink, std::uint64_t checksum)
      : sink_(std::move(sink)), checksum_(checksum) {}

  void write(std::span<const std::byte> payload) {
    constexpr std::array<std::byte, kWordBytes> kZeros{};
    write_uint64(payload.size());
    sink_(payload);
    sink_(std::span(kZeros).first(align_to_word(payload.size()) - payload.size()));
    write_uint64(checksum_ = hash_bytes(payload, checksum_));
  }

 private:
  void write_uint64(std::uint64_t value) { sink_(std::as_bytes(std::span(&value, 1))); }

  ByteSink sink_;
  std::uint64_t checksum_ = 0;
};

struct Block {
  /// Returns `bytes`. Throws FileError if they do not match `checksum`.
  std::span<const std::byte> get_verified_bytes() const {
    const std::uint64_t actual_checksum = hash_bytes(bytes, seed);
    check_file_invariant(actual_checksum == checksum,
                         "the checksum of a block of {} bytes is {:016x}, expected {:016x}",
                         bytes.size(), actual_checksum, checksum);
    return bytes;
  }

  std::span<const std::byte> bytes;
  std::uint64_t checksum = 0;
  std::uint64_t seed = 0;
};

class BlockReader {
 public:
  /// Throws FileError unless `bytes` has the signature of `format`, and a version from 1 to
  /// `format.version`.
  BlockReader(std::span<const std::byte> bytes, const FileFormat& format) : reader_(bytes) {
    if (!has_signature(bytes, format))
      throw FileError(std::string("this is not a Weald ") + format.name);
    reader_.read_uint64();
    version_ = reader_.read_uint64();
    has_input_rules_ = version_ >= format.first_version_with_input_rules;
    if (version_ >= 1 && version_ <= format.version) return;
    throw FileError(std::string("the ") + format.name + " has format version " +
                    format_number(version_) + ", but this version of Weald supports up to " +
                    format_number(format.version) + "; upgrade Weald");
  }

  std::uint64_t get_version() const { return version_; }
  bool is_at_end() const { return reader_.is_at_end(); }
  void check_at_end() const { reader_.check_at_end("the last block"); }
  /// Whether the schema in this file has the fields for input rules.
  bool has_input_rules() const { return has_input_rules_; }

  Block read_block() {
    const auto bytes = reader_.read_byte_view();
    const std::uint64_t checksum = reader_.read_uint64();
    return {bytes, checksum, std::exchange(checksum_, checksum)};
  }

 private:
  BinaryReader reader_;
  std::uint64_t version_ = 0;
  bool has_input_rules_ = false;
  std::uint64_t checksum_ = 0;
};

/// Returns read(). Rethrows a FileError with `path` prepended to its message.
auto with_path_context(const std::string& path, auto read) {
  try {
    return read();
  } catch (const FileError& error) {
    throw FileError(path + ": " + error.what());
  }
}

}  // namespace weald
