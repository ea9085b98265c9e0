#include "storage/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "util/disk.hpp"
#include "util/file_descriptor.hpp"
#include "util/message_format.hpp"
#include "util/thread_arena.hpp"

namespace weald {

namespace {

[[noreturn]] void throw_read_error(const std::filesystem::path& path, const std::string& reason) {
  throw FileError("cannot read " + quote_string(path.string()) + ": " + reason);
}

/// Opens `path` with O_NONBLOCK, because opening a FIFO would otherwise wait for a writer.
FileDescriptor open_for_reading(const std::filesystem::path& path) {
  return FileDescriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

std::size_t get_regular_file_size(int descriptor, const std::filesystem::path& path) {
  struct stat status {};
  if (descriptor < 0 || ::fstat(descriptor, &status) != 0) throw_file_error("read", path);
  if (!S_ISREG(status.st_mode)) throw_read_error(path, "it is not a regular file");
  return static_cast<std::size_t>(status.st_size);
}

void read_range(int descriptor, const std::filesystem::path& path, std::span<std::byte> bytes,
                std::size_t offset) {
  while (!bytes.empty()) {
    const ssize_t bytes_read =
        ::pread(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (bytes_read == 0) throw_read_error(path, "the file was truncated during the read");
    if (bytes_read < 0 && errno != EINTR) throw_file_error("read", path);
    bytes = bytes.subspan(std::max<ssize_t>(bytes_read, 0));
    offset += std::max<ssize_t>(bytes_read, 0);
  }
}

}  // namespace

bool file_has_signature(const std::filesystem::path& path, const FileFormat& format) {
  std::error_code ignored_error;
  // Read only regular files: reading from a pipe would consume bytes that the next reader needs.
  if (!std::filesystem::is_regular_file(path, ignored_error)) return false;
  std::array<char, kWordBytes> signature{};
  std::ifstream(path, std::ios::binary).read(signature.data(), signature.size());
  return has_signature(std::as_bytes(std::span(signature)), format);
}

Buffer<std::byte> read_file_with_signature(const std::filesystem::path& path,
                                           const FileFormat& format) {
  constexpr std::size_t kBytesPerTask = 4 << 20;
  const FileDescriptor file = open_for_reading(path);
  const std::size_t file_size = get_regular_file_size(file.get(), path);
  Buffer<std::byte> bytes(std::min(file_size, kWordBytes));
  read_range(file.get(), path, bytes.span(), 0);
  if (!has_signature(bytes.span(), format)) return bytes;
  bytes.ensure_capacity(file_size);
  ThreadArena(file_size > kBytesPerTask ? 0 : 1)
      .parallel_for_ranges(
          file_size, kBytesPerTask, [&](std::size_t begin, std::size_t end, std::size_t) {
            read_range(file.get(), path, bytes.span().subspan(begin, end - begin), begin);
          });
  return bytes;
}

std::shared_ptr<const MappedFile> copy_to_scratch_file(const std::filesystem::path& path,
                                                       const std::filesystem::path& directory) {
  constexpr std::size_t kBufferBytes = 256 << 10;
  const FileDescriptor source_file = open_for_reading(path);
  const std::size_t file_size = get_regular_file_size(source_file.get(), path);
  require_disk_space(std::array{PlannedFile{directory, static_cast<double>(file_size)}});
  const FileDescriptor scratch_file = create_scratch_file(directory);
  const Buffer<std::byte> buffer(kBufferBytes);
  for (std::size_t offset = 0; offset < file_size; offset += kBufferBytes) {
    const auto bytes = buffer.span().first(std::min(kBufferBytes, file_size - offset));
    read_range(source_file.get(), path, bytes, offset);
    if (!write_all(scratch_file.get(), bytes)) throw_file_error("write to directory", directory);
  }
  return std::make_shared<MappedFile>(scratch_file.get(), path);
}

MappedFile::MappedFile(const std::filesystem::path& path)
    : MappedFile(open_for_reading(path).get(), path) {}

MappedFile::MappedFile(int descriptor, const std::filesystem::path& path)
    : size_(get_regular_file_size(descriptor, path)) {
  if (size_ > 0) data_ = ::mmap(nullptr, size_, PROT_READ, MAP_SHARED, descriptor, 0);
  if (data_ == MAP_FAILED) throw_file_error("read", path);
}

MappedFile::~MappedFile() {
  if (size_ > 0) ::munmap(data_, size_);
}

}  // namespace weald
