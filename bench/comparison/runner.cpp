// Trains and predicts on a dataset exported by the Python benchmark suite, and prints the times.
//
//   weald_suite_runner DIRECTORY TASK COLUMNS [OPTION=VALUE ...]
//
// DIRECTORY contains raw arrays: x_train and x_test (float32, row-major), y_train (float64, one
// contiguous block per output) and optionally weights (float64). The runner writes the array
// `predictions` (float64) there.

#include <iostream>
#include <span>
#include <vector>

#include "runner_support.hpp"
#include "weald/weald.hpp"

namespace {

namespace fs = std::filesystem;
using weald::bench::read_array;
using weald::bench::Stopwatch;

weald::Targets make_targets(std::span<const double> y, std::size_t row_count, bool is_regression) {
  weald::Targets targets;
  for (; !y.empty(); y = y.subspan(row_count)) {
    targets.push_back(is_regression ? weald::Target(weald::Values(y.first(row_count)))
                                    : weald::Target(weald::Classes(y.first(row_count))));
  }
  return targets;
}

void run_benchmark(const fs::path& directory, bool is_regression, std::size_t column_count,
                   const weald::Options& options) {
  const auto x_train = read_array<float>(directory / "x_train");
  const auto y_train = read_array<double>(directory / "y_train");
  const auto weights = read_array<double>(directory / "weights");
  const auto x_test = read_array<float>(directory / "x_test");
  const auto train_matrix =
      weald::MatrixView::row_major(x_train.data(), x_train.size() / column_count, column_count);
  const auto test_matrix =
      weald::MatrixView::row_major(x_test.data(), x_test.size() / column_count, column_count);

  const auto fit = [&](const weald::Options& fit_options) {
    const weald::Dataset data(train_matrix,
                              make_targets(y_train, train_matrix.rows(), is_regression),
                              {.weights = weights, .threads = options.threads});
    return weald::train(data, fit_options).forest;
  };
  weald::Options oob_options = options;
  oob_options.oob = true;
  // Warm-up: every library fits once before timing, to start its threads and fault in its memory.
  Stopwatch stopwatch;
  fit(options);
  stopwatch.measure_lap();
  fit(oob_options);
  const double fit_with_oob_seconds = stopwatch.measure_lap();
  const weald::Forest forest = fit(options);
  const double fit_seconds = stopwatch.measure_lap();
  std::vector<double> predictions(test_matrix.rows() * forest.schema().outputs.size());
  forest.predict(test_matrix, predictions, options.threads);
  const double predict_seconds = stopwatch.measure_lap();

  weald::OutputFile file(directory / "predictions");
  file.write(std::as_bytes(std::span(predictions)));
  file.commit();
  std::cout << R"({"fit": )" << fit_seconds << R"(, "fit_with_oob": )" << fit_with_oob_seconds
            << R"(, "predict": )" << predict_seconds << R"(, "bytes": )" << forest.to_bytes().size()
            << "}\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  weald::Options options{.oob = false};
  for (std::size_t i = 3; i < arguments.size(); ++i) {
    const std::size_t separator_index = arguments[i].find('=');
    options.set(arguments[i].substr(0, separator_index), arguments[i].substr(separator_index + 1));
  }
  run_benchmark(arguments.at(0), arguments.at(1) == "regression", std::stoul(arguments.at(2)),
                options);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
