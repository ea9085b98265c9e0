// Fitting of calibrations and decision thresholds, against brute-force searches.

#include <array>
#include <cmath>

#include "support/expectations.hpp"
#include "support/reference_predictor.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

/// The weighted log-loss of one output, for `probabilities` after calibration by `parameters`.
double compute_log_loss(const SyntheticDataset& synthetic, std::span<const double> probabilities,
                        const CalibrationParameters& parameters, std::size_t output_index) {
  const std::size_t class_count = synthetic.spec.class_count;
  double loss = 0;
  double total_weight = 0;
  for (std::size_t row = 0; row < synthetic.x.rows; ++row) {
    const auto fractions = probabilities.subspan(
        (row * synthetic.spec.output_count + output_index) * class_count, class_count);
    const std::vector<double> calibrated = reference_calibrate(fractions, parameters);
    const auto class_id = static_cast<std::size_t>(synthetic.y[output_index][row]);
    loss -= synthetic.get_weight(row) * std::log(calibrated[class_id]);
    total_weight += synthetic.get_weight(row);
  }
  return loss / total_weight;
}

double search_min_log_loss(const SyntheticDataset& synthetic, std::span<const double> probabilities,
                           std::size_t output_index) {
  CalibrationParameters best{.offset = 0.1, .exponent = 1};
  double min_loss = compute_log_loss(synthetic, probabilities, best, output_index);
  for (double factor = 2; factor > 1.02;) {
    const double previous_loss = min_loss;
    for (const auto& [a, b] :
         std::to_array<std::array<int, 2>>({{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 1}, {-1, -1}})) {
      const CalibrationParameters next{best.offset * std::pow(factor, 2 * a),
                                       best.exponent * std::pow(factor, b)};
      const double loss = compute_log_loss(synthetic, probabilities, next, output_index);
      if (loss < min_loss - 1e-6) std::tie(best, min_loss) = std::pair(next, loss);
    }
    if (min_loss == previous_loss) factor = std::sqrt(factor);
  }
  return min_loss;
}

TEST(Calibration, MinimizesWeightedOutOfBagLogLoss) {
  for (const auto& [spec, leaf_size] : std::vector<std::pair<DatasetSpec, int>>{
           {{.row_count = 600}, 1},
           {{.row_count = 600, .class_count = 5, .is_weighted = true}, 1},
           {{.row_count = 600, .class_count = 3, .output_count = 2}, 10}}) {
    const SyntheticDataset synthetic(spec);
    const Dataset data = synthetic.make_dataset();
    Options options{.trees = 40,
                    .max_samples = 0.5,
                    .bootstrap = false,
                    .min_samples_leaf = leaf_size,
                    .oob_probabilities = true};
    const OutOfBag plain = train(data, options).oob.value();
    options.calibration = Calibration::oob;
    const OutOfBag calibrated = train(data, options).oob.value();
    double mean_loss = 0;
    for (std::size_t output_index = 0; output_index < spec.output_count; ++output_index) {
      const double loss = compute_log_loss(synthetic, calibrated.probabilities, {}, output_index);
      EXPECT_NEAR(loss, search_min_log_loss(synthetic, plain.probabilities, output_index), 5e-4);
      mean_loss += loss / static_cast<double>(spec.output_count);
    }
    EXPECT_NEAR(calibrated.metrics.value().log_loss, mean_loss, 1e-12);
    EXPECT_LT(mean_loss, plain.metrics.value().log_loss);
    EXPECT_EQ(calibrated.predictions, plain.predictions);
  }
}

/// Trains on rows whose only feature is their class, so that every vote is unanimous and correct.
Forest train_on_separable_rows(std::size_t row_count, const DatasetOptions& dataset_options = {}) {
  std::vector<double> labels(row_count);
  for (std::size_t row = 0; row < row_count; ++row) labels[row] = static_cast<double>(row % 2);
  return train(Dataset(make_column_view(labels), {Classes(labels)}, dataset_options),
               {.trees = 30, .calibration = Calibration::oob})
      .forest;
}

TEST(Calibration, LimitsConfidenceByTheRowCount) {
  const auto get_error_probability = [](const Forest& forest) {
    return forest.predict_proba(make_column_view(std::vector{0.0}))[1];
  };
  // Platt's target is 1 / (2 (n + 1)), and extrapolation to all trees lowers it further.
  for (const std::size_t row_count : {40, 400}) {
    const double target = 0.5 / static_cast<double>(row_count + 1);
    EXPECT_THAT(get_error_probability(train_on_separable_rows(row_count)),
                testing::AllOf(testing::Lt(target), testing::Gt(target / 6)));
  }
  // Few groups must not raise the floor under a probability.
  std::vector<std::int64_t> groups(400);
  for (std::size_t row = 0; row < groups.size(); ++row)
    groups[row] = static_cast<std::int64_t>(row / 2 % 5);
  EXPECT_LT(get_error_probability(train_on_separable_rows(400, {.groups = groups})), 0.5 / 401);
}

TEST(Calibration, DoesNotDependOnTheScaleOfTheWeights) {
  const std::vector<double> weights(40, 0x1p-900);
  EXPECT_TRUE(train_on_separable_rows(40, {.weights = weights}).get_postprocessing() ==
              train_on_separable_rows(40).get_postprocessing());
}

TEST(Calibration, AcceptsSingleClassAndSingleTree) {
  const std::vector<double> labels(20, 3);
  const Dataset data(make_column_view(labels), {Classes(labels)});
  EXPECT_THAT(train(data, {.trees = 1, .calibration = Calibration::oob})
                  .forest.predict_proba(make_column_view(labels)),
              testing::Each(1.0));
}

/// The accuracy, balanced accuracy and F1 score of the second output's probabilities at
/// `threshold`.
std::array<double, 3> score_threshold(const SyntheticDataset& synthetic,
                                      std::span<const double> probabilities, double threshold) {
  std::array<std::array<double, 2>, 2> weights{};  // Indexed by actual and predicted class.
  for (std::size_t row = 0; row < synthetic.x.rows; ++row) {
    weights[synthetic.y[1][row] == 1 ? 1 : 0][probabilities[4 * row + 3] >= threshold ? 1 : 0] +=
        synthetic.get_weight(row);
  }
  const auto [tn, fp] = weights[0];
  const auto [fn, tp] = weights[1];
  return {(tn + tp) / (tn + fp + fn + tp), (tn / (tn + fp) + tp / (tp + fn)) / 2,
          2 * tp / (2 * tp + fp + fn)};
}

TEST(DecisionThreshold, MaximizesWeightedOutOfBagScore) {
  const SyntheticDataset synthetic({.output_count = 2, .is_weighted = true});
  const std::array rules{DecisionThreshold::accuracy(), DecisionThreshold::balanced_accuracy(),
                         DecisionThreshold::f1()};
  for (std::size_t trial = 0; trial < 2 * rules.size(); ++trial) {
    const std::size_t score_index = trial / 2;
    const auto [forest, oob] =
        train(synthetic.make_dataset(),
              {.trees = 30,
               .max_samples = 0.5,
               .bootstrap = false,
               .oob_probabilities = true,
               .calibration = trial % 2 == 0 ? Calibration::none : Calibration::oob,
               .decision_threshold = rules[score_index]});
    const std::vector<double>& probabilities = oob.value().probabilities;
    const double threshold = forest.get_postprocessing().thresholds.at(1);
    double max_score = 0;
    for (std::size_t row = 0; row < synthetic.x.rows; ++row) {
      const double probability = probabilities[4 * row + 3];
      max_score =
          std::max(max_score, score_threshold(synthetic, probabilities, probability)[score_index]);
      ASSERT_EQ(oob.value().predictions[2 * row + 1], probability >= threshold ? 1 : 0);
    }
    EXPECT_NEAR(score_threshold(synthetic, probabilities, threshold)[score_index], max_score,
                1e-12);
  }
}

}  // namespace
}  // namespace weald::test
