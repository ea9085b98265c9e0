#pragma once

// Utilities shared by the C++ runners that the Python benchmarks launch.

#include <chrono>
#include <filesystem>
#include <fstream>
#include <utility>
#include <vector>

namespace weald::bench {

/// Reads a raw binary array. Returns an empty vector if `path` does not exist.
template <class T>
std::vector<T> read_array(const std::filesystem::path& path) {
  std::vector<T> values(std::filesystem::exists(path) ? std::filesystem::file_size(path) / sizeof(T)
                                                      : 0);
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()),  // NOLINT(*-reinterpret-cast)
            static_cast<std::streamsize>(values.size() * sizeof(T)));
  return values;
}

class Stopwatch {
 public:
  /// Returns the seconds elapsed since construction or the previous call.
  double measure_lap() {
    const auto start_time = std::exchange(lap_start_time_, std::chrono::steady_clock::now());
    return std::chrono::duration<double>(lap_start_time_ - start_time).count();
  }

 private:
  std::chrono::steady_clock::time_point lap_start_time_ = std::chrono::steady_clock::now();
};

}  // namespace weald::bench
