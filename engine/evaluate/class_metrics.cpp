#include "evaluate/class_metrics.hpp"

#include <algorithm>

#include "evaluate/histogram_metrics.hpp"
#include "util/portable_math.hpp"

namespace weald {
namespace {

double divide_if_defined(double numerator, double denominator) {
  return denominator > 0 ? numerator / denominator : Metrics::none;
}

/// Returns the error, log loss and Brier score of always predicting the class frequencies.
MetricValues score_class_frequencies(std::span<const ClassOutcomes> outcomes, double total_weight) {
  const std::span known_outcomes = outcomes.first(outcomes.size() - 1);
  const double unknown_weight = outcomes.back().get_class_weight();
  double known_weight = 0;
  for (const ClassOutcomes& outcome : known_outcomes) known_weight += outcome.get_class_weight();
  double max_class_weight = 0;
  double log_loss_sum = unknown_weight * -portable_log(kMinProbability);
  double squared_error = 1;
  for (const ClassOutcomes& outcome : known_outcomes) {
    const double weight = outcome.get_class_weight();
    if (weight == 0) continue;
    const double probability = weight / known_weight;
    max_class_weight = std::max(max_class_weight, weight);
    log_loss_sum -= weight * portable_log(std::max(probability, kMinProbability));
    squared_error += probability * (probability - 2 * weight / total_weight);
  }
  return {.error = (total_weight - max_class_weight) / total_weight,
          .log_loss = log_loss_sum / total_weight,
          .brier_score = get_brier_factor(known_outcomes.size()) * squared_error};
}

}  // namespace

OutputMetrics compute_output_metrics(std::span<const ClassOutcomes> outcomes,
                                     std::span<const WeightedHistogram> histograms) {
  double total_weight = 0;
  double present_class_count = 0;
  std::vector<double> recalls;
  for (const ClassOutcomes& outcome : outcomes) {
    total_weight += outcome.get_class_weight();
    present_class_count += static_cast<double>(outcome.get_class_weight() > 0);
    recalls.push_back(divide_if_defined(outcome.true_positives, outcome.get_class_weight()));
  }
  std::vector<ClassMetrics> classes;
  for (const ClassOutcomes& outcome : outcomes.first(outcomes.size() - 1)) {
    classes.push_back(
        {.prevalence = outcome.get_class_weight() / total_weight,
         .precision = divide_if_defined(outcome.true_positives,
                                        outcome.true_positives + outcome.false_positives),
         .recall = recalls[classes.size()]});
  }
  const std::vector<double> constant_precisions = compute_ranking_metrics(histograms, classes);
  // The averages cover the classes that have a histogram: the second of two, and otherwise all.
  const std::span averaged_classes = std::span(classes).last(histograms.size());
  const MetricValues scores{
      .roc_auc = average_defined_values(averaged_classes, &ClassMetrics::roc_auc),
      .average_precision =
          average_defined_values(averaged_classes, &ClassMetrics::average_precision),
      .balanced_accuracy = average_defined_values(recalls)};
  MetricValues baseline = score_class_frequencies(outcomes, total_weight);
  if (!std::isnan(scores.roc_auc)) baseline.roc_auc = 0.5;
  baseline.average_precision =
      average_defined_values(std::span(constant_precisions).last(histograms.size()));
  baseline.balanced_accuracy = baseline.error < 1 ? 1 / present_class_count : 0;
  return {scores, baseline, std::move(classes)};
}

}  // namespace weald
