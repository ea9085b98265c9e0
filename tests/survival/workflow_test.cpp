// Survival forests through files, shards, memory limits, tuning and the other features.

#include <array>
#include <numeric>

#include "model/model.hpp"
#include "schema/survival_target.hpp"
#include "support/checksums.hpp"
#include "support/expectations.hpp"
#include "survival/survival_data.hpp"

namespace weald::test {
namespace {

class SurvivalWorkflow : public testing::Test {
 protected:
  const SurvivalData rows_{
      {.categorical_count = 1, .missing_fraction = 0.1, .is_weighted = true, .group_count = 100}};
  const Dataset data_ = rows_.make_survival_dataset();
  Options options_{.trees = 20, .min_samples_leaf = 3};
  const TrainResult result_ = train(data_, options_);
  const Forest& forest_ = result_.forest;
  const TemporaryDirectory directory_;
};

TEST_F(SurvivalWorkflow, IsIndependentOfThreadsShardsAndCheckpoints) {
  for (const int thread_count : {1, 7}) {
    options_.threads = thread_count;
    EXPECT_TRUE(train(data_, options_).forest.to_bytes() == forest_.to_bytes());
  }
  const Options first{.trees = 8, .min_samples_leaf = 3, .checkpoint = directory_ / "checkpoint"};
  const Options second{.trees = 12, .min_samples_leaf = 3, .first_tree = 8};
  const std::array shards{train(data_, second).forest, train(data_, first).forest};
  EXPECT_TRUE(merge(shards).to_bytes() == forest_.to_bytes());
  const TrainResult extended = add_trees(shards[1], data_, options_);
  EXPECT_TRUE(extended.forest.to_bytes() == forest_.to_bytes());
  EXPECT_THAT(extended.oob.value().predictions, AllNear(result_.oob.value().predictions, 0));

  options_.checkpoint = first.checkpoint;
  std::size_t resumed_count = 0;
  const Forest resumed = train(data_, options_, [&](const Progress& progress) {
                           resumed_count = progress.resumed;
                           return true;
                         }).forest;
  EXPECT_EQ(resumed_count, 8);
  EXPECT_TRUE(resumed.to_bytes() == forest_.to_bytes());
}

TEST_F(SurvivalWorkflow, SpillsTreesWithTheirLeaves) {
  data_.save(directory_ / "data");
  const Dataset mapped_data = Dataset::load(directory_ / "data");
  options_.scratch = directory_ / "";
  options_.trees = 300;
  const TrainResult unlimited = train(data_, options_);
  options_.memory = estimate(mapped_data, options_).memory_bytes - 100'000;
  const TrainResult limited = train(mapped_data, options_);
  EXPECT_TRUE(limited.forest.model().trees.back().mapped_region.is_mapped());
  EXPECT_TRUE(limited.forest.to_bytes() == unlimited.forest.to_bytes());
  EXPECT_EQ(limited.oob.value().metrics.value().concordance_index,
            unlimited.oob.value().metrics.value().concordance_index);
}

TEST_F(SurvivalWorkflow, FilesKeepCurvesAndEventName) {
  const Forest loaded = Forest::from_bytes(forest_.to_bytes());
  EXPECT_EQ(loaded.schema(), forest_.schema());
  EXPECT_EQ(loaded.schema().outputs[0].event_name, "died");
  const auto predict_survival = [&](const Forest& forest) {
    std::vector<double> probabilities(rows_.x.rows);
    SurvivalCurves(forest).predict_survival(rows_.x, std::array{12.0}, probabilities);
    return probabilities;
  };
  EXPECT_EQ(predict_survival(loaded), predict_survival(forest_));

  // The last event indicator precedes 4 bytes of padding and the checksum.
  FileBytes bytes = forest_.to_bytes();
  bytes[bytes.size() - 13] = std::byte{2};
  recompute_checksums(bytes);
  EXPECT_THAT([&] { Forest::from_bytes(bytes); },
              ThrowsWithMessage<FileError>("an event indicator is 2"));
}

TEST_F(SurvivalWorkflow, OtherEventsAreOtherData) {
  SurvivalData other_rows = rows_;
  other_rows.events[0] ^= 1;
  EXPECT_FALSE(is_training_data(forest_, other_rows.make_survival_dataset()));
  // Log-rank scores depend only on the order of the times.
  other_rows = rows_;
  for (double& time : other_rows.times) time *= 2;
  EXPECT_FALSE(is_training_data(forest_, other_rows.make_survival_dataset()));
}

TEST_F(SurvivalWorkflow, RemovingCurvesKeepsRisks) {
  const Forest small_forest = remove_survival_curves(forest_);
  EXPECT_LT(small_forest.get_memory_size(), forest_.get_memory_size() - 20 * 300 * 4);
  EXPECT_EQ(small_forest.predict(rows_.x), forest_.predict(rows_.x));
  options_.first_tree = 20;
  const Forest merged = merge(std::array{train(data_, options_).forest, small_forest});
  for (const Forest& forest : {small_forest, Forest::from_bytes(merged.to_bytes()),
                               merge(split_for_prediction(forest_, 1))}) {
    EXPECT_THAT([&] { return SurvivalCurves(forest); },
                ThrowsWithMessage<OptionError>("only risk scores"));
  }
}

TEST_F(SurvivalWorkflow, TunesByConcordance) {
  const auto candidates = combinations(options_, {{"min_samples_leaf", {"3", "140"}}});
  const TuneResult grid_result = tune(data_, candidates);
  EXPECT_EQ(grid_result.trials[0].candidate, 0);
  EXPECT_EQ(grid_result.trials[0].metrics.value().concordance_index,
            result_.oob.value().metrics.value().concordance_index);
  Options base = make_survival_options();
  base.trees = 20;
  const SearchResult search_result = tune(data_, base);
  EXPECT_THAT(search_result.option_names, testing::Contains("min_samples_split"));
  EXPECT_GT(search_result.trials[0].metrics.value().concordance_index, 0.6);
  EXPECT_THAT([&] { tune(data_, candidates, Metric::rmse); },
              ThrowsWithMessage<OptionError>("ranked by one of concordance_index"));
}

TEST_F(SurvivalWorkflow, ShapValuesSumToRisk) {
  const Explainer explainer(forest_);
  const MatrixView row = rows_.get_view().slice(0, 1);
  const std::vector<double> values = explainer.shap_values(row);
  EXPECT_NEAR(std::accumulate(values.begin(), values.end(), explainer.base_values()[0]),
              forest_.predict(row)[0], 1e-9);
}

TEST_F(SurvivalWorkflow, RejectsUnsupportedFeaturesByName) {
  const auto is_rejected = ThrowsWithMessage<Error>("survival");
  for (const Options& options : {Options{.voting = Voting::hard},
                                 {.criterion = Criterion::poisson},
                                 {.class_weight = ClassWeight::balanced()},
                                 {.monotonic_cst = {1, 0, 0, 0, 0, 0}},
                                 {.quantiles = true},
                                 {.calibration = Calibration::oob},
                                 {.decision_threshold = 0.3}})
    EXPECT_THAT([&] { train(data_, options); }, is_rejected);
  EXPECT_THAT([&] { return Quantiles(forest_); }, is_rejected);
  EXPECT_THAT([&] { return Intervals(forest_, UncertaintyMethod::plain); }, is_rejected);
  EXPECT_THAT([&] { return Intervals(forest_, rows_.times); }, is_rejected);
  EXPECT_THAT([&] { forest_.predict_proba(rows_.x); }, is_rejected);
  EXPECT_THAT([&] { forest_.error_curve(rows_.x, rows_.make_target()); }, is_rejected);
  EXPECT_THAT([&] { forest_.evaluate(rows_.x, Values(rows_.times)); }, is_rejected);
  EXPECT_THAT([&] { pruning_path(data_); }, is_rejected);
  EXPECT_THAT([&] { Dataset(rows_.x, {rows_.make_target(), rows_.make_target()}); }, is_rejected);
  EXPECT_THAT([&] { SurvivalCurves(forest_).predict_survival(rows_.x, std::array{kNaN}, {}); },
              ThrowsWithMessage<OptionError>("a time must be at least 0"));
}

TEST(SurvivalTarget, ParsesEventSpellingsAndRejectsAmbiguousOnes) {
  const std::vector<double> times{1, 2};
  const auto parse = [&](const char* first, const char* second) {
    return make_survival_target(times, "days", Column::strings("status", std::array{first, second}))
        .events();
  };
  EXPECT_THAT(parse("1.0", "0"), ElementsAre(1, 0));
  EXPECT_THAT(parse("TRUE", "false"), ElementsAre(1, 0));
  EXPECT_THAT(parse("no", " Yes"), ElementsAre(0, 1));
  EXPECT_THAT([&] { parse("1", "2"); }, ThrowsWithMessage<DataError>("codes 1 and 2 can mean"));
  EXPECT_THAT([&] { parse("dead", "alive"); }, ThrowsWithMessage<DataError>("does not say"));
  EXPECT_THAT([&] { parse("1", ""); }, ThrowsWithMessage<DataError>("is missing"));
}

TEST(SurvivalTarget, RejectsInvalidTimes) {
  const auto prepare = [](const std::vector<double>& times, const std::vector<int>& events) {
    const std::vector<double> x{1, 2};
    Dataset(make_column_view(x), SurvivalTimes(times, events));
  };
  EXPECT_THAT([&] { prepare({1, -2}, {1, 1}); }, ThrowsWithMessage<DataError>("the time is -2"));
  EXPECT_THAT([&] { prepare({1, kNaN}, {1, 1}); }, ThrowsWithMessage<DataError>("finite"));
  EXPECT_THAT([&] { prepare({1, 2}, {1}); }, ThrowsWithMessage<DataError>("one per time"));
  EXPECT_THAT([&] { prepare({1, 2}, {0, 0}); }, ThrowsWithMessage<DataError>("is censored"));
}

}  // namespace
}  // namespace weald::test
