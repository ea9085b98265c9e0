// Checks risks, curves and concordance against their definitions.

#include <array>

#include "data/prepared_data.hpp"
#include "support/expectations.hpp"
#include "survival/survival_data.hpp"

namespace weald::test {
namespace {

/// Expects each curve of `forest` to be the mean of the estimates from the bags in a row's leaves.
void expect_brute_force_curves(const SurvivalData& data, const Forest& forest,
                               const std::vector<double>& times) {
  const std::size_t row_count = data.x.rows;
  const std::size_t tree_count = forest.tree_count();
  std::vector<std::uint32_t> leaves(row_count * tree_count);
  forest.apply(data.x, leaves);
  const Bags bags(forest, {.weights = data.weights, .groups = data.groups});
  const bool samples_by_weight = forest.options().bootstrap && data.groups.empty();
  constexpr std::size_t kTestedRowCount = 12;
  std::vector<double> expected_survival(kTestedRowCount * times.size());
  std::vector<double> expected_hazards(expected_survival.size());
  for (std::size_t tree = 0; tree < tree_count; ++tree) {
    const std::vector<std::uint32_t> counts = bags.counts(tree);
    for (std::size_t row = 0; row < kTestedRowCount; ++row) {
      std::vector<double> weights(row_count);
      for (std::size_t other = 0; other < row_count; ++other) {
        if (leaves[other * tree_count + tree] == leaves[row * tree_count + tree])
          weights[other] = counts[other] * (samples_by_weight ? 1 : data.get_weight(other));
      }
      for (std::size_t index = row * times.size(); const double time : times) {
        const auto [survival, hazard] = data.estimate_curves(weights, time);
        expected_survival[index] += survival / static_cast<double>(tree_count);
        expected_hazards[index++] += hazard / static_cast<double>(tree_count);
      }
    }
  }
  const SurvivalCurves curves(forest);
  std::vector<double> actual(expected_survival.size());
  curves.predict_survival(data.get_view().slice(0, kTestedRowCount), times, actual);
  EXPECT_THAT(actual, AllNear(expected_survival, 1e-12));
  curves.predict_cumulative_hazard(data.get_view().slice(0, kTestedRowCount), times, actual);
  EXPECT_THAT(actual, AllNear(expected_hazards, 1e-12));
}

void expect_risks_are_hazard_sums(const SurvivalData& data, const Forest& forest) {
  const auto [times, is_event_time] = list_training_times(forest);
  std::vector<double> hazards(data.x.rows * times.size());
  SurvivalCurves(forest).predict_cumulative_hazard(data.x, times, hazards);
  std::vector<double> sums(data.x.rows);
  for (std::size_t i = 0; i < hazards.size(); ++i)
    sums[i / times.size()] += hazards[i] * is_event_time[i % times.size()];
  EXPECT_THAT(forest.predict(data.x), AllNear(sums, 1e-10));
}

TEST(SurvivalEstimates, MatchBruteForce) {
  const std::vector<std::pair<DatasetSpec, Options>> cases{
      {{}, make_survival_options()},
      {{.categorical_count = 2, .missing_fraction = 0.2}, {}},
      {{.is_weighted = true}, {.min_samples_leaf = 10}},
      {{.is_weighted = true, .group_count = 40}, {.max_leaf_nodes = 6}},
      {{.is_weighted = true}, {.max_samples = 0.7, .bootstrap = false, .ccp_alpha = 0.002}},
      {{}, {.max_depth = 1, .splitter = Splitter::random}}};
  for (auto [spec, options] : cases) {
    const SurvivalData data(spec);
    options.trees = 4;
    const auto [forest, oob] = train(data.make_survival_dataset(), options);
    expect_brute_force_curves(data, forest, {17.5, 0, 9, 200, 9, 3, 12});
    // With one time, large leaves are searched instead of scanned.
    expect_brute_force_curves(data, forest, {14});
    expect_risks_are_hazard_sums(data, forest);
    EXPECT_NEAR(forest.evaluate(data.x, data.make_target(), data.weights).concordance_index,
                data.count_concordant_pairs(forest.predict(data.x)), 1e-12);
    if (!oob.value().metrics) continue;
    EXPECT_NEAR(oob->metrics->concordance_index, data.count_concordant_pairs(oob->predictions),
                1e-12);
    EXPECT_EQ(oob->metrics->baseline.concordance_index, 0.5);
  }
}

TEST(SurvivalEstimates, ScoresArePetoPeto) {
  // The Kaplan-Meier estimate is 4/5 from time 1, 3/5 from time 2, and 0 from time 4.
  const std::vector<double> times{2, 1, 2, 4, 3};
  const Dataset data(make_column_view(times), SurvivalTimes(times, std::array{1, 1, 0, 1, 0}));
  const auto scores = data.prepared().targets;
  EXPECT_THAT(std::vector(scores.begin(), scores.end()),
              AllNear({0.4, 0.8, -0.4, -0.4, -0.4}, 1e-15));
  EXPECT_EQ(data.targets(), times);
}

TEST(SurvivalEstimates, RowsWithZeroWeightHaveNoTimes) {
  const std::vector<double> times{5, 1, 3, 3, 8};
  const Dataset data(make_column_view(times), SurvivalTimes(times, std::array{0, 1, 1, 0, 1}),
                     {.weights = std::vector<double>{1, 2, 0, 1, 0}});
  const auto [training_times, is_event_time] =
      list_training_times(train(data, {.trees = 1}).forest);
  EXPECT_THAT(training_times, ElementsAre(1, 3, 5));
  EXPECT_THAT(is_event_time, ElementsAre(1, 0, 0));
}

TEST(Concordance, MatchesAllPairs) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const SurvivalData data(
        {.row_count = 10 + 7 * seed, .is_weighted = seed % 2 == 0, .seed = seed});
    Rng rng(seed);
    std::vector<double> risks(data.x.rows);
    for (double& risk : risks) risk = rng.uniform() < 0.1 ? kNaN : std::floor(3 * rng.normal());
    EXPECT_NEAR(compute_concordance_index(data.make_target(), risks, data.weights),
                data.count_concordant_pairs(risks), 1e-12);
  }
}

TEST(Concordance, IsUndefinedWithoutComparablePairs) {
  const std::vector<double> risks{2, 1};
  const auto score = [&](std::array<double, 2> times, std::array<bool, 2> events) {
    return compute_concordance_index(SurvivalTimes(times, events), risks);
  };
  EXPECT_THAT(score({1, 2}, {false, true}), testing::IsNan());
  EXPECT_THAT(score({1, 1}, {true, true}), testing::IsNan());
  EXPECT_EQ(score({1, 1}, {true, false}), 1);
  EXPECT_EQ(score({2, 1}, {true, true}), 0);
}

TEST(Concordance, BatchesGiveTheIndexOfAllRows) {
  const SurvivalData data({});
  const Forest forest = train(data.make_survival_dataset(), {.trees = 3}).forest;
  Evaluation evaluation(forest);
  for (const std::size_t first_row : {0, 100, 200}) {
    evaluation.add(data.get_view().slice(first_row, 100),
                   SurvivalTimes(std::span(data.times).subspan(first_row, 100),
                                 std::span(data.events).subspan(first_row, 100)));
  }
  EXPECT_EQ(evaluation.metrics().rows, 300);
  EXPECT_NEAR(evaluation.metrics().concordance_index,
              data.count_concordant_pairs(forest.predict(data.x)), 1e-12);
}

TEST(SurvivalImportance, IsTheConcordanceThatPermutationDestroys) {
  // Feature 1 separates early from late events, which are tied within each half. Each tree then has
  // an index of 1, and 1/2 on average once that feature is permuted.
  constexpr std::size_t kRowCount = 400;
  Rng rng(1);
  std::vector<double> x;
  std::vector<double> times;
  for (std::size_t row = 0; row < kRowCount; ++row) {
    times.push_back(static_cast<double>(row % 2));
    x.insert(x.end(), {rng.uniform(), times.back()});
  }
  const Dataset data(MatrixView::row_major(x.data(), kRowCount, 2),
                     SurvivalTimes(times, std::vector<bool>(kRowCount, true)));
  const auto [forest, oob] = train(data, {.trees = 40, .max_features = 2});
  EXPECT_EQ(oob.value().metrics.value().concordance_index, 1);
  const PermutationImportance importance = oob_permutation_importance(forest, data, 1);
  EXPECT_THAT(importance.mean, ElementsAre(0, DoubleNear(0.5, 0.03)));
  EXPECT_EQ(oob_permutation_importance(forest, data, 3).mean, importance.mean);
}

}  // namespace
}  // namespace weald::test
