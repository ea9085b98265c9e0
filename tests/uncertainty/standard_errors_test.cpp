// Standard errors against closed forms. tests/python compares them with a brute-force jackknife.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "support/expectations.hpp"
#include "support/sparse_input.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

std::vector<double> predict_standard_errors(const StandardErrors& standard_errors, FeatureView x,
                                            int thread_count = 1) {
  std::vector<double> values(x.rows() * standard_errors.get_values_per_row());
  standard_errors.predict(x, values, thread_count);
  return values;
}

/// The sandwich estimate of the standard error of the weighted mean target, clustered by group.
double compute_mean_standard_error(const SyntheticDataset& data) {
  double total_weight = 0;
  double weighted_sum = 0;
  for (std::size_t row = 0; row < data.x.rows; ++row) {
    total_weight += data.get_weight(row);
    weighted_sum += data.get_weight(row) * data.y[0][row];
  }
  std::map<std::int64_t, double> influences;
  for (std::size_t row = 0; row < data.x.rows; ++row) {
    influences[data.groups.empty() ? static_cast<std::int64_t>(row) : data.groups[row]] +=
        data.get_weight(row) * (data.y[0][row] - weighted_sum / total_weight) / total_weight;
  }
  double variance = 0;
  for (const auto& entry : influences) variance += entry.second * entry.second;
  return std::sqrt(variance);
}

/// Trees without splits, so that the forest predicts the mean target.
Options make_mean_options(Options options) {
  options.trees = 2000;
  options.min_samples_split = 1000;
  options.oob = false;
  return options;
}

TEST(StandardErrors, EqualThoseOfAMeanForEverySamplingScheme) {
  for (const bool is_weighted : {false, true}) {
    for (const std::size_t group_count : {0, 30}) {
      const SyntheticDataset data({.row_count = 60,
                                   .class_count = 0,
                                   .is_weighted = is_weighted,
                                   .group_count = group_count});
      for (const Options& options : {Options{}, Options{.max_samples = 12},
                                     Options{.max_samples = 0.7, .bootstrap = false}}) {
        const Forest forest = train(data.make_dataset(), make_mean_options(options)).forest;
        const StandardErrors errors(forest, {.weights = data.weights, .groups = data.groups});
        EXPECT_NEAR(predict_standard_errors(errors, data.get_view().slice(0, 1))[0] /
                        compute_mean_standard_error(data),
                    1, 0.15)
            << is_weighted << ' ' << group_count << ' ' << options.max_samples.value;
      }
    }
  }
}

TEST(StandardErrors, AccountForBalancedClassWeights) {
  // The forest predicts 1/2 for any training set, apart from Monte Carlo noise.
  const SyntheticDataset data({.row_count = 60, .is_weighted = true});
  const Dataset dataset = data.make_dataset();
  const Forest forest =
      train(dataset, make_mean_options({.class_weight = ClassWeight::balanced()})).forest;
  const double tree_deviation = 0.5 / std::sqrt(60.0);
  EXPECT_LT(predict_standard_errors(StandardErrors(forest, dataset), data.get_view())[0],
            0.15 * tree_deviation);
}

TEST(StandardErrors, DependOnNeitherThreadsNorInstructionSetNorOtherRows) {
  // The first forest uses the Gram matrix, and the second the scores of its groups.
  for (const std::size_t group_count : {0, 13}) {
    const SyntheticDataset data(
        {.row_count = 600, .class_count = 3, .missing_fraction = 0.1, .group_count = group_count});
    const Dataset dataset = data.make_dataset();
    const Forest forest = train(dataset, {.trees = 37, .calibration = Calibration::oob}).forest;
    const StandardErrors errors(forest, dataset, 1);
    const std::vector<double> expected = predict_standard_errors(errors, data.x);
    EXPECT_THAT(expected, testing::Each(testing::AllOf(testing::Ge(0), testing::Le(0.5))));
    EXPECT_GT(std::ranges::max(expected), 0.05);
    EXPECT_EQ(
        predict_standard_errors(StandardErrors(forest, {.groups = data.groups}, 3), data.x, 3),
        expected);
    const CompressedMatrix<double, std::int32_t> sparse(data.x, true);
    EXPECT_EQ(predict_standard_errors(errors, sparse.get_view()), expected);
    EXPECT_THAT(predict_standard_errors(errors, data.get_view().slice(7, 1)),
                ElementsAre(expected[21], expected[22], expected[23]));
#ifdef __x86_64__
    const ScopedSimdOverride simd("baseline");
    EXPECT_EQ(predict_standard_errors(StandardErrors(forest, dataset), data.x), expected);
#endif
  }
}

TEST(StandardErrors, RecommendATreeCountThatEndsTheWarning) {
  const SyntheticDataset data({.row_count = 80, .class_count = 0});
  const auto estimate_noise = [&](std::size_t tree_count) {
    std::vector<double> values(data.x.rows);
    const Options options{.trees = static_cast<std::int64_t>(tree_count), .oob = false};
    return StandardErrors(train(data.make_dataset(), options).forest).predict(data.x, values);
  };
  const MonteCarloNoise noise = estimate_noise(20);
  EXPECT_THAT(noise.format_warning(),
              HasSubstr("train about " + std::to_string(noise.recommended_tree_count) + " trees"));
  EXPECT_EQ(estimate_noise(noise.recommended_tree_count).format_warning(), "");
}

TEST(StandardErrors, RejectForestsWhoseBagsAreEqual) {
  const Dataset data = SyntheticDataset({}).make_dataset();
  for (const Amount max_samples : {Amount::all(), Amount(1.0)}) {
    const Forest forest =
        train(data, {.trees = 5, .max_samples = max_samples, .bootstrap = false}).forest;
    EXPECT_THAT([&] { return StandardErrors(forest); },
                ThrowsWithMessage<OptionError>("enable bootstrap"));
  }
  EXPECT_THAT([&] { return StandardErrors(train(data, {.trees = 1}).forest); },
              ThrowsWithMessage<OptionError>("at least 2 trees"));
}

TEST(StandardErrors, RejectInputsThatGiveOtherBags) {
  SyntheticDataset data({.row_count = 100, .class_count = 0});
  for (std::int64_t row = 0; row < 100; ++row) data.groups.push_back(row / 4);
  // Without bootstrap, every bag has 40 rows whether or not it is sampled by group.
  for (const bool bootstrap : {true, false}) {
    const Options options{.trees = 10, .max_samples = 0.4, .bootstrap = bootstrap};
    const Forest forest = Forest::from_bytes(train(data.make_dataset(), options).forest.to_bytes());
    EXPECT_THAT([&] { return StandardErrors(forest); },
                ThrowsWithMessage<DataError>("weights and groups"));
    EXPECT_NO_THROW(StandardErrors(forest, {.groups = data.groups}));
    Options more_trees = options;
    more_trees.trees = 12;
    EXPECT_EQ(add_trees(forest, data.make_dataset(), more_trees).forest.to_bytes(),
              train(data.make_dataset(), more_trees).forest.to_bytes());
  }
}

TEST(StandardErrors, CanBeCancelled) {
  const SyntheticDataset data({.class_count = 0});
  const Forest forest = train(data.make_dataset(), {.trees = 5}).forest;
  std::stop_source source;
  source.request_stop();
  std::vector<double> values(data.x.rows);
  EXPECT_THROW(StandardErrors(forest, BagInputs(), 1, source.get_token()), Cancelled);
  EXPECT_THROW(StandardErrors(forest).predict(data.x, values, 1, source.get_token()), Cancelled);
}

}  // namespace
}  // namespace weald::test
