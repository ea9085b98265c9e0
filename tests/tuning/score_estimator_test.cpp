// Scores that are extrapolated from few trees, against held-out scores of the full forest.

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

/// Fixes every option, so that the search scores only `options`.
SearchResult score_without_searching(const Dataset& data, const Options& options) {
  return tune(data, options,
              {.fixed_options = {"splitter", "max_features", "min_samples_split", "max_samples"}});
}

TEST(ScoreEstimator, PredictsHeldOutErrorOfSmallForest) {
  // The targets are -1 or 1, independent of the features, so the expected squared error on new rows
  // is 1 plus the mean squared prediction. Out of bag, most rows have only one or two votes.
  Rng rng(3);
  std::vector<double> x(4000 * 4);
  std::vector<double> y(4000);
  for (double& value : x) value = rng.uniform();
  for (double& value : y) value = rng.uniform_int(2) == 0 ? -1 : 1;
  const Dataset data(MatrixView::row_major(x.data(), y.size(), 4), Values(y));
  const auto result = score_without_searching(data, {.trees = 4, .max_features = 1});
  ASSERT_EQ(result.trials.size(), 1);

  std::vector<double> test_x(x.size());
  for (double& value : test_x) value = rng.uniform();
  double expected_squared_error = 1;
  for (const double prediction :
       result.best.forest.predict(MatrixView::row_major(test_x.data(), y.size(), 4)))
    expected_squared_error += prediction * prediction / static_cast<double>(y.size());
  EXPECT_NEAR(std::pow(result.trials[0].metrics.value().rmse, 2), expected_squared_error, 0.12);
  EXPECT_GT(std::pow(result.best.oob.value().metrics.value().rmse, 2),
            expected_squared_error + 0.3);
}

TEST(ScoreEstimator, PredictsLogLossOfLargerForest) {
  const Dataset data =
      SyntheticDataset(
          {.row_count = 3500, .class_count = 3, .is_weighted = true, .group_count = 700})
          .make_dataset();
  const auto result = score_without_searching(data, {.trees = 150});
  ASSERT_LT(result.tree_counts[0], 40);
  // The full forest gives each row 55 out-of-bag votes, which is close to 150.
  const double expected = result.best.oob.value().metrics.value().log_loss;
  const Options few_trees{.trees = static_cast<std::int64_t>(result.tree_counts[0]),
                          .calibration = Calibration::oob};
  const double unextrapolated = train(data, few_trees).oob.value().metrics.value().log_loss;
  EXPECT_NEAR(result.trials[0].metrics.value().log_loss, expected, (unextrapolated - expected) / 2);
}

TEST(ScoreEstimator, AppliesDecisionThreshold) {
  Rng rng(4);
  std::vector<double> x(6000 * 2);
  std::vector<int> y(6000);
  for (double& value : x) value = rng.uniform();
  for (std::size_t row = 0; row < y.size(); ++row)
    y[row] = rng.uniform() < 0.3 * std::pow(x[2 * row], 4) ? 1 : 0;
  const Dataset data(MatrixView::row_major(x.data(), y.size(), 2), Classes(y));
  for (const DecisionThreshold threshold :
       {DecisionThreshold(0.06), DecisionThreshold::balanced_accuracy()}) {
    // Without a threshold, the rare class is never predicted and the score is 0.5.
    const auto result =
        score_without_searching(data, {.min_samples_leaf = 30, .decision_threshold = threshold});
    const double expected = result.best.oob.value().metrics.value().balanced_accuracy;
    ASSERT_GT(expected, 0.7);
    EXPECT_NEAR(result.trials[0].metrics.value().balanced_accuracy, expected, 0.03);
  }
}

}  // namespace
}  // namespace weald::test
