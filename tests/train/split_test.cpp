// Split thresholds and leaf values on floating-point edge cases.

#include <numeric>

#include "support/expectations.hpp"
#include "support/reference_predictor.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

Options make_histogram_tree_options(Options options = {}) {
  options = make_single_tree_options(options);
  options.exact = false;
  return options;
}

template <Real T>
Forest fit_forest(const std::vector<T>& x, const Target& y,
                  const Options& options = make_histogram_tree_options()) {
  return train(Dataset(make_column_view(x), y), options).forest;
}

/// Expects a split between `low` and `high`, with both splitters and with the single-row and block
/// predictors.
template <Real T>
void expect_separated(T low, T high) {
  for (const Splitter splitter : {Splitter::best, Splitter::random}) {
    std::vector x{low, high};
    const Forest forest = fit_forest(x, Classes(std::vector{0, 1}),
                                     make_histogram_tree_options({.splitter = splitter}));
    EXPECT_THAT(forest.predict(make_column_view(x)), ElementsAre(0, 1)) << low << " and " << high;
    x.resize(20, high);
    std::vector<double> labels(20, 1);
    labels[0] = 0;
    EXPECT_EQ(forest.predict(make_column_view(x)), labels) << low << " and " << high;
  }
}

template <Real T>
void expect_adjacent_values_separated() {
  using Limits = std::numeric_limits<T>;
  for (const T low : {T{1}, T{-1}, T{0}, T{0.1F}, std::nextafter(T{1}, T{2}), -Limits::denorm_min(),
                      Limits::min(), Limits::lowest(), std::nextafter(Limits::max(), T{0})}) {
    expect_separated(low, std::nextafter(low, Limits::infinity()));
  }
  expect_separated(Limits::lowest(), Limits::max());
}

TEST(Threshold, SeparatesAdjacentFloats) {
  expect_adjacent_values_separated<float>();
}

TEST(Threshold, SeparatesAdjacentDoubles) {
  expect_adjacent_values_separated<double>();
}

TEST(Threshold, SeparatesHugeAndTinyGaps) {
  expect_separated(3e38F, 3.4e38F);
  expect_separated(0x1p24, 0x1p24 + 1);
  expect_separated(0.0, 1e-9);
  expect_separated(1e300, 2e300);
  expect_separated(-2e-300, -1e-300);
}

TEST(Threshold, TreatsSignedZerosAsEqual) {
  EXPECT_EQ(fit_forest(std::vector{-0.0, 0.0}, Classes(std::vector{0, 1})).node_count(), 1U);
}

TEST(Threshold, SendsADecimalMidpointLeftAsDoubleAndAsFloat) {
  for (int tenths = -300; tenths <= 300; ++tenths) {
    const std::vector<double> x{(tenths - 1) / 10.0, (tenths + 1) / 10.0};
    const Forest forest =
        train(Dataset(make_column_view(x), Values(std::vector{0, 1})), make_single_tree_options())
            .forest;
    const std::vector<double> midpoint{tenths / 10.0};
    EXPECT_THAT(forest.predict(make_column_view(midpoint)), ElementsAre(0)) << tenths;
    const std::vector<float> float_midpoint(midpoint.begin(), midpoint.end());
    EXPECT_THAT(forest.predict(make_column_view(float_midpoint)), ElementsAre(0)) << tenths;
  }
}

TEST(Threshold, IsMidpointOfAdjacentValues) {
  const Classes y(std::vector{0, 0, 1, 1});
  EXPECT_EQ(fit_forest(std::vector{1.0F, 2.0F, 7.0F, 9.0F}, y).tree(0)[0].threshold, 4.5);
  EXPECT_EQ(fit_forest(std::vector{0.0, 0x1p40, 0x1p40 + 1, 0x1p41}, y).tree(0)[0].threshold,
            0x1p40 + 0.5);
}

TEST(Threshold, HistogramStumpIsExactOnSeparableData) {
  Rng rng(3);
  for (const std::size_t row_count : {33, 100, 1000, 5000, 65'536}) {
    for (const std::size_t boundary :
         {std::size_t{1}, row_count / 7, row_count / 2, row_count * 2 / 3 + 1, row_count - 1}) {
      // The first column has exact bins, and separates all rows except one.
      std::vector<float> x(2 * row_count);
      std::vector<int> y(row_count);
      for (std::size_t row = 0; row < row_count; ++row) {
        y[row] = static_cast<int>(row >= boundary);
        x[row] =
            static_cast<float>(row >= (boundary < row_count / 2 ? boundary + 1 : boundary - 1));
        x[row_count + row] = static_cast<float>(row);
      }
      for (const Target& target : {Target(Classes(y)), Target(Values(y))}) {
        const Dataset data(MatrixView::column_major(x.data(), row_count, 2), target);
        const TreeNode root =
            train(data, make_histogram_tree_options({.seed = rng.uniform_int(99), .max_depth = 1}))
                .forest.tree(0)[0];
        EXPECT_EQ(root.feature, 1U) << boundary << " of " << row_count;
        EXPECT_EQ(root.threshold, static_cast<double>(boundary) - 0.5)
            << boundary << " of " << row_count;
      }
    }
  }
}

TEST(Threshold, DepthLimitedTreeFitsStepsExactly) {
  constexpr std::size_t kRowCount = 10'000;
  Rng rng(2);
  std::vector<double> x(2 * kRowCount);
  std::vector<double> y(kRowCount);
  for (double& value : x) value = rng.uniform();
  for (std::size_t row = 0; row < kRowCount; ++row)
    y[row] = (x[2 * row] > 0.6 ? 5 : 0) + (x[2 * row + 1] > 0.3 ? 3 : 0);
  const auto view = MatrixView::row_major(x.data(), kRowCount, 2);
  EXPECT_TRUE(train(Dataset(view, Values(y)), make_histogram_tree_options({.max_depth = 2}))
                  .forest.predict(view) == y);
}

TEST(Tree, FitsDistinctRowsExactlyInHistogramMode) {
  for (const std::size_t class_count : {0, 2, 1000}) {
    const SyntheticDataset synthetic({.row_count = 6000,
                                      .class_count = class_count,
                                      .missing_fraction = class_count == 2 ? 0.01 : 0});
    EXPECT_EQ(
        train(synthetic.make_dataset(), make_histogram_tree_options()).forest.predict(synthetic.x),
        synthetic.y[0]);
  }
}

TEST(Leaves, AreExactForAnyTargetScaleAndOffset) {
  const std::vector<double> x{0, 1, 2, 3, 4, 5, 6, 7};
  for (const auto& [unit, offset] :
       {std::pair(1e-8, 0.0), {1.0, 1e8}, {1e-300, 0.0}, {1e99, -1e99}, {1.0, 1e15}}) {
    std::vector<double> y(4, offset);
    y.resize(8, offset + unit);
    const Forest forest = fit_forest(x, Values(y));
    EXPECT_EQ(forest.node_count(), 3U) << unit;
    EXPECT_EQ(forest.predict(make_column_view(x)), y);
  }
}

TEST(Tree, FindsSmallStepDespiteHugeOutlier) {
  for (const std::size_t row_count : {60, 200, 5000}) {
    // With 20 distinct values, each has its own histogram bin.
    std::vector<double> x(row_count);
    std::vector<double> y(row_count);
    for (std::size_t row = 0; row < row_count; ++row) {
      x[row] = static_cast<double>(row % 20);
      y[row] = x[row] < 13 ? 1e-6 : 2e-6;
    }
    x.push_back(20);
    y.push_back(1e18);
    const Forest forest = fit_forest(x, Values(y));
    EXPECT_EQ(forest.node_count(), 5U) << row_count;
    EXPECT_EQ(forest.predict(make_column_view(x)), y) << row_count;
  }
}

/// Search codes merge values here, and so must be derived again in narrow nodes.
TEST(Tree, SeparatesAllOfMoreThanTwoToThe16DistinctValues) {
  constexpr std::size_t kRowCount = 140'000;
  Rng rng(5);
  std::vector<float> x(kRowCount);
  std::vector<double> y(kRowCount);
  for (std::size_t row = 0; row < kRowCount; ++row) {
    x[row] = row == 0 ? static_cast<float>(kNaN) : static_cast<float>(row);
    y[row] = static_cast<double>(row / 1000 % 2 ^ (rng.uniform_int(50) == 0 ? 1 : 0));
  }
  for (const Splitter splitter : {Splitter::best, Splitter::random}) {
    for (const Target& target : {Target(Classes(y)), Target(Values(y))}) {
      const Forest forest =
          fit_forest(x, target, make_histogram_tree_options({.splitter = splitter}));
      EXPECT_TRUE(forest.predict(make_column_view(x)) == y);
    }
  }
}

/// Row counts do not fit beside the weights in single precision here, and the best split by weight
/// alone would isolate the outliers.
TEST(Tree, KeepsMinSamplesLeafInLargeNodes) {
  constexpr std::size_t kRowCount = 60'000;
  std::vector<float> x(kRowCount);
  std::iota(x.begin(), x.end(), 0);
  std::vector<double> y(kRowCount);
  std::fill_n(y.begin(), 12, 1e6);
  const Forest forest = fit_forest(
      x, Values(y), {.trees = 4, .max_samples = 240'000, .max_depth = 1, .min_samples_leaf = 20});
  for (std::size_t tree = 0; tree < 4; ++tree) EXPECT_EQ(forest.tree(tree).at(1).rows, 20U);
}

TEST(Leaves, CountMoreThanTwoToThe24SamplesExactly) {
  constexpr std::int64_t kSampleCount = (1 << 24) + 3;
  const std::vector<float> x{0, 0, 0};
  const TreeNode leaf =
      fit_forest(x, Values(std::vector{0.1, 0.1, 0.1}), {.trees = 1, .max_samples = kSampleCount})
          .tree(0)[0];
  EXPECT_EQ(leaf.weight, kSampleCount);
  EXPECT_THAT(leaf.value, ElementsAre(0.1));
}

TEST(Leaves, HoldMoreThanTwoToThe24Rows) {
  constexpr std::size_t kRowCount = (1 << 24) + 5;
  std::vector<float> x(kRowCount);
  x.back() = 1;
  const auto nodes = fit_forest(x, Values(x)).tree(0);
  ASSERT_EQ(nodes.size(), 3U);
  EXPECT_EQ(nodes[1].rows, kRowCount - 1);
  EXPECT_THAT(nodes[1].value, ElementsAre(0));
  EXPECT_THAT(nodes[2].value, ElementsAre(1));
}

TEST(Tree, ConstantTargetGivesSingleLeaf) {
  const std::vector<double> x{1, 2, 3};
  EXPECT_EQ(fit_forest(x, Values(std::vector{0.7, 0.7, 0.7})).node_count(), 1U);
  const Forest forest = fit_forest(x, Classes(std::vector{4, 4, 4}));
  EXPECT_EQ(forest.node_count(), 1U);
  EXPECT_THAT(forest.importances(), ElementsAre(0));
}

TEST(Tree, SamplesFeaturesUntilOneIsNonConstant) {
  std::vector<double> x(80);
  std::iota(x.begin() + 32, x.begin() + 40, 0);
  const std::vector<double> y{0, 0, 0, 0, 1, 1, 1, 1};
  const auto view = MatrixView::column_major(x.data(), 8, 10);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Options options{.trees = 1, .seed = seed, .max_features = 1, .bootstrap = false};
    EXPECT_EQ(train(Dataset(view, Classes(y)), options).forest.predict(view), y);
  }
}

TEST(Tree, SplitsEvenIfRootGainIsZero) {
  const std::vector<double> x{0, 0, 1, 1, 0, 1, 0, 1};
  const std::vector<double> y{0, 1, 1, 0};
  const auto view = MatrixView::column_major(x.data(), 4, 2);
  EXPECT_EQ(train(Dataset(view, Classes(y)), make_histogram_tree_options()).forest.predict(view),
            y);
}

TEST(Tree, VeryDeepTreeTrainsSavesAndPredicts) {
  std::vector<double> x(5000);
  std::iota(x.begin(), x.end(), 0);
  std::vector<double> y = x;
  for (double& value : y) value = std::fmod(value, 2);
  const Forest forest =
      Forest::from_bytes(fit_forest(x, Classes(y), make_single_tree_options()).to_bytes());
  const auto nodes = forest.tree(0);
  std::vector<int> depths(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].is_leaf()) depths[nodes[i].left] = depths[nodes[i].right] = depths[i] + 1;
  }
  EXPECT_GT(std::ranges::max(depths), 4000);
  EXPECT_EQ(forest.predict(make_column_view(x)), y);
}

TEST(MissingValueSplit, SplitSeparatesMissingFromPresentValues) {
  const std::vector<double> x{1, 1, kNaN, kNaN};
  for (const Splitter splitter : {Splitter::best, Splitter::random}) {
    const Forest forest = fit_forest(x, Classes(std::vector{0, 0, 1, 1}),
                                     make_histogram_tree_options({.splitter = splitter}));
    EXPECT_THAT(forest.predict(make_column_view(std::vector{1.0, kNaN, -1e308, 1e308})),
                ElementsAre(0, 1, 0, 0));
  }
}

TEST(MissingValueSplit, LearnsDefaultDirection) {
  for (const int side : {0, 1}) {
    std::vector<double> x(3000);
    std::vector<double> y(x.size());
    for (std::size_t row = 0; row < x.size(); ++row) {
      x[row] = row % 10 == 0 ? kNaN : static_cast<double>(row);
      y[row] = row % 10 == 0 ? side : static_cast<int>(row > 1234);
    }
    EXPECT_EQ(fit_forest(x, Classes(y), make_histogram_tree_options({.max_depth = 1}))
                  .predict(make_column_view(x)),
              y);
  }
}

TEST(MissingValueSplit, UnseenInTrainingGoesToTheLargerChild) {
  const std::vector<double> x{0, 1, 2};
  const std::vector<double> missing_row{kNaN};
  EXPECT_THAT(fit_forest(x, Classes(std::vector{5, 5, 6})).predict(make_column_view(missing_row)),
              ElementsAre(5));
  EXPECT_THAT(fit_forest(x, Classes(std::vector{5, 6, 6})).predict(make_column_view(missing_row)),
              ElementsAre(6));
}

TEST(MissingValueSplit, AllMissingColumnIsUnused) {
  EXPECT_EQ(fit_forest(std::vector{kNaN, kNaN, kNaN}, Classes(std::vector{0, 1, 0})).node_count(),
            1U);
}

}  // namespace
}  // namespace weald::test
