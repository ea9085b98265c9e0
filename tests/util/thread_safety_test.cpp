// Concurrent calls on a shared object. The CMake preset `threads` runs these tests under
// ThreadSanitizer.

#include <future>

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

/// Expects concurrent calls of task(thread_count) to return the same result as a sequential call.
void expect_same_result_concurrently(const auto& task) {
  std::vector<std::future<decltype(task(1))>> futures;
  for (const int thread_count : {1, 2, 0})
    futures.push_back(std::async(std::launch::async, task, thread_count));
  const auto expected = task(1);
  for (auto& future : futures) EXPECT_TRUE(future.get() == expected);
}

TEST(Threads, TrainConcurrentlyOnSharedDataset) {
  const TemporaryDirectory directory;
  const Dataset data =
      SyntheticDataset(
          {.row_count = 6000, .categorical_count = 1, .class_count = 3, .missing_fraction = 0.1})
          .make_dataset();
  data.save(directory / "data");
  for (const Dataset& shared_data : {data, Dataset::load(directory / "data")}) {
    expect_same_result_concurrently([&](int thread_count) {
      const auto [forest, oob] = train(shared_data, {.trees = 5, .threads = thread_count});
      return std::tuple(forest.to_bytes(), oob.value().curve,
                        oob_permutation_importance(forest, shared_data, thread_count).mean);
    });
  }
}

TEST(Threads, PredictConcurrentlyWithSharedForest) {
  const SyntheticDataset synthetic(
      {.row_count = 2000, .categorical_count = 1, .class_count = 0, .missing_fraction = 0.1});
  const Forest forest = train(synthetic.make_dataset(), {.trees = 10, .quantiles = true}).forest;
  const Explainer explainer(forest);
  const Quantiles quantiles(forest);
  const Intervals intervals(forest);
  expect_same_result_concurrently([&](int thread_count) {
    const MatrixView x = synthetic.get_view();
    std::vector results(4, std::vector<double>(x.rows()));
    results.emplace_back(2 * x.rows());
    results.emplace_back(70 * x.columns());
    forest.predict(x, results[0], thread_count);
    for (std::size_t row = 0; row < x.rows(); ++row)
      forest.predict(x.slice(row, 1), {&results[1][row], 1}, thread_count);
    quantiles.predict(x, std::array{0.5}, results[2], thread_count);
    results[3] = forest.error_curve(x, synthetic.make_targets(), {}, thread_count);
    intervals.predict(x, 0.9, results[4], thread_count);
    explainer.shap_values(x.slice(0, 70), results[5], thread_count);
    return results;
  });
}

}  // namespace
}  // namespace weald::test
