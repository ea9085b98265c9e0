#pragma once

// The inputs and the report that weald_interface_runner shares between the C++ and the C API.

#include <algorithm>
#include <iostream>

#include "runner_support.hpp"
#include "weald/weald.hpp"

namespace weald::bench {

inline constexpr std::array kQuantileLevels{0.05, 0.95};
inline constexpr std::array kCurveTimes{30.0, 90.0, 365.0};

class TimingReport {
 public:
  ~TimingReport() { std::cout << "}\n"; }

  /// Returns the result of `operation`, whose destruction is not timed.
  auto time_operation(const char* name, auto operation) {
    stopwatch_.measure_lap();
    if constexpr (std::is_void_v<decltype(operation())>) {
      operation();
      print_seconds(name, stopwatch_.measure_lap());
    } else {
      auto result = operation();
      print_seconds(name, stopwatch_.measure_lap());
      return result;
    }
  }

  /// Reports the mean time of predict(row) over the first rows of `x`, in row-major order.
  void time_single_rows(const Matrix& x, auto predict) {
    const std::size_t row_count = std::min<std::size_t>(x.rows, 1000);
    std::vector<double> values;
    values.reserve(row_count * x.columns);
    for (std::size_t index = 0; index < row_count * x.columns; ++index)
      values.push_back(MatrixView(x)(index / x.columns, index % x.columns));
    stopwatch_.measure_lap();
    for (std::size_t row = 0; row < row_count; ++row)
      predict(std::span(values).subspan(row * x.columns, x.columns));
    print_seconds("one row", stopwatch_.measure_lap() / static_cast<double>(row_count));
  }

 private:
  void print_seconds(const char* name, double seconds) {
    std::cout << std::exchange(separator_, ",") << '"' << name << "\":" << seconds;
  }

  Stopwatch stopwatch_;
  const char* separator_ = "{";
};

struct BenchmarkInputs {
  BenchmarkInputs(const std::filesystem::path& directory, std::size_t column_count,
                  std::size_t categorical_count)
      : feature_values(read_array<double>(directory / "x")),
        labels(Classes(read_array<double>(directory / "label"))),
        regression_targets(Values(read_array<double>(directory / "amount"))),
        times(read_array<double>(directory / "time")),
        events(read_array<double>(directory / "event")) {
    const std::size_t row_count = labels.rows();
    for (std::size_t column = 0; column < column_count; ++column) {
      const auto values = std::span(feature_values).subspan(column * row_count, row_count);
      const std::string name = std::string("x").append(std::to_string(column));
      if (column + categorical_count < column_count) {
        table.push_back(Column::numbers(name, values));
        continue;
      }
      const auto& column_codes = codes.emplace_back(values.begin(), values.end());
      std::vector<std::string> categories(std::ranges::max(column_codes) + 1, "k");
      for (std::size_t category = 0; category < categories.size(); ++category)
        categories[category] += std::to_string(category);
      table.push_back(Column::categories(name, column_codes, categories));
    }
  }

  std::vector<double> feature_values;
  Target labels;
  Target regression_targets;
  std::vector<double> times;
  std::vector<double> events;
  std::vector<std::vector<std::int32_t>> codes;
  Table table;
};

/// Times the features that the C API has.
void run_c_benchmarks(const std::filesystem::path& directory, const BenchmarkInputs& inputs,
                      std::size_t shap_row_count);

}  // namespace weald::bench
