#pragma once

// Binary encoding of the fields in Weald's files: 64-bit little-endian integers, and
// length-prefixed arrays that are zero-padded to a multiple of 8 bytes.

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "util/file_checks.hpp"

namespace weald {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::size_t kWordBytes = 8;

inline std::size_t align_to_word(std::size_t byte_count) {
  return (byte_count + kWordBytes - 1) / kWordBytes * kWordBytes;
}

class BinaryWriter {
 public:
  void write_uint64(std::uint64_t value) { append_padded(std::as_bytes(std::span(&value, 1))); }

  template <class Range>
  void write_array(const Range& range) {
    write_uint64(std::size(range));
    write_elements(range);
  }

  /// Writes the elements of `range` without a length prefix.
  template <class Range>
  void write_elements(const Range& range) {
    append_padded(std::as_bytes(std::span(range)));
  }

  void write_strings(const std::vector<std::string>& strings) {
    write_uint64(strings.size());
    for (const std::string& text : strings) write_array(text);
  }

  std::vector<std::byte>& get_buffer() { return buffer_; }

 private:
  void append_padded(std::span<const std::byte> bytes) {
    buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
    buffer_.resize(align_to_word(buffer_.size()));
  }

  std::vector<std::byte> buffer_;
};

/// Throws FileError instead of reading out of bounds, and never allocates more than the input size.
/// The input must be 8-byte aligned.
class BinaryReader {
 public:
  explicit BinaryReader(std::span<const std::byte> bytes) : remaining_bytes_(bytes) {}

  bool is_at_end() const { return remaining_bytes_.empty(); }
  /// Throws FileError if any input remains after `last_field`.
  void check_at_end(const char* last_field_name) const {
    check_file_invariant(is_at_end(), "{} bytes follow {}, expected 0", remaining_bytes_.size(),
                         last_field_name);
  }

  std::uint64_t read_uint64() {
    std::uint64_t value = 0;
    std::memcpy(&value, consume_bytes(sizeof value).data(), sizeof value);
    return value;
  }

  std::uint64_t read_bounded_uint64(const char* field_name, std::uint64_t max_value) {
    const std::uint64_t value = read_uint64();
    check_field_in_range(field_name, value, 0, max_value);
    return value;
  }

  /// Reads a length prefix, and checks that the remaining input can hold that many elements of at
  /// least `element_size` bytes.
  std::size_t read_length(std::size_t element_size = kWordBytes) {
    const std::uint64_t length = read_uint64();
    check_file_invariant(length <= remaining_bytes_.size() / element_size,
                         "a length prefix is {}, expected at most {}; the file may be truncated",
                         length, remaining_bytes_.size() / element_size);
    return length;
  }

  /// Reads a length-prefixed byte array without copying it.
  std::span<const std::byte> read_byte_view() { return consume_bytes(read_length(1)); }

  template <class Container>
  void read_array(Container& output) {
    std::span<const typename Container::value_type> elements;
    read_elements(elements, read_length(sizeof(typename Container::value_type)));
    output.assign(elements.begin(), elements.end());
  }

  /// Sets `output` to a view of the next `length` elements, which have no length prefix.
  template <class T>
  void read_elements(std::span<const T>& output, std::size_t length) {
    output = {
        static_cast<const T*>(static_cast<const void*>(consume_bytes(length * sizeof(T)).data())),
        length};
  }

  std::string read_string() {
    std::string value;
    read_array(value);
    return value;
  }

  std::vector<std::string> read_strings() {
    std::vector<std::string> strings(read_length());
    for (std::string& item : strings) read_array(item);
    return strings;
  }

 private:
  std::span<const std::byte> consume_bytes(std::size_t byte_count) {
    check_file_invariant(align_to_word(byte_count) <= remaining_bytes_.size(),
                         "{} bytes remain, expected at least {}; the file may be truncated",
                         remaining_bytes_.size(), align_to_word(byte_count));
    return std::exchange(remaining_bytes_, remaining_bytes_.subspan(align_to_word(byte_count)))
        .first(byte_count);
  }

  std::span<const std::byte> remaining_bytes_;
};

}  // namespace weald
