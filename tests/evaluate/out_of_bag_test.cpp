// Out-of-bag predictions, error curves and metrics.

#include <numeric>

#include "support/expectations.hpp"
#include "support/reference_predictor.hpp"
#include "support/scenarios.hpp"

namespace weald::test {
namespace {

/// Trains one tree at a time, and returns each row's mean prediction over the trees for which the
/// row is out of bag.
std::vector<double> compute_reference_oob(const SyntheticDataset& synthetic, Options options) {
  const Dataset data = synthetic.make_dataset();
  std::vector<double> sums;
  std::vector<double> vote_counts(synthetic.x.rows);
  const std::int64_t tree_count = std::exchange(options.trees, 1);
  for (; options.first_tree < tree_count; ++options.first_tree) {
    const auto [tree, oob] = train(data, options);
    EXPECT_EQ(oob.value().unscored_rows, tree.tree(0)[0].rows);
    const auto predictions = reference_predict(tree, synthetic.x);
    const std::size_t values_per_row = predictions.size() / synthetic.x.rows;
    sums.resize(predictions.size());
    for (std::size_t row = 0; row < synthetic.x.rows; ++row) {
      if (std::isnan(oob.value().predictions[row * synthetic.spec.output_count])) continue;
      ++vote_counts[row];
      for (std::size_t i = row * values_per_row; i < (row + 1) * values_per_row; ++i)
        sums[i] += predictions[i];
    }
  }
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i] /= vote_counts[i / (sums.size() / vote_counts.size())];
  return sums;
}

class OobVotesTest : public testing::TestWithParam<Scenario> {};

TEST_P(OobVotesTest, MatchReferenceImplementation) {
  const SyntheticDataset synthetic(GetParam().spec);
  const OutOfBag oob = train(synthetic.make_dataset(), GetParam().options).oob.value();
  EXPECT_THAT(synthetic.spec.class_count > 0 ? oob.probabilities : oob.predictions,
              AllNear(compute_reference_oob(synthetic, GetParam().options), 1e-11));
}

TEST(OobSmallTrees, VotesMatchReferenceImplementation) {
  // The row counts give a partial last mask, and one or several blocks.
  for (const DatasetSpec& spec :
       {DatasetSpec{.row_count = 2049},
        DatasetSpec{.row_count = 9001, .class_count = 0, .missing_fraction = 0.2},
        DatasetSpec{.row_count = 4160,
        .categorical_count = 3,
        .class_count = 4,
        .missing_fraction = 0.1}}) {
    const SyntheticDataset synthetic(spec);
    Options options;
    options.trees = 5;
    options.max_depth = 4;
    options.oob_probabilities = true;
    const auto [forest, oob] = train(synthetic.make_dataset(), options);
    EXPECT_THAT(spec.class_count > 0 ? oob.value().probabilities : oob.value().predictions,
                AllNear(compute_reference_oob(synthetic, options), 1e-11));
  }
}

TEST(OobSmallTrees, DeepUnbalancedTreeMatchesReferenceImplementation) {
  // Random labels in 1% of the rows give deep trees with a few large leaves.
  SyntheticDataset synthetic({.row_count = 20'000, .numeric_count = 1});
  Rng rng(2);
  for (std::size_t row = 0; row < synthetic.x.rows; ++row) {
    synthetic.x.values[row] = static_cast<double>(row);
    synthetic.y[0][row] = row < 200 ? static_cast<double>(rng.uniform_int(2)) : 0;
  }
  Options options;
  options.trees = 3;
  options.oob_probabilities = true;
  const auto [forest, oob] = train(synthetic.make_dataset(), options);
  ASSERT_GT(forest.node_count(), 3 * 80);
  EXPECT_THAT(oob.value().probabilities, AllNear(compute_reference_oob(synthetic, options), 1e-11));
}

double get_curve_error(const Metrics& metrics) {
  return std::isnan(metrics.error) ? metrics.rmse * metrics.rmse : metrics.error;
}

TEST_P(OobVotesTest, CurveMatchesErrorOfEachPrefixForest) {
  const SyntheticDataset synthetic(GetParam().spec);
  const Dataset data = synthetic.make_dataset();
  Options options = GetParam().options;
  const auto [forest, oob] = train(data, options);
  const auto full_data_curve =
      forest.error_curve(synthetic.x, synthetic.make_targets(), synthetic.weights);
  ASSERT_EQ(full_data_curve.size(), 9);
  for (const std::int64_t tree_count : {1, 2, 6, 9}) {
    options.trees = tree_count;
    const auto [prefix_forest, prefix_oob] = train(data, options);
    EXPECT_NEAR(full_data_curve[tree_count - 1],
                get_curve_error(prefix_forest.evaluate(synthetic.x, synthetic.make_targets(),
                                                       synthetic.weights)),
                1e-12);
    const std::optional<Metrics> metrics = prefix_oob.value().metrics;
    if (!metrics || !oob.value().metrics) continue;
    EXPECT_NEAR(oob.value().curve.at(tree_count - 1), get_curve_error(*metrics), 1e-12)
        << tree_count;
  }
}

Forest train_shard(const Dataset& data, Options options, std::int64_t first_tree_index,
                   std::int64_t tree_count) {
  options.first_tree = first_tree_index;
  options.trees = tree_count;
  options.oob = false;
  return train(data, options).forest;
}

TEST_P(OobVotesTest, AddedByShardAreBitIdentical) {
  const Dataset data = SyntheticDataset(GetParam().spec).make_dataset();
  Options options = GetParam().options;
  options.first_tree = 3;
  const OutOfBag expected = train(data, options).oob.value();
  std::vector<std::byte> votes(get_vote_buffer_size(data, options));
  std::optional<OutOfBag> actual;
  for (const auto& [first_tree_index, tree_count] : {std::pair{3, 1}, {4, 5}, {9, 3}}) {
    EXPECT_FALSE(actual);
    options.threads = tree_count;
    actual = add_out_of_bag_votes(train_shard(data, options, first_tree_index, tree_count), data,
                                  options, votes);
  }
  for (const auto field : {&OutOfBag::predictions, &OutOfBag::probabilities, &OutOfBag::curve}) {
    EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(actual.value().*field)),
                                   std::as_bytes(std::span(expected.*field))));
  }
  EXPECT_EQ(actual.value().unscored_rows, expected.unscored_rows);
  EXPECT_EQ(actual.value().metrics_unavailable_reason, expected.metrics_unavailable_reason);
}

TEST(OobShards, RejectWrongOrderDataOptionsAndBufferSize) {
  const Dataset data = SyntheticDataset({}).make_dataset();
  const Dataset other_data =
      SyntheticDataset({.class_count = 2, .is_weighted = true}).make_dataset();
  const Options options{.trees = 4};
  std::vector<std::byte> votes(get_vote_buffer_size(data, options));
  const auto add_shard_votes = [&](const Dataset& shard_data, const Options& shard_options,
                                   int first_tree_index, int tree_count) {
    add_out_of_bag_votes(train_shard(shard_data, shard_options, first_tree_index, tree_count),
                         shard_data, options, votes);
  };
  add_shard_votes(data, options, 0, 2);
  EXPECT_THAT([&] { add_shard_votes(data, options, 0, 2); },
              ThrowsWithMessage<DataError>("start at 2"));
  EXPECT_THAT([&] { add_shard_votes(data, options, 3, 1); },
              ThrowsWithMessage<DataError>("start at 2"));
  EXPECT_THAT([&] { add_shard_votes(data, options, 2, 3); },
              ThrowsWithMessage<DataError>("below 4"));
  EXPECT_THAT([&] { add_shard_votes(other_data, options, 2, 2); },
              ThrowsWithMessage<DataError>("different dataset"));
  EXPECT_THAT([&] { add_shard_votes(data, {.seed = 1}, 2, 2); },
              ThrowsWithMessage<OptionError>("seed"));
  votes.pop_back();
  EXPECT_THAT([&] { add_shard_votes(data, options, 2, 2); },
              ThrowsWithMessage<DataError>("vote buffer size"));
}

INSTANTIATE_TEST_SUITE_P(, OobVotesTest, testing::ValuesIn(make_scenarios()),
                         testing::PrintToStringParamName());

TEST(Oob, CurveKeepsPrecisionWithHugeZeroWeightTarget) {
  SyntheticDataset synthetic({.class_count = 0, .is_weighted = true, .group_count = 30});
  synthetic.weights[0] = 0;
  synthetic.y[0][0] = 1e30;
  const OutOfBag oob = train(synthetic.make_dataset(), {.trees = 20}).oob.value();
  EXPECT_NEAR(oob.curve.back(), get_curve_error(oob.metrics.value()), 1e-12);
}

TEST(Oob, ClassificationMetricsMatchDefinitions) {
  const SyntheticDataset synthetic({.class_count = 3, .is_weighted = true, .group_count = 50});
  const OutOfBag oob =
      train(synthetic.make_dataset(), {.trees = 40, .oob_probabilities = true}).oob.value();
  Confusion confusion;
  double misclassified_weight = 0;
  double weighted_loss_sum = 0;
  for (std::size_t row = 0; row < 300; ++row) {
    const auto true_class = static_cast<std::uint32_t>(synthetic.y[0][row]);
    ++confusion.counts[{true_class, static_cast<std::uint32_t>(oob.predictions[row])}];
    misclassified_weight +=
        synthetic.weights[row] * static_cast<double>(oob.predictions[row] != true_class);
    weighted_loss_sum -= synthetic.weights[row] *
                         std::log(std::max(oob.probabilities[3 * row + true_class], 0x1p-52));
  }
  const double total_weight =
      std::accumulate(synthetic.weights.begin(), synthetic.weights.end(), 0.0);
  EXPECT_NEAR(oob.metrics.value().error, misclassified_weight / total_weight, 1e-12);
  EXPECT_NEAR(oob.metrics.value().log_loss, weighted_loss_sum / total_weight, 1e-12);
  EXPECT_EQ(oob.metrics.value().confusion.at(0).counts, confusion.counts);
}

TEST(Oob, ExcludesAndCountsRowsInEveryBag) {
  std::vector<double> x(50);
  std::iota(x.begin(), x.end(), 0);
  std::vector<double> y(50);
  std::iota(y.begin(), y.end(), 100);
  const OutOfBag oob = train(Dataset(make_column_view(x), Values(y)), {.trees = 1}).oob.value();
  std::size_t scored_count = 0;
  double squared_error_sum = 0;
  for (std::size_t row = 0; row < 50; ++row) {
    if (std::isnan(oob.predictions[row])) continue;
    ++scored_count;
    squared_error_sum += std::pow(oob.predictions[row] - y[row], 2);
    EXPECT_NE(oob.predictions[row], y[row]);
  }
  EXPECT_EQ(oob.unscored_rows, 50 - scored_count);
  EXPECT_EQ(oob.metrics.value().rows, scored_count);
  EXPECT_NEAR(oob.metrics.value().rmse,
              std::sqrt(squared_error_sum / static_cast<double>(scored_count)), 1e-12);
  EXPECT_GT(oob.metrics.value().r2, 0.95);
}

TEST(Oob, ErrorIsOneHalfForRandomLabels) {
  for (const Scenario& scenario :
       {Scenario{"bootstrap", {}, {}}, Scenario{"small bags", {}, {.max_samples = 0.2}},
        Scenario{"pasting", {}, {.max_samples = 0.7, .bootstrap = false}},
        Scenario{"subspaces", {}, {.max_features_per_tree = 2}},
        Scenario{"weights", {.is_weighted = true}, {}},
        Scenario{"groups", {.group_count = 200}, {}},
        Scenario{"categories", {.categorical_count = 1, .category_count = 1000}, {.exact = true}},
        Scenario{"balanced", {}, {.class_weight = ClassWeight::balanced_subsample()}}}) {
    DatasetSpec spec = scenario.spec;
    spec.row_count = 2000;
    SyntheticDataset synthetic(spec);
    Rng rng(7);
    for (double& label : synthetic.y[0]) label = static_cast<double>(rng.uniform_int(2));
    EXPECT_NEAR(train(synthetic.make_dataset(), scenario.options).oob.value().metrics.value().error,
                0.5, 0.045)
        << scenario;
  }
}

TEST(Oob, GroupSamplingPreventsLabelLeakage) {
  Rng rng(1);
  std::vector<double> x;
  std::vector<std::size_t> y;
  std::vector<std::int64_t> groups;
  for (std::int64_t group = 0; group < 500; ++group) {
    x.insert(x.end(), 8, rng.uniform());
    y.insert(y.end(), 8, rng.uniform_int(2));
    groups.insert(groups.end(), 8, group);
  }
  const auto compute_oob_error = [&](const DatasetOptions& options) {
    return train(Dataset(make_column_view(x), Classes(y), options))
        .oob.value()
        .metrics.value()
        .error;
  };
  EXPECT_LT(compute_oob_error({}), 0.01);
  EXPECT_NEAR(compute_oob_error({.groups = groups}), 0.5, 0.08);
}

TEST(Oob, KeepsPrecisionOfSmallTargetsWithHugeOutliers) {
  std::vector<double> x(100, 0.0);
  std::vector<double> y(100, 1.234567e-9);
  std::fill_n(x.begin(), 20, 1);
  std::fill_n(y.begin(), 20, 1e30);
  EXPECT_NEAR(train(Dataset(make_column_view(x), Values(y))).oob.value().predictions.back(),
              1.234567e-9, 1e-22);
}

TEST(Oob, HasNoMetricsIfHighWeightRowsAreNeverOutOfBag) {
  SyntheticDataset synthetic({.row_count = 1000});
  std::ranges::fill(synthetic.y[0], 0);
  std::fill_n(synthetic.y[0].begin(), 10, 1);
  const OutOfBag class_weighted_oob =
      train(synthetic.make_dataset(), {.class_weight = ClassWeight::balanced()}).oob.value();
  EXPECT_FALSE(class_weighted_oob.metrics);
  EXPECT_THAT(class_weighted_oob.metrics_unavailable_reason, HasSubstr("100% of class '1'"));

  synthetic.weights.assign(1000, 1);
  synthetic.weights.back() = 999;
  const OutOfBag row_weighted_oob = train(synthetic.make_dataset()).oob.value();
  EXPECT_FALSE(row_weighted_oob.metrics);
  EXPECT_THAT(row_weighted_oob.metrics_unavailable_reason, HasSubstr("50% of the weight"));
}

TEST(Oob, IsAbsentIfNoRowIsOutOfBag) {
  const Dataset data = SyntheticDataset({}).make_dataset();
  EXPECT_FALSE(train(data, {.trees = 2, .bootstrap = false}).oob);
  EXPECT_FALSE(train(data, {.trees = 2, .oob = false}).oob);
  const std::vector<double> single_value{1};
  EXPECT_THAT(train(Dataset(make_column_view(single_value), Values(single_value)))
                  .oob.value()
                  .metrics_unavailable_reason,
              HasSubstr("every bag"));
}

}  // namespace
}  // namespace weald::test
