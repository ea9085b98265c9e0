// Coverage and loss of the corrected quantiles, on data whose true quantiles are known.

#include <functional>
#include <numeric>

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"
#include "weald/weald.h"

namespace weald::test {
namespace {

using TargetFunction = std::function<double(double signal, double first_feature, Rng& rng)>;

/// Uniform noise whose range grows from 0.2 to 2.2 with the first feature.
double add_heteroscedastic_noise(double signal, double first_feature, Rng& rng) {
  return signal + (0.2 + 2 * first_feature) * (rng.uniform() - 0.5);
}

/// Uniform features, and a target that depends on the sum of up to three of them.
struct RegressionSample {
  RegressionSample(std::size_t row_count, std::size_t feature_count, std::uint64_t seed,
                   const TargetFunction& make_target = add_heteroscedastic_noise)
      : values(row_count * feature_count),
        x(MatrixView::row_major(values.data(), row_count, feature_count)) {
    Rng rng(seed);
    std::ranges::generate(values, [&] { return rng.uniform(); });
    for (std::size_t row = 0; row < row_count; ++row) {
      const double* const features = &values[row * feature_count];
      signals.push_back(features[0] + features[1 % feature_count] + features[2 % feature_count]);
      y.push_back(make_target(signals.back(), features[0], rng));
    }
  }

  Forest train_forest(Options options = {}, const DatasetOptions& dataset_options = {}) const {
    options.quantiles = true;
    options.oob = false;
    return train(Dataset(x, Values(y), dataset_options), options).forest;
  }

  std::vector<double> values;
  MatrixView x;
  std::vector<double> signals;
  std::vector<double> y;
};

BandCoverage measure_band(const Quantiles& quantiles, const RegressionSample& sample,
                          double coverage = 0.9, std::span<const double> weights = {}) {
  CoverageEvaluation evaluation(quantiles, std::array{coverage});
  evaluation.add_rows(sample.x, sample.y, weights);
  return evaluation.compute_coverages().at(0);
}

std::vector<double> compute_quantiles(const Quantiles& quantiles, MatrixView x,
                                      const std::vector<double>& probabilities,
                                      int thread_count = 0) {
  std::vector<double> values(x.rows() * probabilities.size());
  quantiles.predict(x, probabilities, values, thread_count);
  return values;
}

TEST(CorrectedQuantiles, CoverAtDefaultOptions) {
  for (const std::size_t feature_count : {1, 3, 10}) {
    const Quantiles quantiles(RegressionSample(1500, feature_count, 1).train_forest());
    const RegressionSample unseen(2000, feature_count, 2);
    const BandCoverage band = measure_band(quantiles, unseen);
    EXPECT_NEAR(band.coverage, 0.9, 0.03) << feature_count;
    EXPECT_NEAR(band.fraction_below, band.fraction_above, 0.03) << feature_count;
    EXPECT_NEAR(measure_band(quantiles, unseen, 0.5).coverage, 0.5, 0.05) << feature_count;
    EXPECT_NEAR(measure_band(quantiles, unseen, 0.99).coverage, 0.99, 0.009) << feature_count;
    EXPECT_EQ(quantiles.get_warning(), "");
  }
}

TEST(CorrectedQuantiles, CoverWithOtherOptions) {
  const RegressionSample sample(2000, 2, 3);
  const RegressionSample unseen(2000, 2, 4);
  const std::vector<Options> cases{{.trees = 1},
                                   {.trees = 10},
                                   {.trees = 20, .min_samples_leaf = 50},
                                   {.trees = 20, .max_depth = 1},
                                   {.trees = 20, .max_samples = 0.5, .bootstrap = false},
                                   {.trees = 20, .bootstrap = false, .splitter = Splitter::random}};
  for (std::size_t index = 0; index < cases.size(); ++index) {
    EXPECT_NEAR(measure_band(Quantiles(sample.train_forest(cases[index])), unseen).coverage, 0.9,
                0.03)
        << index;
  }
}

TEST(CorrectedQuantiles, AreCloserToTrueQuantilesThanPlainOnes) {
  const Forest forest = RegressionSample(2000, 1, 5).train_forest({.trees = 30});
  const RegressionSample unseen(500, 1, 6);
  const auto compute_mean_error = [&](UncertaintyMethod method) {
    const auto actual = compute_quantiles(Quantiles(forest, method), unseen.x, {0.9});
    double sum = 0;
    for (std::size_t row = 0; row < actual.size(); ++row)
      sum += std::abs(actual[row] - unseen.signals[row] - 0.4 * (0.2 + 2 * unseen.values[row]));
    return sum / static_cast<double>(actual.size());
  };
  EXPECT_LT(compute_mean_error(UncertaintyMethod::corrected), 0.08);
  EXPECT_GT(compute_mean_error(UncertaintyMethod::plain), 0.2);
}

TEST(CorrectedQuantiles, AreNarrowerThanPlainOnesIfNoiseIsLow) {
  const auto add_low_noise = [](double signal, double, Rng& rng) {
    return signal + 0.01 * rng.normal();
  };
  const Forest forest = RegressionSample(1500, 3, 7, add_low_noise).train_forest({.trees = 50});
  const RegressionSample unseen(2000, 3, 8, add_low_noise);
  const BandCoverage band = measure_band(Quantiles(forest), unseen);
  EXPECT_NEAR(band.coverage, 0.9, 0.03);
  EXPECT_LT(band.mean_width,
            0.6 * measure_band(Quantiles(forest, UncertaintyMethod::plain), unseen).mean_width);
}

TEST(CorrectedQuantiles, CoverTheWeightedDistribution) {
  const auto make_weights = [](const RegressionSample& sample) {
    std::vector<double> weights;
    weights.reserve(sample.y.size());
    for (std::size_t row = 0; row < sample.y.size(); ++row)
      weights.push_back(row % 10 == 0 ? 0 : sample.y[row] > sample.signals[row] ? 2.5 : 0.5);
    return weights;
  };
  RegressionSample sample(2500, 2, 9);
  const std::vector<double> weights = make_weights(sample);
  for (std::size_t row = 0; row < sample.y.size(); row += 10) sample.y[row] = 1000;
  const RegressionSample unseen(3000, 2, 10);
  for (const Options& options :
       {Options{.trees = 40}, Options{.trees = 40, .max_samples = 0.6, .bootstrap = false}}) {
    const Quantiles quantiles(sample.train_forest(options, {.weights = weights}));
    const BandCoverage band = measure_band(quantiles, unseen, 0.8, make_weights(unseen));
    EXPECT_NEAR(band.fraction_below, 0.1, 0.03);
    EXPECT_NEAR(band.fraction_above, 0.1, 0.03);
    EXPECT_THAT(compute_quantiles(quantiles, unseen.x.slice(0, 50), {1}),
                testing::Each(testing::Lt(5)));
  }
}

TEST(CorrectedQuantiles, CoverUnseenGroups) {
  // The rows of a group are identical, so calibration by rows would find no error.
  RegressionSample sample(4000, 2, 11);
  std::vector<std::int64_t> groups;
  for (std::size_t row = 0; row < sample.y.size(); ++row) {
    const std::size_t first_row = row - row % 4;
    groups.push_back(static_cast<std::int64_t>(first_row));
    sample.y[row] = sample.y[first_row];
    for (const std::size_t column : {0, 1})
      sample.values[2 * row + column] = sample.values[2 * first_row + column];
  }
  const Quantiles quantiles(sample.train_forest({.trees = 40}, {.groups = groups}));
  EXPECT_NEAR(measure_band(quantiles, RegressionSample(2000, 2, 12)).coverage, 0.9, 0.03);
}

TEST(CorrectedQuantiles, StayInTheSupportOfTheTarget) {
  const auto make_count = [](double signal, double, Rng& rng) {
    return std::max(0.0, std::round(8 * signal - 8 + 0.5 * rng.normal()));
  };
  const Quantiles quantiles(RegressionSample(1500, 3, 13, make_count).train_forest({.trees = 30}));
  const RegressionSample unseen(1000, 3, 14, make_count);
  for (const double value : compute_quantiles(quantiles, unseen.x, {0, 0.05, 0.5, 0.95}))
    ASSERT_EQ(value, std::max(0.0, std::round(value)));
  const BandCoverage band = measure_band(quantiles, unseen);
  EXPECT_LT(std::max(band.fraction_below, band.fraction_above), 0.05);
  EXPECT_LT(band.mean_width, 3);

  for (const std::size_t row_count : {1, 2, 50}) {
    const RegressionSample constant(row_count, 1, 1, [](double, double, Rng&) { return -1e100; });
    EXPECT_THAT(compute_quantiles(Quantiles(constant.train_forest()), constant.x, {0, 0.5, 1}),
                testing::Each(-1e100));
  }
}

TEST(CorrectedQuantiles, AreMonotoneAndIndependentOfTheRequest) {
  const Forest forest = RegressionSample(600, 3, 15).train_forest({.trees = 30});
  const RegressionSample unseen(300, 3, 16);
  std::vector<double> probabilities;
  for (int i = 0; i <= 200; ++i) probabilities.push_back(i / 200.0);
  const std::vector<double> values =
      compute_quantiles(Quantiles(forest, 3), unseen.x, probabilities, 3);
  const Quantiles serial_quantiles(Forest::from_bytes(forest.to_bytes()), 1);
  for (std::size_t row = 0; row < unseen.x.rows(); ++row) {
    const auto row_values = std::span(values).subspan(row * 201, 201);
    ASSERT_TRUE(std::ranges::is_sorted(row_values)) << row;
    ASSERT_THAT(compute_quantiles(serial_quantiles, unseen.x.slice(row, 1), {0.95, 0, 0.5}),
                ElementsAre(row_values[190], row_values[0], row_values[100]));
  }
}

TEST(CorrectedQuantiles, WarnIfTheCorrectionIsUnavailableOrBiased) {
  const RegressionSample sample(200, 2, 17);
  const Forest forest = sample.train_forest({.trees = 2, .bootstrap = false, .max_depth = 2});
  const Quantiles plain(forest, UncertaintyMethod::plain);
  EXPECT_THAT(Quantiles(forest).get_warning(), HasSubstr("no out-of-bag rows"));
  EXPECT_EQ(plain.get_warning(), "");
  EXPECT_EQ(compute_quantiles(Quantiles(forest), sample.x, {0.1}),
            compute_quantiles(plain, sample.x, {0.1}));
  std::vector<double> weights(200, 1);
  weights[0] = 1000;
  EXPECT_THAT(Quantiles(sample.train_forest({}, {.weights = weights})).get_warning(),
              HasSubstr("never out of bag"));
}

TEST(CorrectedIntervals, AreQuantilesWhoseWidthFollowsTheNoise) {
  const RegressionSample sample(2000, 1, 18);
  const std::vector<double> rows{0.1, 0.9};
  for (const bool bootstrap : {true, false}) {
    const Forest forest =
        sample.train_forest({.trees = 30, .bootstrap = bootstrap, .splitter = Splitter::random});
    const Intervals intervals(forest);
    std::vector<double> bounds(4);
    intervals.predict(make_column_view(rows), 0.8, bounds);
    EXPECT_EQ(bounds, compute_quantiles(Quantiles(forest), make_column_view(rows), {0.1, 0.9}));
    EXPECT_NEAR(bounds[1] - bounds[0], 0.8 * 0.4, 0.1);
    EXPECT_NEAR(bounds[3] - bounds[2], 0.8 * 2, 0.4);
    if (bootstrap) {
      EXPECT_EQ(intervals.margins(0.8), Intervals(forest, UncertaintyMethod::plain).margins(0.8));
    } else {
      EXPECT_THAT([&] { intervals.margins(0.8); },
                  ThrowsWithMessage<OptionError>("needs out-of-bag rows"));
    }
  }
}

TEST(CoverageEvaluation, WeightsRowsAcrossBatches) {
  // The single leaf has the targets 1 to 100, so the band from 0.1 to 0.9 is [10, 90].
  const std::vector<double> x(100, 0);
  std::vector<double> y(100);
  std::iota(y.begin(), y.end(), 1);
  const Forest forest =
      train(Dataset(make_column_view(x), Values(y)), make_single_tree_options({.quantiles = true}))
          .forest;
  CoverageEvaluation evaluation(Quantiles(forest, UncertaintyMethod::plain), std::array{0.8});
  EXPECT_THAT([&] { evaluation.compute_coverages(); }, ThrowsWithMessage<DataError>("1 row"));
  const MatrixView rows = make_column_view(x).slice(0, 2);
  evaluation.add_rows(rows, std::array{10.0, 90.0});
  evaluation.add_rows(rows, std::array{9.0, 91.0}, std::array{1.0, 5.0});
  EXPECT_THAT(evaluation.compute_coverages(),
              ElementsAre(testing::FieldsAre(0.8, 0.25, 0.125, 0.625, 80)));
  EXPECT_THAT([&] { evaluation.add_rows(rows, y); }, ThrowsWithMessage<DataError>("targets"));
  const std::array missing_targets{1.0, kNaN};
  EXPECT_THAT([&] { evaluation.add_rows(rows, missing_targets); },
              ThrowsWithMessage<DataError>("row 1"));
  EXPECT_THAT([&] { evaluation.add_oob_rows(); }, ThrowsWithMessage<OptionError>("out-of-bag"));
}

TEST(CoverageEvaluation, IsNominalOutOfBagAndTooHighOnTrainingRows) {
  const RegressionSample sample(1000, 5, 19);
  const Quantiles quantiles(sample.train_forest());
  CoverageEvaluation evaluation(quantiles, std::array{0.8});
  evaluation.add_oob_rows();
  EXPECT_NEAR(evaluation.compute_coverages().at(0).coverage, 0.8, 0.03);
  EXPECT_GT(measure_band(quantiles, sample, 0.8).coverage, 0.85);
}

TEST(CApiUncertainty, MatchesCppApi) {
  const RegressionSample sample(200, 2, 20);
  const Forest forest = sample.train_forest({.trees = 10});
  const std::vector<std::byte> bytes = forest.to_bytes();
  weald_forest* c_forest = nullptr;
  ASSERT_EQ(weald_forest_load_bytes(bytes.data(), bytes.size(), &c_forest), WEALD_OK);
  weald_matrix x{};
  x.value_type = WEALD_TYPE_FLOAT64;
  x.row_count = 200;
  x.column_count = 2;
  x.values = sample.values.data();
  const std::vector<double> probabilities{0.2, 0.9};
  std::vector<double> actual(400);
  std::vector<double> expected(400);
  weald_quantiles* quantiles = nullptr;
  for (const auto& [c_method, method] :
       {std::pair(WEALD_UNCERTAINTY_CORRECTED, UncertaintyMethod::corrected),
        std::pair(WEALD_UNCERTAINTY_PLAIN, UncertaintyMethod::plain)}) {
    ASSERT_EQ(weald_quantiles_create(c_forest, c_method, 0, &quantiles), WEALD_OK);
    EXPECT_EQ(
        weald_quantiles_predict(quantiles, &x, probabilities.data(), 2, 0, actual.data(), 400),
        WEALD_OK);
    EXPECT_EQ(actual, compute_quantiles(Quantiles(forest, method), sample.x, probabilities));
    EXPECT_EQ(
        weald_quantiles_predict(quantiles, &x, probabilities.data(), 1, 0, actual.data(), 400),
        WEALD_ERROR_ARGUMENT);
    const char* warning = nullptr;
    EXPECT_EQ(weald_quantiles_get_warning(quantiles, &warning), WEALD_OK);
    EXPECT_STREQ(warning, "");
    weald_quantiles_free(quantiles);

    weald_intervals* intervals = nullptr;
    ASSERT_EQ(weald_intervals_create(c_forest, c_method, 0, &intervals), WEALD_OK);
    EXPECT_EQ(weald_intervals_predict(intervals, &x, 0.9, 0, actual.data(), 400), WEALD_OK);
    Intervals(forest, method).predict(sample.x, 0.9, expected);
    EXPECT_EQ(actual, expected);
    EXPECT_EQ(weald_intervals_predict(intervals, &x, 90, 0, actual.data(), 400),
              WEALD_ERROR_OPTION);
    weald_intervals_free(intervals);
  }
  EXPECT_EQ(weald_quantiles_create(c_forest, 2, 0, &quantiles), WEALD_ERROR_ARGUMENT);
  EXPECT_EQ(quantiles, nullptr);
  weald_forest_free(c_forest);
}

}  // namespace
}  // namespace weald::test
