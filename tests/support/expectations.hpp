#pragma once

// Matchers and RAII helpers shared by the tests.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <sstream>
#include <string>

namespace weald::test {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Matches a callable that throws `Exception` with `text` in its message.
template <class Exception>
// NOLINTNEXTLINE(readability-identifier-naming): a matcher.
auto ThrowsWithMessage(const std::string& text) {
  return testing::ThrowsMessage<Exception>(HasSubstr(text));
}

// NOLINTNEXTLINE(readability-identifier-naming): a matcher.
inline auto AllNear(const std::vector<double>& expected_values, double tolerance) {
  return testing::Pointwise(testing::NanSensitiveDoubleNear(tolerance), expected_values);
}

// NOLINTBEGIN(concurrency-mt-unsafe): nothing else runs while the environment changes.
class ScopedSimdOverride {
 public:
  explicit ScopedSimdOverride(const char* instruction_set) {
    setenv("WEALD_SIMD", instruction_set, 1);
  }
  ~ScopedSimdOverride() { unsetenv("WEALD_SIMD"); }
};
// NOLINTEND(concurrency-mt-unsafe)

/// Creates a unique temporary directory, and removes it recursively on destruction.
class TemporaryDirectory {
 public:
  TemporaryDirectory() {
    std::string path = testing::TempDir() + "/weald-XXXXXX";
    if (mkdtemp(path.data()) == nullptr)
      throw std::runtime_error("cannot create the directory " + path);
    directory_ = path;
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() { std::filesystem::remove_all(directory_); }

  std::filesystem::path operator/(const std::string& name) const { return directory_ / name; }
  std::ptrdiff_t count_files() const {
    return std::distance(std::filesystem::directory_iterator(directory_), {});
  }

  void write(const std::string& name, std::string_view text) const {
    std::ofstream(directory_ / name, std::ios::binary) << text;
  }
  std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(directory_ / name, std::ios::binary).rdbuf();
    return text.str();
  }

 private:
  std::filesystem::path directory_;
};

}  // namespace weald::test
