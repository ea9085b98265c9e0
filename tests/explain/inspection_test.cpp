// Inspection of the individual trees of a forest.

#include <algorithm>
#include <numeric>

#include "support/expectations.hpp"
#include "support/scenarios.hpp"

namespace weald::test {
namespace {

class InspectionTest : public testing::TestWithParam<Scenario> {
 protected:
  static DatasetSpec limit_row_count(DatasetSpec spec) {
    spec.row_count = std::min<std::size_t>(spec.row_count, 900);
    return spec;
  }

  const SyntheticDataset synthetic{limit_row_count(GetParam().spec)};
  const Dataset data = synthetic.make_dataset();
  const Forest forest = train(data, GetParam().options).forest;
};

TEST_P(InspectionTest, ExtractedTreeMatchesTreeTrainedAlone) {
  Options options = GetParam().options;
  options.trees = 1;
  options.first_tree = 3;
  const Forest standalone = train(data, options).forest;
  const Forest extracted = forest.single_tree(3);
  EXPECT_EQ(extracted.predict(synthetic.x), standalone.predict(synthetic.x));
  // With hard voting or monotonic constraints, leaf values differ from the means used in training.
  if (options.voting == Voting::soft && options.monotonic_cst.empty()) {
    // Classification gains come from the split search, which rounds real weights to 12 bits, so
    // weighted classification needs a larger tolerance.
    const bool has_rounded_weights =
        forest.class_count() > 0 &&
        (!synthetic.weights.empty() || options.class_weight.kind != ClassWeight::Kind::none);
    const double tolerance = has_rounded_weights ? 1e-4 : 1e-6;
    // Only training discounts categorical splits, so the comparison is relative to numeric
    // features.
    const std::vector<double> actual = extracted.importances();
    const std::vector<double> expected = standalone.importances();
    const auto sum_numeric = [&](const std::vector<double>& importances) {
      return std::accumulate(importances.data(), importances.data() + synthetic.spec.numeric_count,
                             0.0);
    };
    const double scale =
        synthetic.spec.categorical_count == 0 ? 1 : sum_numeric(actual) / sum_numeric(expected);
    for (std::size_t feature = 0; feature < actual.size(); ++feature) {
      EXPECT_GE(actual[feature], scale * expected[feature] - tolerance);
      if (!synthetic.is_categorical(feature)) {
        EXPECT_LE(actual[feature], scale * expected[feature] + tolerance);
      }
    }
  }
  for (const TreeNode& node : forest.tree(3)) {
    if (node.is_leaf()) continue;
    ASSERT_THAT(forest.tree_features(3), testing::Contains(node.feature));
  }
}

TEST_P(InspectionTest, DecisionPathsMatchNodeRowCounts) {
  const DecisionPaths paths = forest.decision_paths(synthetic.x);
  const Bags bags(forest, {synthetic.make_targets(), synthetic.weights, synthetic.groups});
  const auto sample_counts = bags.counts(2);
  const auto nodes = forest.tree(2);
  std::vector<std::uint64_t> row_counts(nodes.size());
  for (std::size_t row = 0; row < synthetic.x.rows; ++row) {
    const auto path = std::span(paths.nodes)
                          .subspan(paths.starts[row], paths.starts[row + 1] - paths.starts[row]);
    ASSERT_TRUE(std::ranges::is_sorted(path));
    for (const std::int64_t node_index : path) {
      if (node_index >= paths.first_node[2] && node_index < paths.first_node[3] &&
          sample_counts[row] > 0)
        ++row_counts[node_index - paths.first_node[2]];
    }
  }
  for (std::size_t node_index = 0; node_index < nodes.size(); ++node_index)
    ASSERT_EQ(row_counts[node_index], nodes[node_index].rows);
}

INSTANTIATE_TEST_SUITE_P(, InspectionTest, testing::ValuesIn(make_scenarios()),
                         testing::PrintToStringParamName());

TEST(Impurity, FollowsTheCriterion) {
  const std::vector<double> x{0, 1, 2, 3};
  const Dataset data(make_column_view(x), Classes(std::vector{0, 0, 1, 2}));
  EXPECT_NEAR(train(data, make_single_tree_options()).forest.tree(0)[0].impurity, 0.625, 1e-12);
  EXPECT_NEAR(train(data, make_single_tree_options({.criterion = Criterion::entropy}))
                  .forest.tree(0)[0]
                  .impurity,
              1.5, 1e-12);
}

}  // namespace
}  // namespace weald::test
