// Tests bag sampling by reading the leaf weights of trees that have one leaf per row.

#include <numeric>

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

std::vector<double> make_sequence(std::size_t row_count) {
  std::vector<double> values(row_count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

/// Returns the sample weights, indexed by [tree][row].
std::vector<std::vector<double>> sample_bags(std::size_t row_count, const Options& options,
                                             const DatasetOptions& dataset_options = {}) {
  const auto x = make_sequence(row_count);
  const Forest forest =
      train(Dataset(make_column_view(x), Values(x), dataset_options), options).forest;
  std::vector bags(forest.tree_count(), std::vector<double>(row_count));
  for (std::size_t tree_index = 0; tree_index < bags.size(); ++tree_index) {
    for (const TreeNode& node : forest.tree(tree_index)) {
      if (node.is_leaf())
        bags[tree_index].at(static_cast<std::size_t>(node.value[0])) = node.weight;
    }
  }
  return bags;
}

double compute_sum(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

std::vector<double> compute_mean_bag(const std::vector<std::vector<double>>& bags) {
  std::vector<double> means(bags[0].size());
  for (const auto& bag : bags) {
    for (std::size_t row = 0; row < bag.size(); ++row)
      means[row] += bag[row] / static_cast<double>(bags.size());
  }
  return means;
}

TEST(Bootstrap, ContainsExpectedFractionOfRows) {
  for (const int row_count : {5, 100}) {
    double in_bag_fraction = 0;
    for (const auto& bag : sample_bags(row_count, {.trees = 2000})) {
      ASSERT_EQ(compute_sum(bag), row_count);
      in_bag_fraction += (1 - static_cast<double>(std::ranges::count(bag, 0)) / row_count) / 2000;
    }
    EXPECT_NEAR(in_bag_fraction, 1 - std::pow(1 - 1.0 / row_count, row_count), 0.01);
  }
}

TEST(Bootstrap, TruncatesAFractionalMaxSamples) {
  EXPECT_EQ(compute_sum(sample_bags(10, {.trees = 1, .max_samples = 0.39})[0]), 3);
  EXPECT_EQ(compute_sum(sample_bags(10, {.trees = 1, .max_samples = 0.01})[0]), 1);
  EXPECT_EQ(compute_sum(sample_bags(10, {.trees = 1, .max_samples = 25})[0]), 25);
}

TEST(Pasting, SamplesUniformlyWithoutReplacement) {
  const auto bags = sample_bags(10, {.trees = 3000, .max_samples = 3, .bootstrap = false});
  for (const auto& bag : bags) ASSERT_EQ(std::ranges::count(bag, 1), 3);
  EXPECT_THAT(compute_mean_bag(bags), testing::Each(DoubleNear(0.3, 0.03)));
  EXPECT_THAT([] { sample_bags(10, {.max_samples = 11, .bootstrap = false}); },
              ThrowsWithMessage<OptionError>("without bootstrap the maximum is 10"));
}

TEST(Weights, DetermineSamplingProbability) {
  const std::vector<double> weights{1, 0, 4, 2.5, 0.5};
  const auto means =
      compute_mean_bag(sample_bags(5, {.trees = 400, .max_samples = 800}, {.weights = weights}));
  EXPECT_THAT(means, AllNear({100, 0, 400, 250, 50}, 2.5));
  EXPECT_EQ(means[1], 0);
}

TEST(Bootstrap, CountsRowsThatAreSampledMoreThan255Times) {
  for (const int draw_count : {400, 512, 2000, 40'000}) {
    for (const auto& bag : sample_bags(2, {.trees = 40, .max_samples = draw_count}))
      ASSERT_EQ(compute_sum(bag), draw_count);
  }
  const std::vector<double> x{0, 1};
  const auto result =
      train(Dataset(make_column_view(x), Values(x)), {.trees = 200, .max_samples = 512});
  EXPECT_THAT(result.oob.value().metrics_unavailable_reason, testing::HasSubstr("every bag"));
}

TEST(Weights, UniformWeightsDoNotChangeBags) {
  const std::vector<double> weights(100, 0.01);
  EXPECT_EQ(sample_bags(100, {.trees = 5}, {.weights = weights}), sample_bags(100, {.trees = 5}));
}

TEST(Weights, FractionalMaxSamplesIsRelativeToTotalWeight) {
  const std::vector<double> weights(10, 3);
  EXPECT_EQ(compute_sum(sample_bags(10, {.trees = 1, .max_samples = 0.5}, {.weights = weights})[0]),
            15);
}

TEST(Weights, ZeroWeightExcludesRowInEverySamplingMode) {
  const std::vector<double> weights{1, 0, 0, 0};
  const std::vector<std::int64_t> groups{7, 7, 8, 9};
  const auto x = make_sequence(4);
  for (const Options& options :
       {Options{}, Options{.bootstrap = false}, Options{.max_samples = 1, .bootstrap = false}}) {
    for (const std::size_t group_id_count : {0, 4}) {
      const Dataset data(make_column_view(x), Values(std::vector{5, 1, 1, 1}),
                         {.weights = weights, .groups = std::span(groups).first(group_id_count)});
      EXPECT_THAT(train(data, options).forest.predict(make_column_view(x)), testing::Each(5));
    }
  }
}

TEST(Weights, WithoutBootstrapActAsRepeatedRows) {
  SyntheticDataset weighted({.row_count = 200, .numeric_count = 1, .class_count = 0});
  std::vector<double> x;
  std::vector<double> y;
  for (std::size_t row = 0; row < 200; ++row) {
    weighted.weights.push_back(static_cast<double>(row % 4));
    x.insert(x.end(), row % 4, weighted.x.values[row]);
    y.insert(y.end(), row % 4, weighted.y[0][row]);
  }
  const Options options = make_single_tree_options({.max_depth = 4});
  EXPECT_THAT(
      train(weighted.make_dataset(), options).forest.predict(weighted.x),
      AllNear(train(Dataset(make_column_view(x), Values(y)), options).forest.predict(weighted.x),
              1e-12));
}

TEST(Weights, KeepPrecisionFarBelowMaxWeight) {
  const std::vector<double> weights{1e30, 1e-20, 3e-20};
  const std::vector<double> x{0, 1, 1};
  const Dataset data(make_column_view(x), Values(std::vector{9, 0, 4}), {.weights = weights});
  EXPECT_THAT(train(data, make_single_tree_options()).forest.predict(make_column_view(x)),
              AllNear({9, 3, 3}, 1e-12));
}

TEST(Groups, AreSampledAsUnitsAndMultipliedByWeights) {
  const std::vector<std::int64_t> groups{-5, 9, -5, 2, 9, 9, 40};
  const std::vector<double> weights{1, 1, 0.5, 8, 2, 1, 1};
  const auto bags =
      sample_bags(7, {.trees = 2000, .max_samples = 0.5}, {.weights = weights, .groups = groups});
  for (const auto& bag : bags) {
    ASSERT_EQ(bag[2], bag[0] / 2);
    ASSERT_EQ(bag[4], bag[1] * 2);
    ASSERT_EQ(bag[0] + bag[1] + bag[3] / 8 + bag[6], 2);
  }
  const auto means = compute_mean_bag(bags);
  EXPECT_THAT((std::vector{means[0], means[1], means[3] / 8, means[6]}),
              testing::Each(DoubleNear(0.5, 0.05)));
}

/// Returns the class probabilities of a forest of single-leaf trees.
std::vector<double> compute_class_fractions(const ClassWeight& class_weight, bool bootstrap,
                                            std::span<const double> weights = {}) {
  const std::vector<float> x(100);
  std::vector<std::string> y(80, "common");
  y.resize(100, "rare");
  const Dataset data(make_column_view(x), Classes(y), {.weights = weights});
  return train(data, {.trees = 500, .bootstrap = bootstrap, .class_weight = class_weight})
      .forest.predict_proba(make_column_view(x).slice(0, 1));
}

TEST(ClassWeights, ScaleTheirClasses) {
  const auto explicit_weights = ClassWeight::given({{"rare", 12}});
  EXPECT_THAT(compute_class_fractions(explicit_weights, false), AllNear({0.25, 0.75}, 1e-9));
  EXPECT_THAT(compute_class_fractions(explicit_weights, true), AllNear({0.25, 0.75}, 0.01));
  EXPECT_THAT(compute_class_fractions(ClassWeight::balanced(), false, make_sequence(100)),
              AllNear({0.5, 0.5}, 1e-9));
  EXPECT_THAT(compute_class_fractions(ClassWeight::balanced(), true), AllNear({0.5, 0.5}, 0.01));
  EXPECT_THAT(compute_class_fractions(ClassWeight::balanced_subsample(), true),
              AllNear({0.5, 0.5}, 1e-9));
}

TEST(ClassWeights, RejectUnknownLabelsAndAllZeroWeights) {
  EXPECT_THAT(
      [] {
        compute_class_fractions(ClassWeight::given({{"Rare", 2}}), true);
      },
      ThrowsWithMessage<OptionError>("'Rare'"));
  EXPECT_THAT(
      [] {
        compute_class_fractions(ClassWeight::given({{"rare", 0}, {"common", 0}}), true);
      },
      ThrowsWithMessage<OptionError>("total row weight of 0"));
}

}  // namespace
}  // namespace weald::test
