// The default search.

#include <set>

#include "support/expectations.hpp"
#include "support/sparse_input.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

const Options& get_best_options(const SearchResult& result) {
  return result.candidates[result.trials.front().candidate];
}

void expect_same_as_training(const Dataset& data, const SearchResult& result) {
  const auto [forest, oob] = train(data, get_best_options(result));
  EXPECT_TRUE(result.best.forest.to_bytes() == forest.to_bytes());
  ASSERT_EQ(result.best.oob.has_value(), oob.has_value());
  if (oob) {
    EXPECT_THAT(result.best.oob.value().curve, AllNear(oob->curve, 0));
  }
}

/// Rows of three uniform features, and targets of get_target(features, rng).
struct UniformRows {
  UniformRows(std::size_t row_count, auto get_target, std::uint64_t seed = 1) {
    Rng rng(seed);
    for (std::size_t row = 0; row < row_count; ++row) {
      const std::array features{rng.uniform(), rng.uniform(), rng.uniform()};
      x.insert(x.end(), features.begin(), features.end());
      y.push_back(get_target(features, rng));
    }
  }
  MatrixView get_view() const { return MatrixView::row_major(x.data(), y.size(), 3); }

  std::vector<double> x;
  std::vector<double> y;
};

double make_noisy_target(std::array<double, 3> x, Rng& rng) {
  return x[0] + rng.normal();
}

TEST(DefaultSearch, ReturnsModelOfBestOptionsOnAnyThreadCount) {
  const std::vector<std::pair<DatasetSpec, Options>> cases{
      {{.categorical_count = 1, .class_count = 3, .missing_fraction = 0.1}, {.first_tree = 2}},
      {{.output_count = 2, .is_weighted = true, .group_count = 25}, {}},
      {{.class_count = 0, .output_count = 2, .is_weighted = true}, {}},
      {{.class_count = 0}, {.quantiles = true}},
      {{}, {.monotonic_cst = {1, 0, 0, 0, 0}, .decision_threshold = DecisionThreshold::f1()}},
      {{.row_count = 2500, .numeric_count = 2, .class_count = 0}, {.oob = false}}};
  for (auto [spec, options] : cases) {
    const Dataset data = SyntheticDataset(spec).make_dataset();
    options.trees = 30;
    options.threads = 1;
    const SearchResult result = tune(data, options);
    expect_same_as_training(data, result);
    EXPECT_EQ(get_best_options(result).calibration == Calibration::oob, spec.class_count > 0);
    options.threads = 3;
    const SearchResult parallel_result = tune(data, options);
    ASSERT_EQ(parallel_result.trials.size(), result.trials.size());
    for (std::size_t rank = 0; rank < result.trials.size(); ++rank) {
      const Metrics& expected = result.trials[rank].metrics.value();
      const Metrics& actual = parallel_result.trials[rank].metrics.value();
      EXPECT_THAT((std::vector{actual.log_loss, actual.rmse}),
                  AllNear({expected.log_loss, expected.rmse}, 0));
    }
  }
}

TEST(DefaultSearch, SmoothsNoisyTargetsAndScreensOnFewTrees) {
  const UniformRows rows(3000, make_noisy_target);
  const Dataset data(rows.get_view(), Values(rows.y));
  std::vector<Progress> reports;
  const SearchResult result = tune(data, {.trees = 60}, {}, [&](const Progress& progress) {
    reports.push_back(progress);
    return true;
  });
  EXPECT_GE(get_best_options(result).min_samples_split.value, 40);
  // The noise alone gives an RMSE of 1, and the default forest about 1.08.
  const UniformRows test_rows(3000, make_noisy_target, 2);
  EXPECT_LT(result.best.forest.evaluate(test_rows.get_view(), Values(test_rows.y)).rmse, 1.03);
  expect_same_as_training(data, result);

  std::set<Splitter> splitters;
  std::set<bool> bootstrap_values;
  for (const Options& options : result.candidates) {
    splitters.insert(options.splitter);
    bootstrap_values.insert(options.bootstrap);
  }
  EXPECT_EQ(splitters.size() + bootstrap_values.size(), 4);
  EXPECT_LT(reports.back().trees_done, result.candidates.size() * 60 * 3 / 4);
  EXPECT_EQ(reports.back().trees_done, reports.back().trees);
  EXPECT_TRUE(std::ranges::is_sorted(reports, {}, &Progress::trees_done));
  EXPECT_TRUE(std::ranges::is_sorted(reports, std::greater(), &Progress::trees));
}

TEST(DefaultSearch, KeepsInitialOptionsUnlessGainIsSignificant) {
  // The labels are noise, so every calibrated candidate has the same expected log-loss.
  std::size_t kept_count = 0;
  std::size_t outscored_count = 0;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const UniformRows rows(
        60, [](auto, Rng& rng) { return static_cast<double>(rng.uniform_int(2)); }, seed);
    const auto trials = tune(Dataset(rows.get_view(), Classes(rows.y)), {.trees = 30}).trials;
    if (trials[0].candidate != 0) continue;
    ++kept_count;
    outscored_count += trials[1].metrics.value().log_loss < trials[0].metrics.value().log_loss;
  }
  EXPECT_GE(kept_count, 8);
  EXPECT_GE(outscored_count, 4);
}

TEST(DefaultSearch, VariesOnlyOptionsAtTheirDefaults) {
  const Dataset data = SyntheticDataset({}).make_dataset();
  const Options base{.trees = 10, .max_features = 4, .max_samples = 0.5};
  const SearchResult result = tune(data, base, {.fixed_options = {"splitter", "calibration"}});
  EXPECT_THAT(result.option_names, ElementsAre("min_samples_split"));
  ASSERT_GT(result.candidates.size(), 1);
  for (Options options : result.candidates) {
    options.min_samples_split = base.min_samples_split;
    EXPECT_EQ(options, base);
  }
}

TEST(DefaultSearch, ScoresSubsamplesIfBagsGiveNoScore) {
  const Options extra_trees{.trees = 20, .bootstrap = false, .splitter = Splitter::random};
  const Dataset regression_data = SyntheticDataset({.class_count = 0}).make_dataset();
  const SearchResult regression_result = tune(regression_data, extra_trees);
  EXPECT_EQ(regression_result.candidates.front(), extra_trees);
  EXPECT_EQ(get_best_options(regression_result).max_samples, Amount::all());
  expect_same_as_training(regression_data, regression_result);

  // Balancing puts the rows of the rare class in every bootstrap sample.
  const UniformRows rows(400, [](auto x, Rng&) { return x[0] < 0.05 ? 1.0 : 0.0; });
  const Dataset data(rows.get_view(), Classes(rows.y));
  Options balanced{.trees = 20, .class_weight = ClassWeight::balanced()};
  const SearchResult balanced_result = tune(data, balanced);
  EXPECT_EQ(balanced_result.candidates.front(), balanced);
  EXPECT_TRUE(get_best_options(balanced_result).bootstrap);
  expect_same_as_training(data, balanced_result);

  balanced.calibration = Calibration::oob;
  for (const Options& base : {extra_trees, balanced}) {
    const SearchResult result = tune(data, base);
    EXPECT_EQ(get_best_options(result).max_samples, Amount(0.8));
    EXPECT_THAT(result.option_names, testing::Contains("max_samples"));
    expect_same_as_training(data, result);
  }
}

TEST(DefaultSearch, RanksByCalibratedScoresIfCalibrationIsDisabled) {
  const Dataset data = SyntheticDataset({}).make_dataset();
  const SearchResult expected = tune(data, {.trees = 30});
  const SearchResult actual = tune(data, {.trees = 30}, {.fixed_options = {"calibration"}});
  EXPECT_EQ(get_best_options(actual).calibration, Calibration::none);
  EXPECT_EQ(actual.trials.front().candidate, expected.trials.front().candidate);
  EXPECT_EQ(actual.trials.front().metrics.value().log_loss,
            expected.trials.front().metrics.value().log_loss);
}

TEST(DefaultSearch, AcceptsSparseAndTinyData) {
  Rng rng(1);
  std::vector<double> x(200 * 60);
  std::vector<double> y(200);
  for (double& value : x) value = rng.uniform() < 0.02 ? 1 : 0;
  for (std::size_t row = 0; row < y.size(); ++row) y[row] = x[row * 60] + x[row * 60 + 1];
  const CompressedMatrix<double, std::int32_t> sparse(MatrixView::row_major(x.data(), 200, 60),
                                                      true);
  const Dataset sparse_data(sparse.get_view(), Values(y));
  expect_same_as_training(sparse_data, tune(sparse_data, {.trees = 10}));

  for (const std::size_t row_count : {2, 3, 9}) {
    const UniformRows rows(row_count,
                           [](auto features, Rng&) { return features[0] < 0.5 ? 1.0 : 0.0; });
    for (const std::int64_t tree_count : {1, 30}) {
      for (const Target& target : {Target(Classes(rows.y)), Target(Values(rows.y))}) {
        const Dataset data(rows.get_view(), target);
        expect_same_as_training(data, tune(data, {.trees = tree_count}));
      }
    }
  }
}

TEST(DefaultSearch, RanksByAnyMetricOfTheTask) {
  for (const MetricDescription& metric : list_metrics()) {
    if (metric.task == Task::survival) continue;  // Tested in survival/workflow_test.cpp.
    const Dataset data =
        SyntheticDataset(
            {.row_count = 100, .class_count = metric.task == Task::regression ? 0U : 2U})
            .make_dataset();
    const auto trials = tune(data, {.trees = 10}, {.rank_by = metric.metric}).trials;
    std::vector<double> losses;
    for (const Trial& trial : std::span(trials).subspan(1))
      losses.push_back((metric.higher_is_better ? -1 : 1) *
                       metric.get_value(trial.metrics.value()));
    EXPECT_TRUE(std::ranges::is_sorted(losses)) << metric.name;
    EXPECT_LT(losses.front(), losses.back()) << metric.name;
  }
}

TEST(DefaultSearch, RejectsInvalidInputAndStops) {
  const Dataset data = SyntheticDataset({}).make_dataset();
  EXPECT_THAT([&] { tune(data, {}, {.rank_by = Metric::mae}); },
              ThrowsWithMessage<OptionError>("log_loss"));
  EXPECT_THAT([&] { tune(data, {}, {.fixed_options = {"depth"}}); },
              ThrowsWithMessage<OptionError>("unknown option 'depth'"));
  EXPECT_THAT([&] { tune(data, {.checkpoint = "c"}); },
              ThrowsWithMessage<OptionError>("not supported in tuning"));
  EXPECT_THROW(tune(data, {.memory = 1000}), MemoryLimitError);
  const std::vector<double> one_row{1};
  EXPECT_THAT([&] { tune(Dataset(make_column_view(one_row), Values(one_row))); },
              ThrowsWithMessage<DataError>("at least 2 rows"));

  EXPECT_THROW(
      tune(data, Options(), {}, [](const Progress& done) { return done.trees_done < 150; }),
      Cancelled);
  std::stop_source stop;
  const auto request_stop = [&](const Progress&) {
    stop.request_stop();
    return true;
  };
  EXPECT_THROW(tune(data, Options(), {}, request_stop, stop.get_token()), Cancelled);
}

}  // namespace
}  // namespace weald::test
