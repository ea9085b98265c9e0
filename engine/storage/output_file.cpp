#include "weald/output_file.hpp"

#include <sys/stat.h>

#include <random>

#include "util/file_descriptor.hpp"
#include "util/message_format.hpp"
#include "util/platform.hpp"
#include "util/thread_arena.hpp"

namespace weald {
namespace {

namespace fs = std::filesystem;

/// Whether `path` names an open file descriptor. Such a path may resolve to a regular file that a
/// shell redirection is appending to.
bool is_stream_path(std::string_view path) {
  return path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

/// Follows symbolic links, even if the final target does not exist yet.
fs::path resolve_destination(const fs::path& path) {
  constexpr int kMaxLinkCount = 40;
  std::error_code ignored_error;  // Opening the directory reports the same error.
  fs::path destination = fs::absolute(path, ignored_error);
  for (int link_count = 0; fs::is_symlink(destination, ignored_error); ++link_count) {
    errno = ELOOP;
    if (link_count == kMaxLinkCount) throw_file_error("write", path);
    destination = destination.parent_path() / fs::read_symlink(destination, ignored_error);
  }
  return destination;
}

/// Copies the owner, group and mode of `source` to `descriptor`. Ignores errors, because only root
/// can change the owner of a file to another user.
void copy_ownership_and_mode(const fs::path& source, int descriptor) {
  struct stat status {};
  if (::stat(source.c_str(), &status) != 0) return;
  [[maybe_unused]] const bool has_group = ::fchown(descriptor, status.st_uid, status.st_gid) == 0 ||
                                          ::fchown(descriptor, -1, status.st_gid) == 0;
  // Set the mode last, since changing the owner clears the set-user-ID bit.
  ::fchmod(descriptor, status.st_mode & ~S_IFMT);
}

}  // namespace

OutputFile::OutputFile(const fs::path& path) : path_(path) {
  constexpr mode_t kReadWriteMode = 0666;  // Restricted by the umask.
  std::error_code ignored_error;           // open() reports the same error, with its cause.
  const fs::file_status status = fs::status(path, ignored_error);
  if (fs::exists(status) && (!fs::is_regular_file(status) || is_stream_path(path.native()))) {
    descriptor_ = ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor_ < 0) throw_file_error("write", path_);
    return;
  }
  if (fs::exists(status) && ::access(path.c_str(), W_OK) != 0) throw_file_error("write", path_);
  destination_path_ = resolve_destination(path);
  // Use the destination's directory, since a rename is atomic only within one file system.
  const fs::path directory = destination_path_.parent_path();
  temporary_path_ = directory / (".weald-" + format_number(::getpid()) + "-" +
                                 format_number(std::random_device()()));
  descriptor_ = open_unnamed_file(directory, kReadWriteMode);
  temporary_path_exists_ = descriptor_ < 0;
  if (temporary_path_exists_)
    descriptor_ =
        ::open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kReadWriteMode);
  if (descriptor_ < 0) throw_file_error("write", path_);
  copy_ownership_and_mode(destination_path_, descriptor_);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (temporary_path_exists_) ::unlink(temporary_path_.c_str());
}

void OutputFile::write(std::span<const std::byte> bytes) {
  StopScope::throw_if_stopped();
  if (!write_all(descriptor_, bytes)) throw_file_error("write", path_);
}

void OutputFile::commit() {
  const auto check_result = [this](int result) {
    if (result != 0) throw_file_error("write", path_);
  };
  if (temporary_path_.empty()) return check_result(::close(std::exchange(descriptor_, -1)));
  check_result(::fsync(descriptor_));
  if (!temporary_path_exists_) {
    check_result(link_unnamed_file(descriptor_, temporary_path_));
    temporary_path_exists_ = true;
  }
  check_result(::close(std::exchange(descriptor_, -1)));
  // Open the directory before the rename: an allocation failure after the rename would report an
  // error for a file that was saved.
  const FileDescriptor directory(
      ::open(destination_path_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  check_result(::rename(temporary_path_.c_str(), destination_path_.c_str()));
  temporary_path_exists_ = false;
  // Sync the directory so that the rename survives a power failure. Skip the sync if the directory
  // is unreadable, and ignore EINVAL from file systems that do not support it.
  if (directory.get() >= 0 && ::fsync(directory.get()) != 0 && errno != EINVAL)
    throw_file_error("write", path_);
}

}  // namespace weald
