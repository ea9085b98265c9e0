// Median leaves, and splits by absolute error on unusual data. oracle_test.cpp checks the splits of
// ordinary data.

#include <numeric>

#include "model/model.hpp"
#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

Options make_median_tree_options(Options options = {}) {
  options.criterion = Criterion::absolute_error;
  return make_single_tree_options(options);
}

std::vector<TreeNode> train_median_tree(const std::vector<double>& x, const std::vector<double>& y,
                                        const std::vector<double>& weights = {},
                                        const Options& options = {}) {
  return train(Dataset(make_column_view(x), Values(y), {.weights = weights}),
               make_median_tree_options(options))
      .forest.tree(0);
}

std::vector<double> make_ascending_values(std::size_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

TEST(AbsoluteError, LeafIsWeightedMedianWithMidpointOnTies) {
  const auto fit_median = [](const std::vector<double>& weights) {
    return train_median_tree({0, 0, 0, 0}, {100, 1, 4, 2}, weights).at(0).value.at(0);
  };
  EXPECT_EQ(fit_median({1, 1, 1, 1}), 3);
  EXPECT_EQ(fit_median({1, 1, 2, 1}), 4);
  EXPECT_EQ(fit_median({4, 1, 1, 1}), 100);
  EXPECT_EQ(fit_median({3, 1, 1, 1}), 52);
  EXPECT_EQ(fit_median({0.3, 0.1, 0.1, 0.1}), 52);
  EXPECT_EQ(fit_median({1, 1, 0, 0}), 50.5);
  EXPECT_EQ(fit_median({1e-200, 1e-200, 3e-200, 1e-240}), 4);
}

TEST(AbsoluteError, OutliersDoNotRoundAwayTheGain) {
  for (const std::size_t row_count : {24, 600}) {
    const std::vector<double> x = make_ascending_values(row_count);
    std::vector<double> y(row_count, 1);
    std::fill_n(y.begin(), row_count / 3, 1 + 1e-9);
    y.front() = y.back() = 1e90;
    const auto nodes = train_median_tree(x, y, {}, {.max_depth = 1, .min_samples_leaf = 3});
    ASSERT_EQ(nodes.size(), 3U);
    EXPECT_EQ(nodes[1].rows, row_count / 3);
    EXPECT_THAT(nodes[1].value, ElementsAre(1 + 1e-9));
    EXPECT_THAT(nodes[2].value, ElementsAre(1));
  }
}

TEST(AbsoluteError, TiedGainsSplitOffOneSixteenth) {
  for (const std::size_t row_count : {32, 3200}) {
    // The median of every child is 0, so no split has a gain.
    std::vector<double> y(row_count);
    for (std::size_t row = 2; row < row_count; row += 5) y[row] = 0.1 * static_cast<double>(row);
    const auto nodes = train_median_tree(make_ascending_values(row_count), y, {}, {.max_depth = 1});
    EXPECT_EQ(std::min(nodes.at(1).rows, nodes.at(2).rows), row_count / 16);
  }
}

TEST(AbsoluteError, SeparatesAdjacentValuesAmongMoreThanTwoToThe16) {
  constexpr std::size_t kRowCount = 70'000;
  std::vector<double> x = make_ascending_values(kRowCount);
  x.back() = std::numeric_limits<double>::quiet_NaN();
  for (const std::size_t left_row_count : {20'000, 20'001}) {
    std::vector<double> y(kRowCount, 1);
    std::fill_n(y.begin(), left_row_count, 0);
    const auto nodes = train_median_tree(x, y);
    ASSERT_EQ(nodes.size(), 3U);
    EXPECT_EQ(nodes[1].rows, left_row_count);
    EXPECT_EQ(nodes[0].threshold, static_cast<double>(left_row_count) - 0.5);
    EXPECT_FALSE(nodes[0].missing_left);
  }
}

TEST(AbsoluteError, OutliersDoNotDiscountCategoricalImportance) {
  SyntheticDataset synthetic(
      {.row_count = 1000, .numeric_count = 1, .categorical_count = 1, .class_count = 0});
  for (std::size_t row = 0; row < synthetic.x.rows; ++row) {
    const MatrixView x = synthetic.get_view();
    synthetic.y[0][row] = row % 100 == 0 ? 1e6 : x(row, 0) + x(row, 1) / 3;
  }
  const Forest forest =
      train(synthetic.make_dataset(), make_median_tree_options({.min_samples_leaf = 50})).forest;
  // The importances of a single tree have no discount.
  const std::vector<double> undiscounted = forest.single_tree(0).importances();
  ASSERT_GT(std::ranges::min(undiscounted), 0.1);
  EXPECT_THAT(forest.importances(), AllNear(undiscounted, 0.03));
}

TEST(AbsoluteError, LoadingRejectsTreeWithoutImpurities) {
  for (const auto& [class_count, expected_message] :
       {std::pair(0U, "the value count of an absolute_error tree"),
        {2U, "expected it only in regression"}}) {
    const Dataset data = SyntheticDataset({.class_count = class_count}).make_dataset();
    const auto model = std::make_shared<Model>(train(data, {.trees = 1}).forest.model());
    model->options.criterion = Criterion::absolute_error;
    EXPECT_THAT([&] { Forest::from_bytes(Forest(model).to_bytes()); },
                ThrowsWithMessage<FileError>(expected_message));
  }
}

}  // namespace
}  // namespace weald::test
