// A model's calibration and decision thresholds in each operation on it.

#include <array>

#include "support/expectations.hpp"
#include "support/reference_predictor.hpp"
#include "support/sparse_input.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

Options make_postprocessing_options(std::int64_t tree_count = 20) {
  return {.trees = tree_count,
          .oob_probabilities = true,
          .calibration = Calibration::oob,
          .decision_threshold = DecisionThreshold::f1()};
}

void expect_same_result(const TrainResult& actual, const TrainResult& expected) {
  EXPECT_TRUE(actual.forest.to_bytes() == expected.forest.to_bytes());
  EXPECT_THAT(actual.oob.value().probabilities, AllNear(expected.oob.value().probabilities, 0));
  EXPECT_THAT(actual.oob.value().predictions, AllNear(expected.oob.value().predictions, 0));
  EXPECT_EQ(actual.oob.value().metrics.value().log_loss,
            expected.oob.value().metrics.value().log_loss);
}

TEST(Postprocessing, CalibratesEveryPredictionPath) {
  for (const auto& [spec, voting] :
       std::vector<std::pair<DatasetSpec, Voting>>{{{.output_count = 2}, Voting::soft},
                                                   {{.class_count = 4}, Voting::hard},
                                                   {{.class_count = 90}, Voting::soft}}) {
    const SyntheticDataset synthetic(spec);
    Options options{.trees = 12, .voting = voting};
    const Forest plain = train(synthetic.make_dataset(), options).forest;
    options.calibration = Calibration::oob;
    const Forest forest = train(synthetic.make_dataset(), options).forest;
    const MatrixView x = synthetic.x;
    const std::vector<double> probabilities = forest.predict_proba(x);
    EXPECT_THAT(probabilities, AllNear(reference_predict(forest, x), 1e-10));
    EXPECT_THAT(probabilities, Not(AllNear(plain.predict_proba(x), 1e-3)));
    EXPECT_EQ(forest.predict_proba(CompressedMatrix<double, int>(x, true).get_view()),
              probabilities);
    EXPECT_THAT(forest.predict_proba(x.slice(0, 1)),
                testing::ElementsAreArray(probabilities.data(), forest.class_count()));
    EXPECT_EQ(forest.predict(x), plain.predict(x));
    double log_loss = 0;
    for (std::size_t i = 0; i < spec.row_count * spec.output_count; ++i) {
      const auto class_id =
          static_cast<std::size_t>(synthetic.y[i % spec.output_count][i / spec.output_count]);
      log_loss -= std::log(probabilities[i * spec.class_count + class_id]);
    }
    EXPECT_NEAR(forest.evaluate(x, synthetic.make_targets()).log_loss,
                log_loss / static_cast<double>(spec.row_count * spec.output_count), 1e-12);
    EXPECT_EQ(forest.single_tree(3).to_bytes(), plain.single_tree(3).to_bytes());
  }
}

TEST(Postprocessing, AppliesThresholdInEveryPredictionPath) {
  const SyntheticDataset training({});
  const SyntheticDataset holdout({.seed = 2});
  const MatrixView x = holdout.x;
  for (const Calibration calibration : {Calibration::none, Calibration::oob}) {
    for (const double threshold : {0.1, 0.9}) {
      const Forest forest =
          train(training.make_dataset(),
                {.trees = 40, .calibration = calibration, .decision_threshold = threshold})
              .forest;
      const std::vector<double> probabilities = forest.predict_proba(x);
      std::vector<double> expected;
      double error_count = 0;
      for (std::size_t row = 0; row < x.rows(); ++row) {
        expected.push_back(probabilities[2 * row + 1] >= threshold ? 1 : 0);
        error_count += expected.back() == holdout.y[0][row] ? 0 : 1;
        ASSERT_THAT(forest.predict(x.slice(row, 1)), ElementsAre(expected.back()));
      }
      EXPECT_EQ(forest.predict(x), expected);
      EXPECT_EQ(forest.predict(CompressedMatrix<double, int>(x, false).get_view()), expected);
      EXPECT_DOUBLE_EQ(forest.evaluate(x, holdout.make_targets()).error,
                       error_count / static_cast<double>(x.rows()));
    }
  }
}

void expect_shap_values_sum_to_probabilities(const Forest& forest, MatrixView x) {
  const Explainer explainer(forest);
  const std::vector<double> values = explainer.shap_values(x);
  const std::size_t width = forest.class_count();
  std::vector<double> sums;
  for (std::size_t row = 0; row < x.rows(); ++row)
    sums.insert(sums.end(), explainer.base_values().begin(), explainer.base_values().end());
  for (std::size_t i = 0; i < values.size(); ++i)
    sums[i / width / x.columns() * width + i % width] += values[i];
  EXPECT_THAT(sums, AllNear(forest.predict_proba(x), 1e-9));
}

TEST(Postprocessing, ShapValuesSumToProbabilitiesIfAllTreesAgree) {
  // Summing SHAP values gives such a row fractions of 0 and about 1, not exactly 1.
  for (const std::size_t class_count : {2, 3}) {
    const SyntheticDataset synthetic({.class_count = class_count});
    const Forest forest =
        train(synthetic.make_dataset(), {.trees = 7, .calibration = Calibration::oob}).forest;
    expect_shap_values_sum_to_probabilities(forest, synthetic.get_view());
  }
}

TEST(Postprocessing, AppliesToShapValuesAndPartialDependence) {
  const SyntheticDataset synthetic({.class_count = 3, .output_count = 2});
  const Forest forest =
      train(synthetic.make_dataset(), {.trees = 10, .calibration = Calibration::oob}).forest;
  const MatrixView x = synthetic.get_view().slice(0, 30);
  expect_shap_values_sum_to_probabilities(forest, x);
  EXPECT_EQ(partial_dependence(forest, x.slice(0, 1), std::array<std::size_t, 1>{0},
                               make_column_view(std::vector{x(0, 0)})),
            forest.predict_proba(x.slice(0, 1)));
}

TEST(Postprocessing, IsIdenticalHoweverTheForestIsTrained) {
  const Dataset data = SyntheticDataset({.is_weighted = true, .group_count = 60}).make_dataset();
  const Options options = make_postprocessing_options();
  const TrainResult expected = train(data, options);
  const Forest plain = train(data, {.trees = 20}).forest;
  expect_same_result(add_trees(plain, data, options), expected);
  expect_same_result(add_trees(train(data, make_postprocessing_options(8)).forest, data, options),
                     expected);
  EXPECT_TRUE(add_trees(expected.forest, data, {.trees = 20}).forest.to_bytes() ==
              plain.to_bytes());
  expect_same_result(
      {Forest::from_bytes(expected.forest.to_bytes()), out_of_bag(expected.forest, data, true)},
      expected);

  const TemporaryDirectory directory;
  Options resumed_options = options;
  resumed_options.checkpoint = directory / "checkpoint";
  train(data, {.trees = 8, .checkpoint = resumed_options.checkpoint});
  expect_same_result(train(data, resumed_options), expected);

  const std::array shards{train(data, {.trees = 8}).forest,
                          train(data, {.trees = 12, .first_tree = 8}).forest};
  std::vector<std::byte> votes(get_vote_buffer_size(data, options));
  Postprocessing postprocessing;
  EXPECT_FALSE(add_out_of_bag_votes(shards[0], data, options, votes, &postprocessing));
  const auto oob = add_out_of_bag_votes(shards[1], data, options, votes, &postprocessing);
  expect_same_result({attach_postprocessing(merge(shards), options, postprocessing), oob},
                     expected);

  const TrainResult unscored = train(data, {.trees = 20,
                                            .oob = false,
                                            .calibration = options.calibration,
                                            .decision_threshold = options.decision_threshold});
  EXPECT_FALSE(unscored.oob);
  EXPECT_TRUE(unscored.forest.to_bytes() == expected.forest.to_bytes());
}

TEST(Postprocessing, DoesNotDependOnTheThreadCount) {
  const Dataset data = SyntheticDataset({.row_count = 6000, .class_count = 4}).make_dataset();
  Options options{.trees = 8, .threads = 1, .max_depth = 4, .calibration = Calibration::oob};
  const Postprocessing expected = train(data, options).forest.get_postprocessing();
  options.threads = 3;
  EXPECT_TRUE(train(data, options).forest.get_postprocessing() == expected);
}

TEST(Postprocessing, IsMergedOnlyIfItAppliesToAllTrees) {
  const SyntheticDataset synthetic({});
  const Dataset data = synthetic.make_dataset();
  const Forest forest = train(data, make_postprocessing_options()).forest;
  const std::vector<Forest> parts = split_for_prediction(forest, 1);
  ASSERT_GT(parts.size(), 1);
  EXPECT_TRUE(merge(parts).get_postprocessing() == forest.get_postprocessing());
  const auto make_merger = [&](const Options& first, Options second) {
    second.first_tree = first.trees;
    return [=] { return merge(std::array{train(data, first).forest, train(data, second).forest}); };
  };
  EXPECT_THAT(make_merger(make_postprocessing_options(), make_postprocessing_options()),
              ThrowsWithMessage<OptionError>("calibration was fitted"));
  EXPECT_THAT(
      make_merger({.trees = 5}, {.trees = 5, .decision_threshold = DecisionThreshold::f1()}),
      ThrowsWithMessage<OptionError>("decision_threshold was fitted"));
  const Options given{.trees = 5, .decision_threshold = 0.3};
  EXPECT_THAT(make_merger(given, {.trees = 5}), ThrowsWithMessage<OptionError>("must be the same"));
  EXPECT_TRUE(make_merger(given, given)().to_bytes() ==
              train(data, {.trees = 10, .decision_threshold = 0.3}).forest.to_bytes());
}

TEST(Postprocessing, DoesNotAffectThePruningPath) {
  const Dataset data = SyntheticDataset({}).make_dataset();
  EXPECT_EQ(pruning_path(data, make_postprocessing_options()).alphas,
            pruning_path(data, {}).alphas);
}

TEST(Postprocessing, RejectsUnsuitableDataAndOptions) {
  const auto make_trainer = [](const DatasetSpec& spec, const Options& options) {
    return [=] { train(SyntheticDataset(spec).make_dataset(), options); };
  };
  EXPECT_THAT(make_trainer({.class_count = 0}, {.calibration = Calibration::oob}),
              ThrowsWithMessage<OptionError>("calibration is for classification"));
  EXPECT_THAT(make_trainer({.class_count = 0}, {.decision_threshold = 0.5}),
              ThrowsWithMessage<OptionError>("decision_threshold is for classification"));
  EXPECT_THAT(make_trainer({.class_count = 3}, {.decision_threshold = 0.5}),
              ThrowsWithMessage<OptionError>("needs 2 classes, but the target has 3 classes"));
  EXPECT_THAT(make_trainer({}, {.bootstrap = false, .calibration = Calibration::oob}),
              ThrowsWithMessage<OptionError>("calibration needs out-of-bag rows"));
  EXPECT_THAT(make_trainer({}, {.bootstrap = false, .decision_threshold = DecisionThreshold::f1()}),
              ThrowsWithMessage<OptionError>("decision_threshold needs out-of-bag rows"));
  const std::vector<double> label{1};
  const Dataset single_row(make_column_view(label), {Classes(label)});
  EXPECT_THAT([&] { train(single_row, {.calibration = Calibration::oob}); },
              ThrowsWithMessage<OptionError>("the data has 1 sample"));
  const Schema schema = SyntheticDataset({}).make_dataset().schema();
  EXPECT_THAT(
      [&] { return ForestBuilder(schema, "test", {.calibration = Calibration::oob}).build(); },
      ThrowsWithMessage<OptionError>("calibration must be none"));
  EXPECT_NO_THROW(make_trainer({}, {.trees = 2, .bootstrap = false, .decision_threshold = 0.3})());
  EXPECT_THAT(make_trainer({}, {.trees = 5, .max_samples = 30.0, .calibration = Calibration::oob}),
              ThrowsWithMessage<DataError>("cannot be fitted out of bag, because every row"));
}

}  // namespace
}  // namespace weald::test
