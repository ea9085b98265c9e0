// Options that control or limit tree growth.

#include <numeric>
#include <set>

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

using Nodes = std::vector<TreeNode>;

std::size_t count_leaves(const Nodes& nodes) {
  return nodes.size() / 2 + 1;
}

/// Returns the decrease in squared error at `node_index`, divided by the root's weight.
double compute_gain(const Nodes& nodes, std::size_t node_index) {
  const TreeNode& left = nodes[nodes[node_index].left];
  const TreeNode& right = nodes[nodes[node_index].right];
  return left.weight * right.weight / nodes[node_index].weight *
         std::pow(left.value[0] - right.value[0], 2) / nodes[0].weight;
}

double compute_total_gain(const Nodes& nodes) {
  double total_gain = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i)
    total_gain += nodes[i].is_leaf() ? 0 : compute_gain(nodes, i);
  return total_gain;
}

class GrowthTest : public testing::Test {
 protected:
  Nodes build_tree(const Options& options) const {
    return train(data_, make_single_tree_options(options)).forest.tree(0);
  }

  SyntheticDataset synthetic_{{.row_count = 500, .numeric_count = 8, .class_count = 0}};
  Dataset data_ = synthetic_.make_dataset();
};

TEST_F(GrowthTest, StopsAtMaxDepth) {
  EXPECT_EQ(count_leaves(build_tree({.max_depth = 3})), 8U);
}

TEST_F(GrowthTest, RespectsMinSamplesLeafAndMinSamplesSplit) {
  std::uint64_t min_leaf_row_count = 500;
  std::uint64_t min_split_row_count = 500;
  const Forest forest =
      train(data_, {.trees = 30, .min_samples_split = 0.05, .min_samples_leaf = 0.011}).forest;
  for (std::size_t tree_index = 0; tree_index < forest.tree_count(); ++tree_index) {
    for (const TreeNode& node : forest.tree(tree_index)) {
      std::uint64_t& min_row_count = node.is_leaf() ? min_leaf_row_count : min_split_row_count;
      min_row_count = std::min(min_row_count, node.rows);
    }
  }
  EXPECT_EQ(min_leaf_row_count, 6U);
  EXPECT_EQ(min_split_row_count, 25U);
}

TEST_F(GrowthTest, RespectsMinImpurityDecrease) {
  const Nodes full_tree = build_tree({});
  std::size_t split_count = 0;
  for (std::vector<std::size_t> pending_indices{0}; !pending_indices.empty();) {
    const std::size_t node_index = pending_indices.back();
    pending_indices.pop_back();
    if (full_tree[node_index].is_leaf() || compute_gain(full_tree, node_index) < 0.003) continue;
    ++split_count;
    pending_indices.insert(pending_indices.end(),
                           {full_tree[node_index].left, full_tree[node_index].right});
  }
  EXPECT_GT(split_count, 5U);
  EXPECT_EQ(count_leaves(build_tree({.min_impurity_decrease = 0.003})), split_count + 1);
}

TEST_F(GrowthTest, BestFirstExpandsMaxGainFrontierNode) {
  const Nodes full_tree = build_tree({});
  std::set<std::pair<double, std::size_t>> frontier{{compute_gain(full_tree, 0), 0}};
  double expected_gain = 0;
  for (std::int64_t leaf_count = 2; leaf_count <= 40; ++leaf_count) {
    const auto [gain, node_index] = frontier.extract(std::prev(frontier.end())).value();
    expected_gain += gain;
    for (const std::size_t child_index :
         {full_tree[node_index].left, full_tree[node_index].right}) {
      if (!full_tree[child_index].is_leaf())
        frontier.emplace(compute_gain(full_tree, child_index), child_index);
    }
    const Nodes limited_tree = build_tree({.max_leaf_nodes = leaf_count});
    ASSERT_EQ(count_leaves(limited_tree), leaf_count);
    ASSERT_NEAR(compute_total_gain(limited_tree), expected_gain, 1e-9);
  }
}

TEST_F(GrowthTest, BestFirstWithLargeLeafLimitBuildsFullTree) {
  const auto train_and_predict = [&](const Options& options) {
    return train(data_, options).forest.predict(synthetic_.x);
  };
  EXPECT_EQ(train_and_predict({.trees = 3, .max_features = 3, .max_leaf_nodes = 10'000}),
            train_and_predict({.trees = 3, .max_features = 3}));
}

/// Returns the leaf count after Breiman's weakest-link pruning, which collapses the subtree with
/// the minimum gain per split until that minimum is at least `alpha`.
std::size_t count_leaves_after_pruning(Nodes nodes, double alpha) {
  while (true) {
    std::vector<double> gains(nodes.size());
    std::vector<double> split_counts(nodes.size());
    std::pair<double, std::size_t> weakest_link{alpha, nodes.size()};
    for (std::size_t i = nodes.size(); i-- > 0;) {
      if (nodes[i].is_leaf()) continue;
      gains[i] = compute_gain(nodes, i) + gains[nodes[i].left] + gains[nodes[i].right];
      split_counts[i] = 1 + split_counts[nodes[i].left] + split_counts[nodes[i].right];
      weakest_link = std::min(weakest_link, {gains[i] / split_counts[i], i});
    }
    if (weakest_link.second == nodes.size()) return static_cast<std::size_t>(split_counts[0]) + 1;
    nodes[weakest_link.second].left = 0;
  }
}

TEST_F(GrowthTest, MatchesWeakestLinkPruning) {
  for (const double alpha : {1e-4, 2e-3, 0.05, 10.0}) {
    const Nodes pruned = build_tree({.ccp_alpha = alpha});
    EXPECT_EQ(count_leaves(pruned), count_leaves_after_pruning(build_tree({}), alpha)) << alpha;
    EXPECT_NEAR(pruned[0].value[0],
                std::accumulate(synthetic_.y[0].begin(), synthetic_.y[0].end(), 0.0) / 500, 1e-12);
  }
}

TEST_F(GrowthTest, SamplesFeaturesOncePerTree) {
  const Forest forest =
      train(data_, {.trees = 40, .max_features = 2, .max_features_per_tree = 3}).forest;
  std::set<std::uint32_t> forest_features;
  for (std::size_t tree_index = 0; tree_index < forest.tree_count(); ++tree_index) {
    std::set<std::uint32_t> tree_features;
    for (const TreeNode& node : forest.tree(tree_index)) {
      if (!node.is_leaf()) tree_features.insert(node.feature);
    }
    EXPECT_EQ(tree_features.size(), 3U);
    forest_features.merge(tree_features);
  }
  EXPECT_EQ(forest_features.size(), 8U);
}

TEST(FeatureSampling, SelectsInformativeFeatureWithExpectedFrequency) {
  SyntheticDataset synthetic({.row_count = 60, .numeric_count = 16, .class_count = 0});
  std::copy_n(synthetic.x.values.begin(), 60, synthetic.y[0].begin());
  const Dataset data = synthetic.make_dataset();
  for (const auto& [max_features, sampled_count] :
       {std::pair(Amount(1), 1), {Amount::sqrt(), 4}, {Amount::log2(), 4}, {0.7, 11}, {99, 16}}) {
    const Forest forest =
        train(data, {.trees = 2000, .max_features = max_features, .max_depth = 1}).forest;
    double selection_count = 0;
    for (std::size_t tree_index = 0; tree_index < 2000; ++tree_index)
      selection_count += static_cast<double>(forest.tree(tree_index)[0].feature == 0);
    EXPECT_NEAR(selection_count / 2000, sampled_count / 16.0, 0.03);
  }
}

TEST(ExtraTrees, SampleThresholdsUniformlyBetweenMinAndMax) {
  const std::vector<double> x{0, 1, 2, 100};
  const Options options{
      .trees = 2000, .bootstrap = false, .max_depth = 1, .splitter = Splitter::random};
  const Forest forest = train(Dataset(make_column_view(x), Values(x)), options).forest;
  std::vector<double> quartile_fractions(4);
  for (std::size_t tree_index = 0; tree_index < 2000; ++tree_index) {
    const Nodes nodes = forest.tree(tree_index);
    quartile_fractions.at(static_cast<std::size_t>(nodes[0].threshold / 25)) += 1.0 / 2000;
    ASSERT_EQ(nodes[1].rows, std::ranges::upper_bound(x, nodes[0].threshold) - x.begin());
  }
  EXPECT_THAT(quartile_fractions, testing::Each(DoubleNear(0.25, 0.03)));
}

TEST(ExtraTrees, SampleUniformThresholdsAmongManyDistinctValues) {
  constexpr std::size_t kTreeCount = 400;
  // Multiples of 0.5 are stored as floats, and multiples of 0.1 as doubles.
  for (const double unit : {0.5, 0.1}) {
    std::vector<double> x(140'000);
    for (std::size_t row = 0; row < x.size(); ++row)
      x[row] = unit * static_cast<double>(row < 100'000 ? row : 10 * row - 900'000);
    const Options options{
        .trees = kTreeCount, .bootstrap = false, .max_depth = 1, .splitter = Splitter::random};
    const Forest forest = train(Dataset(make_column_view(x), Values(x)), options).forest;
    std::vector<double> quartile_fractions(4);
    for (std::size_t tree_index = 0; tree_index < kTreeCount; ++tree_index) {
      const Nodes nodes = forest.tree(tree_index);
      quartile_fractions.at(static_cast<std::size_t>(4 * nodes[0].threshold / x.back())) +=
          1.0 / kTreeCount;
      ASSERT_EQ(nodes[1].rows, std::ranges::upper_bound(x, nodes[0].threshold) - x.begin());
    }
    EXPECT_THAT(quartile_fractions, testing::Each(DoubleNear(0.25, 0.07))) << unit;
  }
}

TEST(Monotonic, PredictionsSatisfyConstraints) {
  for (const std::size_t class_count : {0, 2}) {
    for (const Splitter splitter : {Splitter::best, Splitter::random}) {
      // The second constraint opposes the trend in the data.
      const SyntheticDataset synthetic(
          {.row_count = 3000, .class_count = class_count, .missing_fraction = 0.05});
      const Forest forest =
          train(synthetic.make_dataset(),
                {.trees = 5, .splitter = splitter, .monotonic_cst = {1, 0, 0, 0, -1}})
              .forest;
      for (const auto& [feature_index, sign] : {std::pair(0, 1.0), {4, -1.0}}) {
        Matrix x = synthetic.x;
        std::vector<double> previous_predictions;
        for (int step = -12; step <= 12; ++step) {
          std::fill_n(&x.values[feature_index * x.rows], x.rows, step / 4.0);
          const auto predictions = class_count == 0 ? forest.predict(x) : forest.predict_proba(x);
          for (std::size_t i = class_count / 2; i < previous_predictions.size();
               i += class_count / 2 + 1)
            ASSERT_GE(sign * (predictions[i] - previous_predictions[i]), 0);
          previous_predictions = predictions;
        }
      }
    }
  }
}

TEST(Voting, HardGivesEachTreeOneVote) {
  const SyntheticDataset synthetic({.class_count = 3});
  const Forest soft_forest = train(synthetic.make_dataset(), {.trees = 7, .max_depth = 2}).forest;
  const Forest hard_forest =
      train(synthetic.make_dataset(), {.trees = 7, .max_depth = 2, .voting = Voting::hard}).forest;
  std::vector<std::uint32_t> leaf_indices(synthetic.x.rows * 7);
  soft_forest.apply(synthetic.x, leaf_indices);
  std::vector<double> expected(synthetic.x.rows * 3);
  for (std::size_t i = 0; i < leaf_indices.size(); ++i) {
    const auto probabilities = soft_forest.tree(i % 7)[leaf_indices[i]].value;
    expected[i / 7 * 3 + (std::ranges::max_element(probabilities) - probabilities.begin())] +=
        1.0 / 7;
  }
  EXPECT_THAT(hard_forest.predict_proba(synthetic.x), AllNear(expected, 1e-12));
}

TEST(Progress, CountsEveryTreeInOrder) {
  std::vector<std::size_t> reports;
  train(SyntheticDataset({}).make_dataset(), {.trees = 4}, [&](const Progress& progress) {
    reports.push_back(10 * progress.trees_done + progress.trees);
    return true;
  });
  EXPECT_THAT(reports, ElementsAre(14, 24, 34, 44));
}

TEST(Progress, CancelsIfCallbackReturnsFalseOrThrows) {
  const Dataset data = SyntheticDataset({}).make_dataset();
  int call_count = 0;
  EXPECT_THROW(train(data, {.trees = 100'000}, [&](const Progress&) { return ++call_count < 3; }),
               Cancelled);
  EXPECT_EQ(call_count, 3);
  EXPECT_THROW(train(data, {}, [](const Progress&) -> bool { throw std::domain_error("mine"); }),
               std::domain_error);
}

TEST(StopToken, CancelsPreparationTrainingAndScoring) {
  const SyntheticDataset synthetic({});
  for (const std::size_t stop_tree_count : {1, 5}) {
    const std::stop_source stop_source;
    const auto on_progress = [&](const Progress& progress) {
      if (progress.trees_done == stop_tree_count) stop_source.request_stop();
      return true;
    };
    EXPECT_THROW(
        train(synthetic.make_dataset(), {.trees = 5}, on_progress, stop_source.get_token()),
        Cancelled);
    EXPECT_THROW(
        Dataset(synthetic.get_view(), synthetic.make_targets(), {.stop = stop_source.get_token()}),
        Cancelled);
  }
}

}  // namespace
}  // namespace weald::test
