#include "tables/csv/byte_stream.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "weald/error.hpp"

namespace weald::tables {
namespace {

constexpr std::size_t kInputBytes = 64 << 10;

Bytef* as_zlib_input(char* data) {
  return static_cast<Bytef*>(static_cast<void*>(data));
}

}  // namespace

ByteStream::ByteStream(std::string path)
    : path_(std::move(path)),
      file_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)),
      input_(kInputBytes, '\0') {
  if (file_.get() < 0) throw_read_error(std::generic_category().message(errno));
  refill_input();
  if (!std::string_view(pending_.data(), pending_.size()).starts_with("\x1f\x8b")) return;
  inflater_ = std::shared_ptr<z_stream>(new z_stream{}, [](z_stream* stream) {
    inflateEnd(stream);
    delete stream;
  });
  // Adding 16 to the window bits selects the gzip wrapper.
  if (inflateInit2(inflater_.get(), MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
}

void ByteStream::throw_read_error(const std::string& reason) const {
  throw FileError(fmt::format("cannot read '{}': {}", path_, reason));
}

std::size_t ByteStream::read_file(std::span<char> bytes) {
  std::size_t total_bytes_read = 0;
  while (total_bytes_read < bytes.size()) {
    const ssize_t bytes_read =
        ::read(file_.get(), bytes.data() + total_bytes_read, bytes.size() - total_bytes_read);
    if (bytes_read == 0) break;
    if (bytes_read < 0 && errno != EINTR) throw_read_error(std::generic_category().message(errno));
    total_bytes_read += std::max<ssize_t>(bytes_read, 0);
  }
  return total_bytes_read;
}

bool ByteStream::refill_input() {
  if (pending_.empty()) pending_ = std::span(input_).first(read_file(input_));
  return !pending_.empty();
}

std::size_t ByteStream::read(std::span<char> bytes) {
  if (inflater_) return decompress(bytes);
  const std::size_t buffered_byte_count = std::min(bytes.size(), pending_.size());
  std::ranges::copy(pending_.first(buffered_byte_count), bytes.begin());
  pending_ = pending_.subspan(buffered_byte_count);
  return buffered_byte_count + read_file(bytes.subspan(buffered_byte_count));
}

std::size_t ByteStream::decompress(std::span<char> bytes) {
  z_stream& stream = *inflater_;
  stream.next_out = as_zlib_input(bytes.data());
  stream.avail_out = static_cast<uInt>(bytes.size());
  while (stream.avail_out > 0) {
    const bool has_input = refill_input();
    if (is_between_members_) {
      if (!has_input) break;
      // Skip zero bytes, with which block devices and tar pad a file.
      pending_ = {std::ranges::find_if(pending_, std::identity()), pending_.end()};
      if (pending_.empty()) continue;
      if (pending_.front() != '\x1f') {
        throw_read_error(
            "other data follows the gzip data, such as appended plain rows or a corrupt member; "
            "decompress the parts separately, and pass them as several files");
      }
      inflateReset(&stream);
    }
    stream.next_in = as_zlib_input(pending_.data());
    stream.avail_in = static_cast<uInt>(pending_.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    pending_ = pending_.last(stream.avail_in);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END)
      throw_read_error("the gzip data is corrupt or truncated");
    is_between_members_ = status == Z_STREAM_END;
  }
  return bytes.size() - stream.avail_out;
}

}  // namespace weald::tables
