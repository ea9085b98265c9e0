#pragma once

// Synthetic dataset and throughput reporting for the microbenchmarks.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <random>
#include <vector>

#include "weald/weald.hpp"

namespace weald::bench {

/// Uniform features and a noisy target that depends on the first three features.
struct SyntheticDataset {
  /// `class_count` = 0 generates a regression target.
  SyntheticDataset(std::size_t row_count, std::size_t column_count, std::size_t class_count)
      : values(row_count * column_count),
        x(MatrixView::row_major(values.data(), row_count, column_count)),
        y(row_count),
        is_regression(class_count == 0) {
    std::mt19937 generator(1);
    std::uniform_real_distribution<float> uniform;
    for (float& value : values) value = uniform(generator);
    for (std::size_t row = 0; row < row_count; ++row) {
      const double signal = (x(row, 0) + x(row, 1) * x(row, 2) + uniform(generator) / 4) / 2.25;
      y[row] = is_regression ? signal : static_cast<int>(signal * static_cast<double>(class_count));
    }
  }

  Target make_target() const { return is_regression ? Target(Values(y)) : Target(Classes(y)); }

  std::vector<float> values;
  MatrixView x;
  std::vector<double> y;
  bool is_regression;
};

inline void report_row_throughput(benchmark::State& state, std::size_t rows_per_iteration) {
  state.counters["rows/s"] = benchmark::Counter(static_cast<double>(rows_per_iteration),
                                                benchmark::Counter::kIsIterationInvariantRate);
}

}  // namespace weald::bench
