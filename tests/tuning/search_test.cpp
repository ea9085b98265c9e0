// Grid search, default grids and pruning paths.

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

std::vector<Options> make_small_grid(const Options& base_options = {}) {
  return combinations(base_options, {{"trees", {"12", "5", "30"}},
                                     {"max_depth", {"1", "none"}},
                                     {"min_samples_leaf", {"1", "8"}}});
}

TEST(Tune, CandidateMetricsMatchStandaloneTraining) {
  for (const DatasetSpec& spec :
       {DatasetSpec{.class_count = 3},
        DatasetSpec{.class_count = 0, .is_weighted = true, .group_count = 25}}) {
    const Dataset data = SyntheticDataset(spec).make_dataset();
    const std::vector<Options> candidates =
        make_small_grid({.seed = 4, .first_tree = 3, .oob_probabilities = true});
    const auto [trials, best_result] = tune(data, candidates);
    ASSERT_EQ(trials.size(), 12);
    std::vector<double> losses;
    for (const auto& [candidate_index, metrics] : trials) {
      const Metrics expected = train(data, candidates[candidate_index]).oob.value().metrics.value();
      const Metrics& actual = metrics.value();
      EXPECT_THAT((std::vector{actual.error, actual.log_loss, actual.rmse}),
                  AllNear({expected.error, expected.log_loss, expected.rmse}, 0));
      losses.push_back(spec.class_count > 0 ? expected.log_loss : expected.rmse);
    }
    EXPECT_TRUE(std::ranges::is_sorted(losses));
    const auto [forest, oob] = train(data, candidates[trials.front().candidate]);
    EXPECT_TRUE(best_result.forest.to_bytes() == forest.to_bytes());
    EXPECT_EQ(best_result.oob.value().curve, oob.value().curve);
    EXPECT_THAT(best_result.oob.value().probabilities, AllNear(oob.value().probabilities, 0));
  }
}

TEST(Tune, RanksEachPostprocessingOfOneForest) {
  const Dataset data = SyntheticDataset({}).make_dataset();
  const auto candidates =
      combinations({.oob_probabilities = true}, {{"trees", {"10", "20"}},
                                                 {"calibration", {"none", "oob"}},
                                                 {"decision_threshold", {"none", "f1", "0.3"}}});
  const auto [trials, best_result] = tune(data, candidates);
  for (const auto& [candidate_index, metrics] : trials) {
    const Metrics expected = train(data, candidates[candidate_index]).oob.value().metrics.value();
    EXPECT_EQ(metrics.value().log_loss, expected.log_loss);
    EXPECT_EQ(metrics.value().error, expected.error);
  }
  const auto [forest, oob] = train(data, candidates[trials.front().candidate]);
  EXPECT_EQ(forest.options().calibration, Calibration::oob);
  EXPECT_TRUE(best_result.forest.to_bytes() == forest.to_bytes());
  EXPECT_THAT(best_result.oob.value().probabilities, AllNear(oob.value().probabilities, 0));
}

TEST(Tune, TrainsOneForestForAllTreeCountsAndSelectsPrefix) {
  // Every forest has zero error, so the first candidate wins the tie.
  std::vector<double> x(100, 0);
  std::fill_n(x.begin(), 50, 1);
  const Dataset data(make_column_view(x), Classes(x));
  std::vector<Progress> reports;
  const auto [trials, best_result] =
      tune(data, make_small_grid(), Metric::error, [&](const Progress& progress) {
        reports.push_back(progress);
        return true;
      });
  EXPECT_EQ(reports.size(), 4 * 30);
  EXPECT_EQ(reports.back().trees_done, reports.front().trees);
  EXPECT_EQ(trials.front().candidate, 0);
  EXPECT_TRUE(best_result.forest.to_bytes() ==
              train(data, make_small_grid().front()).forest.to_bytes());
}

TEST(Tune, GroupSamplingPreventsLabelLeakage) {
  // Labels are constant within a group. The first column is a weak signal, and the second is the
  // group id.
  Rng rng(1);
  std::vector<double> x;
  std::vector<int> y;
  std::vector<std::int64_t> groups;
  for (int group = 0; group < 100; ++group) {
    const int label = static_cast<int>(rng.uniform_int(2));
    for (int row = 0; row < 10; ++row) x.insert(x.end(), {label + 3 * rng.normal(), 1.0 * group});
    y.insert(y.end(), 10, label);
    groups.insert(groups.end(), 10, group);
  }
  const auto view = MatrixView::row_major(x.data(), y.size(), 2);
  const auto candidates = combinations({}, {{"min_samples_leaf", {"1", "150"}}});
  EXPECT_EQ(tune(Dataset(view, Classes(y)), candidates).trials.front().candidate, 0);
  EXPECT_EQ(
      tune(Dataset(view, Classes(y), {.groups = groups}), candidates).trials.front().candidate, 1);
}

TEST(Tune, RejectsInvalidCandidateBeforeTraining) {
  const Dataset data = SyntheticDataset({}).make_dataset();
  const auto make_search = [&](const Grid& grid, std::optional<Metric> metric = {}) {
    return
        [=] { tune(data, combinations({}, grid), metric, [](const Progress&) { return false; }); };
  };
  EXPECT_THAT(make_search({{"bootstrap", {"true", "false"}}}),
              ThrowsWithMessage<OptionError>("needs out-of-bag rows"));
  EXPECT_THAT(make_search({{"criterion", {"gini", "poisson"}}}),
              ThrowsWithMessage<OptionError>("gini or entropy"));
  EXPECT_THAT(make_search({{"max_depth", {"3", "0"}}}),
              ThrowsWithMessage<OptionError>("max_depth must be"));
  EXPECT_THAT(make_search({{"depth", {"3"}}}),
              ThrowsWithMessage<OptionError>("unknown option 'depth'"));
  EXPECT_THAT(make_search({{"seed", {}}}), ThrowsWithMessage<OptionError>("no value"));
  EXPECT_THAT(make_search({{"seed", {"1"}}, {"seed", {"2"}}}),
              ThrowsWithMessage<OptionError>("twice"));
  EXPECT_THAT(make_search({}, Metric::rmse), ThrowsWithMessage<OptionError>("error, log_loss"));
  const std::vector<std::string> many_values(400, "1");
  EXPECT_THAT(make_search({{"seed", many_values}, {"trees", many_values}}),
              ThrowsWithMessage<OptionError>("more than 100000"));
  EXPECT_THROW(make_search({})(), Cancelled);
}

TEST(DefaultGrid, AdaptsToDataAndSkipsExplicitOptions) {
  const Grid grid = default_grid(Task::classification, 1000, 100);
  EXPECT_THAT(grid.at(0).values, ElementsAre("5", "10", "20"));
  EXPECT_THAT(grid.at(1).values, ElementsAre("1", "3", "10", "30"));
  EXPECT_THAT(default_grid(Task::regression, 10, 9).at(0).values, ElementsAre("3", "6", "9"));
  EXPECT_EQ(combinations({}, default_grid(Task::regression, 10, 1)).size(), 1);
  EXPECT_THAT(default_grid(Task::regression, 1000, 9, {.min_samples_leaf = 5}),
              ElementsAre(testing::Field(&GridAxis::name, "max_features")));
}

TEST(PruningPath, MatchesClosedFormForTwoSteps) {
  // Separating the targets 0 and 2 gains 2 / 3 per row, and separating both from the target 10
  // gains another 18.
  const std::vector<double> x{0, 1, 2};
  const auto [alphas, impurities] =
      pruning_path(Dataset(make_column_view(x), Values(std::vector{0, 2, 10})));
  EXPECT_THAT(alphas, AllNear({0, 2.0 / 3, 18}, 1e-6));
  EXPECT_THAT(impurities, AllNear({0, 2.0 / 3, 56.0 / 3}, 1e-12));
}

}  // namespace
}  // namespace weald::test
