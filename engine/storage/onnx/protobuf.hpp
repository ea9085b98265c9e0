#pragma once

// The subset of the Protocol Buffers wire format that the ONNX export needs.

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/leaf_sizes.hpp"

namespace weald {

class ProtobufMessage {
 public:
  using Sink = std::function<void(std::string_view)>;
  /// Passes the same bytes to the sink, in chunks, each time that it is called.
  using Generator = std::function<void(const Sink&)>;

  ProtobufMessage& add_integer(int field_number, std::uint64_t value) {
    return append_varint(field_number << 3).append_varint(value);
  }
  ProtobufMessage& add_string(int field_number, std::string_view value) {
    return append_field_header(field_number, value.size()).append_bytes(value);
  }
  ProtobufMessage& add_message(int field_number, const ProtobufMessage& value) {
    return append_field_header(field_number, value.size()).append(value);
  }

  /// Appends the tag and length of a length-delimited field with a payload of `size` bytes.
  ProtobufMessage& append_field_header(int field_number, std::size_t size) {
    return append_varint(field_number << 3 | 2).append_varint(size);
  }
  /// Appends a varint without a tag, such as an element of a packed repeated field.
  ProtobufMessage& append_varint(std::uint64_t value) {
    std::array<std::uint8_t, 10> encoded{};
    for (const std::uint8_t byte : std::span(encoded.data(), write_varint(encoded.data(), value)))
      bytes_.push_back(static_cast<char>(byte));
    return *this;
  }
  ProtobufMessage& append_bytes(std::string_view bytes) {
    bytes_ += bytes;
    return *this;
  }
  /// Appends an element of a tensor's `raw_data`.
  template <class Number>
  ProtobufMessage& append_little_endian(Number value) {
    return append_bytes({static_cast<const char*>(static_cast<const void*>(&value)), sizeof value});
  }

  ProtobufMessage& append(const ProtobufMessage& other) {
    for (const GeneratedPart& part : other.generated_parts_)
      generated_parts_.push_back({bytes_.size() + part.offset, part.generator});
    generated_size_ += other.generated_size_;
    return append_bytes(other.bytes_);
  }
  /// Appends bytes without storing them. Calls `generator` now to count the bytes, and again in
  /// write().
  ProtobufMessage& append_generated(Generator generator) {
    generator([&](std::string_view chunk) { generated_size_ += chunk.size(); });
    generated_parts_.push_back({bytes_.size(), std::move(generator)});
    return *this;
  }

  std::size_t size() const { return bytes_.size() + generated_size_; }

  void write(const Sink& sink) const {
    const std::string_view bytes = bytes_;
    std::size_t begin = 0;
    for (const auto& [offset, generator] : generated_parts_) {
      sink(bytes.substr(begin, offset - begin));
      generator(sink);
      begin = offset;
    }
    sink(bytes.substr(begin));
  }

 private:
  struct GeneratedPart {
    std::size_t offset;  ///< The insertion offset in `bytes_`.
    Generator generator;
  };

  std::string bytes_;
  std::vector<GeneratedPart> generated_parts_;
  std::size_t generated_size_ = 0;
};

}  // namespace weald
