#pragma once

// Evaluation metrics and out-of-bag results.

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weald/export.hpp"
#include "weald/schema.hpp"

namespace weald {

/// Row counts by (actual class id, predicted class id). Only nonzero counts are stored.
struct Confusion {
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::size_t> counts;

  std::size_t at(std::uint32_t actual, std::uint32_t predicted) const {
    const auto entry = counts.find({actual, predicted});
    return entry == counts.end() ? 0 : entry->second;
  }
};

/// Scores, weighted by the row weights and averaged over outputs. A score that is inapplicable or
/// undefined is NaN. With two classes, the second is the positive class.
struct MetricValues {
  static constexpr double none = std::numeric_limits<double>::quiet_NaN();

  double error = none;     ///< The misclassification rate.
  double log_loss = none;  ///< Cross-entropy in nats, with probabilities clamped to >= 2^-52.
  double roc_auc = none;   ///< With more than two classes, the mean of ClassMetrics::roc_auc.
  double average_precision = none;  ///< Averaged in the same way as `roc_auc`.
  double balanced_accuracy = none;  ///< The mean recall of the classes that occur.
  /// The squared error of the probabilities, summed over classes; halved for two classes.
  double brier_score = none;
  double rmse = none;
  double r2 = none;
  double mae = none;  ///< The mean absolute error.
  /// Harrell's C: the fraction of comparable pairs in which the earlier event has the higher risk.
  double concordance_index = none;
};

/// A field of MetricValues. `rmse` gives the same ranking as the mean squared error.
enum class Metric : std::uint8_t {
  log_loss,
  error,
  rmse,
  r2,
  roc_auc,
  average_precision,
  balanced_accuracy,
  brier_score,
  mae,
  concordance_index
};

struct MetricDescription {
  Metric metric;
  std::string_view name;   ///< The name of the field, such as "roc_auc".
  std::string_view title;  ///< For display, such as "ROC AUC".
  Task task;
  bool higher_is_better;
  double MetricValues::*field;

  double get_value(const MetricValues& values) const { return values.*field; }
};

/// The metrics of `task`, or of all tasks, in display order.
WEALD_API std::vector<MetricDescription> list_metrics(std::optional<Task> task = {});
WEALD_API const MetricDescription& describe_metric(Metric metric);
/// Returns the metric called `name`. Throws OptionError if there is none.
WEALD_API Metric parse_metric(std::string_view name);

/// The result of predicting a class wherever its probability is at least `threshold`.
struct CurvePoint {
  double threshold = 0;
  double false_positive_rate = 0;
  double recall = 0;  ///< Also called the true positive rate.
  double precision = 0;
};

/// The weighted scores of one class against all other classes of its output.
struct ClassMetrics {
  static constexpr std::size_t max_curve_class_count = 32;

  double prevalence = 0;                  ///< The class's fraction of the total row weight.
  double precision = MetricValues::none;  ///< NaN if the class is never predicted.
  double recall = MetricValues::none;     ///< NaN if the class does not occur.
  double roc_auc = MetricValues::none;
  double average_precision = MetricValues::none;
  /// The ROC and precision-recall curves, by descending threshold, at a resolution of 0.01. Empty
  /// if `roc_auc` is NaN, or if the output has more than `max_curve_class_count` classes.
  std::vector<CurvePoint> curve{};
};

struct ClassMetricDescription {
  std::string_view name;
  std::string_view title;
  double ClassMetrics::*field;
};

/// The scalar fields of ClassMetrics, in display order.
WEALD_API std::vector<ClassMetricDescription> list_class_metrics();

struct Metrics : MetricValues {
  std::size_t rows = 0;  ///< The number of rows scored.
  /// The scores of the best constant prediction for the same rows: their class frequencies, or
  /// their mean, and for `mae` their median.
  MetricValues baseline{};
  /// Indexed by output, then by class id, in classification.
  std::vector<std::vector<ClassMetrics>> classes{};
  std::vector<Confusion> confusion{};  ///< One matrix for each output, in classification.
  /// The number of labels that are not classes of the model. They count as errors, but are not in
  /// the confusion matrix, `roc_auc` or `average_precision`.
  std::size_t unknown_labels = 0;
};

/// Predictions for each training row from the trees whose bags exclude it.
struct OutOfBag {
  /// Shape (n_rows, n_outputs), as in Forest::predict. NaN for a row that was in every bag.
  std::vector<double> predictions;
  /// Shape (n_rows, n_classes), as in Forest::predict_proba, if `oob_probabilities` is set.
  std::vector<double> probabilities;
  /// Shape (n_rows, n_outputs), in classification: the probability of the predicted class.
  std::vector<double> max_probabilities;
  /// Element i is the misclassification rate, or the mean squared error, of the first i + 1 trees.
  /// Empty if `metrics` is absent.
  std::vector<double> curve;
  std::size_t unscored_rows = 0;  ///< The number of rows that were in every bag.
  /// Absent if the scored rows are not representative of the data; `metrics_unavailable_reason`
  /// then holds the reason.
  std::optional<Metrics> metrics;
  std::string metrics_unavailable_reason;
};

}  // namespace weald
