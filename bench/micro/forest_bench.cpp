// Benchmarks dataset preparation, training and prediction through the public API. A class count of
// 0 means regression.

#include <thread>

#include "synthetic.hpp"

namespace weald::bench {
namespace {

constexpr int kTreeCount = 32;

struct BenchmarkCase : SyntheticDataset {
  explicit BenchmarkCase(const benchmark::State& state)
      : SyntheticDataset(state.range(0), state.range(1), state.range(2)),
        thread_count(static_cast<int>(state.range(3))) {}

  Dataset make_dataset() const { return {x, make_target(), {.threads = thread_count}}; }
  Options make_options() const {
    return {
        .trees = kTreeCount, .threads = thread_count, .max_features = Amount::sqrt(), .oob = false};
  }
  Forest train_forest() const { return train(make_dataset(), make_options()).forest; }

  int thread_count;
};

/// Varies the row, column, class and thread counts, one at a time.
void add_case_arguments(benchmark::internal::Benchmark* bench) {
  const int core_count = static_cast<int>(std::thread::hardware_concurrency());
  bench->ArgNames({"rows", "columns", "classes", "threads"})
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
  for (const int row_count : {1000, 10'000, 1'000'000}) bench->Args({row_count, 20, 2, core_count});
  for (const int column_count : {3, 500}) bench->Args({100'000, column_count, 2, core_count});
  for (const int class_count : {0, 10, 1000}) bench->Args({100'000, 20, class_count, core_count});
  for (int thread_count = 1; thread_count < 2 * core_count; thread_count *= 2)
    bench->Args({100'000, 20, 2, std::min(thread_count, core_count)});
}

void prepare_dataset(benchmark::State& state) {
  const BenchmarkCase benchmark_case(state);
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(benchmark_case.make_dataset());
  report_row_throughput(state, benchmark_case.x.rows());
}

void train_model(benchmark::State& state, bool exact, bool oob) {
  const BenchmarkCase benchmark_case(state);
  const Dataset data = benchmark_case.make_dataset();
  Options options = benchmark_case.make_options();
  options.exact = exact;
  options.oob = oob;
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(train(data, options));
  report_row_throughput(state, benchmark_case.x.rows());
}

void predict_batch(benchmark::State& state) {
  const BenchmarkCase benchmark_case(state);
  const Forest forest = benchmark_case.train_forest();
  std::vector<double> predictions(benchmark_case.x.rows());
  for ([[maybe_unused]] auto iteration : state)
    forest.predict(benchmark_case.x, predictions, benchmark_case.thread_count);
  report_row_throughput(state, benchmark_case.x.rows());
}

void predict_row(benchmark::State& state) {
  const BenchmarkCase benchmark_case(state);
  const Forest forest = benchmark_case.train_forest();
  double prediction = 0;
  std::size_t row = 0;
  for ([[maybe_unused]] auto iteration : state)
    forest.predict(benchmark_case.x.slice(row++ % benchmark_case.x.rows(), 1), {&prediction, 1});
  report_row_throughput(state, 1);
}

void load_model(benchmark::State& state) {
  const BenchmarkCase benchmark_case(state);
  const auto bytes = benchmark_case.train_forest().to_bytes();
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(Forest::from_bytes(bytes));
  state.SetBytesProcessed(static_cast<std::int64_t>(state.iterations() * bytes.size()));
}

BENCHMARK(prepare_dataset)->Apply(add_case_arguments);
BENCHMARK_CAPTURE(train_model, without_oob, false, false)->Apply(add_case_arguments);
BENCHMARK_CAPTURE(train_model, with_oob, false, true)->Apply(add_case_arguments);
BENCHMARK_CAPTURE(train_model, exact, true, false)->Apply(add_case_arguments);
BENCHMARK(predict_batch)->Apply(add_case_arguments);
BENCHMARK(predict_row)->Apply(add_case_arguments)->Unit(benchmark::kMicrosecond);
BENCHMARK(load_model)->Apply(add_case_arguments);

}  // namespace
}  // namespace weald::bench
