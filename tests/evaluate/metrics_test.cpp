// Every metric and its baseline, against brute-force computations from the definitions.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

/// One output of one row.
struct ScoredRow {
  double target;  ///< A class id or a value.
  double weight;
  std::vector<double> prediction;  ///< Class probabilities, or one value.
};
using ScoredRows = std::vector<ScoredRow>;

/// The weighted mean of get_value(row) over the rows for which is_included(row).
double average_rows(const ScoredRows& rows, auto get_value, auto is_included) {
  double sum = 0;
  double weight = 0;
  for (const ScoredRow& row : rows) {
    if (row.weight == 0 || !is_included(row)) continue;
    sum += row.weight * get_value(row);
    weight += row.weight;
  }
  return weight > 0 ? sum / weight : kNaN;
}

double average_rows(const ScoredRows& rows, auto get_value) {
  return average_rows(rows, get_value, [](const ScoredRow&) { return true; });
}

double get_predicted_class(const ScoredRow& row) {
  return static_cast<double>(std::ranges::max_element(row.prediction) - row.prediction.begin());
}

ClassMetrics compute_reference_class_metrics(const ScoredRows& rows, std::size_t class_id) {
  const auto id = static_cast<double>(class_id);
  const auto is_positive = [=](const ScoredRow& row) { return row.target == id; };
  const auto is_predicted = [=](const ScoredRow& row) { return get_predicted_class(row) == id; };
  const auto get_outranked_fraction = [&](const ScoredRow& positive) {
    const double score = positive.prediction[class_id];
    const auto compare = [&](const ScoredRow& row) {
      return row.prediction[class_id] == score ? 0.5 : row.prediction[class_id] < score;
    };
    return average_rows(rows, compare, std::not_fn(is_positive));
  };
  const auto get_precision_at = [&](const ScoredRow& positive) {
    return average_rows(rows, is_positive, [&](const ScoredRow& row) {
      return row.prediction[class_id] >= positive.prediction[class_id];
    });
  };
  return {.prevalence = average_rows(rows, is_positive),
          .precision = average_rows(rows, is_positive, is_predicted),
          .recall = average_rows(rows, is_predicted, is_positive),
          .roc_auc = average_rows(rows, get_outranked_fraction, is_positive),
          .average_precision = average_rows(rows, get_precision_at, is_positive)};
}

/// Returns the metrics in the order of list_metrics(), with the mean squared error for the RMSE.
std::vector<double> compute_reference_scores(const ScoredRows& rows) {
  const std::size_t class_count = rows[0].prediction.size();
  if (class_count == 1) {
    const auto average_power = [&](double exponent, auto get_prediction) {
      return average_rows(rows, [&](const ScoredRow& row) {
        return std::pow(std::abs(row.target - get_prediction(row)), exponent);
      });
    };
    const auto get_prediction = [](const ScoredRow& row) { return row.prediction[0]; };
    const double mean = average_rows(rows, std::mem_fn(&ScoredRow::target));
    const double mse = average_power(2, get_prediction);
    return {mse, 1 - mse / average_power(2, [=](const ScoredRow&) { return mean; }),
            average_power(1, get_prediction)};
  }
  std::vector<double> scores(6);
  scores[0] = average_rows(
      rows, [](const ScoredRow& row) { return get_predicted_class(row) != row.target; });
  scores[1] = average_rows(rows, [](const ScoredRow& row) {
    return -std::log(std::max(row.prediction[static_cast<std::size_t>(row.target)], 0x1p-52));
  });
  for (std::size_t class_id = 0; class_id < class_count; ++class_id) {
    const ClassMetrics metrics = compute_reference_class_metrics(rows, class_id);
    const double factor = 1.0 / static_cast<double>(class_count);
    const double ranking_factor = class_count == 2 ? static_cast<double>(class_id) : factor;
    scores[2] += ranking_factor * metrics.roc_auc;
    scores[3] += ranking_factor * metrics.average_precision;
    scores[4] += factor * metrics.recall;
    scores[5] += (class_count == 2 ? 0.5 : 1) * average_rows(rows, [=](const ScoredRow& row) {
                   return std::pow(
                       row.prediction[class_id] - (row.target == static_cast<double>(class_id)), 2);
                 });
  }
  return scores;
}

std::vector<double> compute_reference_baseline(ScoredRows rows) {
  std::vector<double> constant(rows[0].prediction.size());
  const bool is_regression = constant.size() == 1;
  for (std::size_t i = 0; i < constant.size(); ++i) {
    constant[i] = average_rows(rows, [=](const ScoredRow& row) {
      return is_regression ? row.target : row.target == static_cast<double>(i);
    });
  }
  for (ScoredRow& row : rows) row.prediction = constant;
  std::vector<double> scores = compute_reference_scores(rows);
  for (std::size_t i = 0; is_regression && i < rows.size(); ++i) {
    scores[2] = std::min(scores[2], average_rows(rows, [&](const ScoredRow& row) {
                           return std::abs(row.target - rows[i].target);
                         }));
  }
  return scores;
}

std::vector<double> list_scores(Task task, MetricValues values) {
  values.rmse *= values.rmse;
  std::vector<double> scores;
  for (const MetricDescription& metric : list_metrics(task))
    scores.push_back(metric.get_value(values));
  return scores;
}

std::vector<double> list_class_scores(const ClassMetrics& metrics) {
  return {metrics.prevalence, metrics.precision, metrics.recall, metrics.roc_auc,
          metrics.average_precision};
}

void expect_points_on_curve(const ScoredRows& rows, std::size_t class_id,
                            const std::vector<CurvePoint>& curve) {
  ASSERT_GE(curve.size(), 2);
  EXPECT_EQ(curve.back().recall, 1);
  EXPECT_EQ(curve.back().false_positive_rate, 1);
  const auto is_positive = [=](const ScoredRow& row) {
    return row.target == static_cast<double>(class_id);
  };
  for (const CurvePoint& point : curve) {
    const auto is_selected = [&](const ScoredRow& row) {
      return row.prediction[class_id] >= point.threshold - 1e-15;
    };
    EXPECT_THAT((std::vector{point.false_positive_rate, point.recall, point.precision}),
                AllNear({average_rows(rows, is_selected, std::not_fn(is_positive)),
                         average_rows(rows, is_selected, is_positive),
                         average_rows(rows, is_positive, is_selected)},
                        1e-11));
  }
}

void expect_reference_metrics(const Metrics& metrics, const SyntheticDataset& synthetic,
                              std::span<const double> predictions) {
  const DatasetSpec& spec = synthetic.spec;
  const Task task = spec.class_count == 0 ? Task::regression : Task::classification;
  const std::size_t width = std::max<std::size_t>(spec.class_count, 1);
  std::vector<double> scores(list_metrics(task).size());
  std::vector<double> baseline = scores;
  for (std::size_t output_index = 0; output_index < spec.output_count; ++output_index) {
    ScoredRows rows;
    for (std::size_t row = 0; row < spec.row_count; ++row) {
      const auto values =
          predictions.subspan((row * spec.output_count + output_index) * width, width);
      if (!std::isnan(values[0]))
        rows.push_back({synthetic.y[output_index][row],
                        synthetic.get_weight(row),
                        {values.begin(), values.end()}});
    }
    const auto add_to_mean = [&](double sum, double score) {
      return sum + score / static_cast<double>(spec.output_count);
    };
    std::ranges::transform(scores, compute_reference_scores(rows), scores.begin(), add_to_mean);
    std::ranges::transform(baseline, compute_reference_baseline(rows), baseline.begin(),
                           add_to_mean);
    for (std::size_t class_id = 0; class_id < spec.class_count; ++class_id) {
      const ClassMetrics& class_metrics = metrics.classes.at(output_index).at(class_id);
      EXPECT_THAT(
          list_class_scores(class_metrics),
          AllNear(list_class_scores(compute_reference_class_metrics(rows, class_id)), 1e-11));
      expect_points_on_curve(rows, class_id, class_metrics.curve);
    }
  }
  EXPECT_THAT(list_scores(task, metrics), AllNear(scores, 1e-11));
  EXPECT_THAT(list_scores(task, metrics.baseline), AllNear(baseline, 1e-11));
}

TEST(Metrics, MatchBruteForceOutOfBagAndOnLabeledRows) {
  for (const std::size_t class_count : {0, 2, 5}) {
    // Leaves of one row give many tied probabilities, and larger leaves give few.
    for (const std::int64_t min_leaf_size : {1, 6}) {
      for (const bool is_weighted : {false, true}) {
        SCOPED_TRACE(testing::PrintToString(std::tuple(class_count, min_leaf_size, is_weighted)));
        DatasetSpec spec{.row_count = 150, .class_count = class_count, .is_weighted = is_weighted};
        spec.output_count = is_weighted == (min_leaf_size == 1) ? 2 : 1;
        const SyntheticDataset synthetic(spec);
        Options options{.trees = 10, .max_samples = 0.4, .oob_probabilities = true};
        options.set("min_samples_leaf", std::to_string(min_leaf_size));
        const auto [forest, oob] = train(synthetic.make_dataset(), options);
        expect_reference_metrics(oob.value().metrics.value(), synthetic,
                                 class_count == 0 ? oob->predictions : oob->probabilities);
        spec.seed = 2;
        const SyntheticDataset holdout(spec);
        expect_reference_metrics(
            forest.evaluate(holdout.x, holdout.make_targets(), holdout.weights), holdout,
            class_count == 0 ? forest.predict(holdout.x) : forest.predict_proba(holdout.x));
      }
    }
  }
}

TEST(Metrics, SkipAbsentClassesAndCountUnknownLabelsAsErrors) {
  const std::vector<double> x{0, 1, 2, 3};
  const Forest forest = train(Dataset(make_column_view(x), Classes(std::vector{0, 0, 1, 2})),
                              make_single_tree_options())
                            .forest;
  const Metrics metrics = forest.evaluate(make_column_view(x), Classes(std::vector{0, 7, 1, 1}));
  EXPECT_THAT(list_class_scores(metrics.classes[0][0]), AllNear({0.25, 0.5, 1, 1, 1}, 0));
  EXPECT_THAT(list_class_scores(metrics.classes[0][1]),
              AllNear({0.5, 1, 0.5, 0.75, 5.0 / 6}, 1e-15));
  EXPECT_THAT(list_class_scores(metrics.classes[0][2]), AllNear({0, 0, kNaN, kNaN, kNaN}, 0));
  const double max_loss = 52 * std::log(2);
  EXPECT_THAT(list_scores(Task::classification, metrics),
              AllNear({0.5, max_loss / 2, 0.875, 11.0 / 12, 0.5, 1}, 1e-13));
  EXPECT_THAT(
      list_scores(Task::classification, metrics.baseline),
      AllNear({0.5, (max_loss + std::log(27.0 / 4)) / 4, 0.5, 0.5, 1.0 / 3, 13.0 / 18}, 1e-13));

  const Metrics one_class = forest.evaluate(make_column_view(x), Classes(std::vector{0, 0, 0, 0}));
  EXPECT_TRUE(std::isnan(one_class.roc_auc));
  EXPECT_TRUE(std::isnan(one_class.baseline.roc_auc));
  EXPECT_EQ(one_class.baseline.error, 0);
}

TEST(Metrics, AreBitIdenticalOnAnyThreadCount) {
  for (const std::size_t class_count : {0, 2, 4}) {
    const SyntheticDataset synthetic(
        {.row_count = 6000, .class_count = class_count, .is_weighted = true});
    const Dataset data = synthetic.make_dataset();
    const Forest forest = train(data, {.trees = 12, .max_depth = 7}).forest;
    const Task task = forest.schema().task;
    const auto compute_scores = [&](int thread_count) {
      const Metrics oob = out_of_bag(forest, data, false, thread_count).value().metrics.value();
      const Metrics holdout =
          forest.evaluate(synthetic.x, synthetic.make_targets(), synthetic.weights, thread_count);
      return std::vector{list_scores(task, oob), list_scores(task, oob.baseline),
                         list_scores(task, holdout), list_scores(task, holdout.baseline)};
    };
    EXPECT_EQ(compute_scores(1), compute_scores(7));
  }
}

TEST(Metrics, StayCloseWhenDistinctValuesExceedTheHistogramSize) {
  // 128 outputs leave 4,096 bins for each. Every target is a permutation of 0 to kRowCount - 1.
  constexpr std::size_t kOutputCount = 128;
  constexpr std::size_t kRowCount = 5000;
  const std::vector<double> x(kRowCount);
  std::vector<double> y(kRowCount);
  for (std::size_t row = 0; row < kRowCount; ++row)
    y[row] = static_cast<double>(row * 7 % kRowCount);
  const auto make_targets = [&](std::size_t first_row, std::size_t row_count) {
    Targets targets;
    for (std::size_t i = 0; i < kOutputCount; ++i)
      targets.push_back(Values(std::span(y).subspan(first_row, row_count)));
    return targets;
  };
  const MatrixView view = make_column_view(x);
  const Forest forest =
      train(Dataset(view.slice(0, 2), make_targets(0, 2)), make_single_tree_options()).forest;
  const double mae = forest.evaluate(view, make_targets(0, kRowCount), {}, 1).baseline.mae;
  EXPECT_NE(mae, kRowCount / 4.0);
  EXPECT_NEAR(mae, kRowCount / 4.0, 0.5);
  Evaluation evaluation(forest);
  evaluation.add(view.slice(500, 4500), make_targets(500, 4500), {}, 7);
  evaluation.add(view.slice(0, 500), make_targets(0, 500), {}, 7);
  EXPECT_EQ(evaluation.metrics().baseline.mae, mae);
}

TEST(MetricTable, MapsEachNameToItsOwnField) {
  MetricValues values;
  for (double value = 0; const MetricDescription& metric : list_metrics()) {
    EXPECT_EQ(describe_metric(parse_metric(metric.name)).name, metric.name);
    values.*metric.field = ++value;
  }
  EXPECT_THAT((std::vector{values.error, values.log_loss, values.roc_auc, values.average_precision,
                           values.balanced_accuracy, values.brier_score, values.rmse, values.r2,
                           values.mae}),
              ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9));
  EXPECT_THAT(
      [] { parse_metric("auc"); },
      ThrowsWithMessage<OptionError>("unknown metric 'auc', expected one of error, log_loss"));
}

}  // namespace
}  // namespace weald::test
