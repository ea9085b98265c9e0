#include "evaluate/metrics_accumulator.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "evaluate/histogram_metrics.hpp"
#include "util/portable_math.hpp"

namespace weald {
namespace {

/// Calls visit(index, weight) for output `output_index` of each row with a prediction, and returns
/// the number of such rows.
template <class Visitor>
std::size_t for_each_scored_row(const WeightedPredictions& predicted, std::size_t output_count,
                                std::size_t output_index, Visitor visit) {
  const std::size_t row_count = predicted.values.size() / output_count;
  std::size_t scored_count = 0;
  for (std::size_t row = 0; row < row_count; ++row) {
    const std::size_t index = row * output_count + output_index;
    if (std::isnan(predicted.values[index])) continue;
    visit(index, predicted.weights.empty() ? 1.0 : predicted.weights[row]);
    ++scored_count;
  }
  return scored_count;
}

/// Returns the weighted mean of `actual` over the rows with a prediction. The first value is
/// subtracted before summing, so that a constant target has exactly zero variance.
double compute_scored_mean(const WeightedPredictions& predicted, std::span<const double> actual,
                           std::size_t output_count, std::size_t output_index) {
  double shift = 0;
  double sum = 0;
  double total_weight = 0;
  for_each_scored_row(predicted, output_count, output_index, [&](std::size_t index, double weight) {
    if (total_weight == 0) shift = actual[index];
    sum += weight * (actual[index] - shift);
    total_weight += weight;
  });
  return total_weight == 0 ? 0 : shift + sum / total_weight;
}

/// Updates a confusion matrix. Class ids below kDenseClassCount, which are all ids in most
/// datasets, are counted in a dense table until flush_counts().
class ConfusionCounter {
 public:
  explicit ConfusionCounter(Confusion& confusion) : confusion_(confusion) {}

  void count_prediction(std::uint32_t actual_class, std::uint32_t predicted_class) {
    ++(actual_class < kDenseClassCount && predicted_class < kDenseClassCount
           ? dense_counts_[actual_class * kDenseClassCount + predicted_class]
           : confusion_.counts[{actual_class, predicted_class}]);
  }

  void flush_counts() {
    for (std::uint32_t i = 0; i < dense_counts_.size(); ++i) {
      if (dense_counts_[i] > 0)
        confusion_.counts[{i / kDenseClassCount, i % kDenseClassCount}] += dense_counts_[i];
    }
  }

 private:
  static constexpr std::uint32_t kDenseClassCount = 64;

  std::vector<std::size_t> dense_counts_ =
      std::vector<std::size_t>(std::size_t{kDenseClassCount} * kDenseClassCount);
  Confusion& confusion_;
};

}  // namespace

MetricsAccumulator::MetricsAccumulator(const Schema& schema)
    : schema_(schema), output_count_(schema.outputs.size()) {
  if (has_numeric_outputs(schema.task)) {
    moments_.resize(output_count_);
    return;
  }
  count_metrics_.confusion.resize(output_count_);
  for (const Output& output : schema.outputs)
    class_outcomes_.emplace_back(output.classes.size() + 1);
}

void MetricsAccumulator::add_classes(const WeightedPredictions& predicted,
                                     std::span<const std::uint32_t> actual,
                                     std::span<const double> true_class_probabilities,
                                     double brier_sum) {
  brier_sum_ += brier_sum;
  double total_weight = total_weight_;
  double misclassified_weight = misclassified_weight_;
  double log_loss_sum = log_loss_sum_;
  std::size_t row_count = 0;
  for (std::size_t output_index = 0; output_index < output_count_; ++output_index) {
    ConfusionCounter counter(count_metrics_.confusion[output_index]);
    const std::span<ClassOutcomes> outcomes = class_outcomes_[output_index];
    row_count = for_each_scored_row(
        predicted, output_count_, output_index, [&](std::size_t index, double weight) {
          const auto predicted_class = static_cast<std::uint32_t>(predicted.values[index]);
          total_weight += weight;
          const double error_weight =
              weight * static_cast<double>(predicted_class != actual[index]);
          misclassified_weight += error_weight;
          ClassOutcomes& actual_outcomes =
              outcomes[std::min<std::size_t>(actual[index], outcomes.size() - 1)];
          actual_outcomes.true_positives += weight - error_weight;
          actual_outcomes.false_negatives += error_weight;
          outcomes[predicted_class].false_positives += error_weight;
          if (true_class_probabilities[index] < 1)
            log_loss_sum -=
                weight * portable_log(std::max(true_class_probabilities[index], kMinProbability));
          if (actual[index] == kUnknownClass) {
            ++count_metrics_.unknown_labels;
          } else {
            counter.count_prediction(actual[index], predicted_class);
          }
        });
    counter.flush_counts();
  }
  count_metrics_.rows += row_count;
  total_weight_ = total_weight;
  misclassified_weight_ = misclassified_weight;
  log_loss_sum_ = log_loss_sum;
}

void MetricsAccumulator::add_values(const WeightedPredictions& predicted,
                                    std::span<const double> actual) {
  double absolute_error_sum = absolute_error_sum_;
  std::size_t row_count = 0;
  for (std::size_t output_index = 0; output_index < output_count_; ++output_index) {
    Moments batch{.mean = compute_scored_mean(predicted, actual, output_count_, output_index)};
    row_count = for_each_scored_row(
        predicted, output_count_, output_index, [&](std::size_t index, double weight) {
          const double error = predicted.values[index] - actual[index];
          batch.weight += weight;
          absolute_error_sum += weight * std::abs(error);
          batch.residual_sum_of_squares += weight * error * error;
          batch.total_sum_of_squares +=
              weight * (actual[index] - batch.mean) * (actual[index] - batch.mean);
        });
    if (batch.weight == 0) continue;
    // Parallel variance update: the difference of the two means adds to the total sum of squares.
    Moments& merged = moments_[output_index];
    const double mean_delta = batch.mean - merged.mean;
    const double batch_fraction = batch.weight / (merged.weight + batch.weight);
    merged = {merged.weight + batch.weight, merged.mean + mean_delta * batch_fraction,
              merged.total_sum_of_squares + batch.total_sum_of_squares +
                  merged.weight * batch_fraction * mean_delta * mean_delta,
              merged.residual_sum_of_squares + batch.residual_sum_of_squares};
    total_weight_ += batch.weight;
  }
  count_metrics_.rows += row_count;
  absolute_error_sum_ = absolute_error_sum;
}

void MetricsAccumulator::add_risks(const WeightedPredictions& predicted,
                                   std::span<const double> times,
                                   std::span<const std::uint8_t> events) {
  concordance_.add_rows(times, events, predicted.values, predicted.weights);
  count_metrics_.rows += for_each_scored_row(
      predicted, 1, 0, [&](std::size_t, double weight) { total_weight_ += weight; });
}

void MetricsAccumulator::add_histograms(std::vector<WeightedHistogram> histograms) {
  if (histograms_.empty()) {
    histograms_ = std::move(histograms);
    return;
  }
  for (std::size_t i = 0; i < histograms.size(); ++i)
    histograms_[i].merge(std::move(histograms[i]));
}

Metrics MetricsAccumulator::compute_metrics() const {
  Metrics metrics = count_metrics_;
  if (total_weight_ == 0) return metrics;
  if (schema_.task == Task::survival) {
    metrics.concordance_index = concordance_.compute_index();
    if (!std::isnan(metrics.concordance_index)) metrics.baseline.concordance_index = 0.5;
    return metrics;
  }
  schema_.task == Task::regression ? compute_regression_metrics(metrics)
                                   : compute_classification_metrics(metrics);
  return metrics;
}

void MetricsAccumulator::compute_classification_metrics(Metrics& metrics) const {
  std::vector<MetricValues> scores;
  std::vector<MetricValues> baselines;
  std::span<const WeightedHistogram> histograms = histograms_;
  for (std::size_t output_index = 0; output_index < output_count_; ++output_index) {
    const std::size_t histogram_count = count_histograms(schema_.outputs[output_index]);
    OutputMetrics output =
        compute_output_metrics(class_outcomes_[output_index], histograms.first(histogram_count));
    histograms = histograms.subspan(histogram_count);
    scores.push_back(output.scores);
    baselines.push_back(output.baseline);
    metrics.classes.push_back(std::move(output.classes));
  }
  for (const MetricDescription& description : list_metrics(Task::classification)) {
    metrics.*description.field = average_defined_values(scores, description.field);
    metrics.baseline.*description.field = average_defined_values(baselines, description.field);
  }
  metrics.error = misclassified_weight_ / total_weight_;
  metrics.log_loss = log_loss_sum_ / total_weight_;
  metrics.brier_score = brier_sum_ / total_weight_;
}

void MetricsAccumulator::compute_regression_metrics(Metrics& metrics) const {
  double mse_sum = 0;
  double r2_sum = 0;
  double variance_sum = 0;
  double constant_output_count = 0;
  for (const auto& [weight, mean, total_sum_of_squares, residual_sum_of_squares] : moments_) {
    mse_sum += residual_sum_of_squares / weight;
    // For a constant target, R^2 is 1 if the predictions are exact and 0 otherwise, as in
    // scikit-learn.
    r2_sum += total_sum_of_squares > 0 ? 1 - residual_sum_of_squares / total_sum_of_squares
                                       : static_cast<double>(residual_sum_of_squares == 0);
    variance_sum += total_sum_of_squares / weight;
    constant_output_count += static_cast<double>(total_sum_of_squares == 0);
  }
  const auto output_count = static_cast<double>(output_count_);
  metrics.rmse = std::sqrt(mse_sum / output_count);
  metrics.r2 = r2_sum / output_count;
  metrics.mae = absolute_error_sum_ / total_weight_;
  metrics.baseline.rmse = std::sqrt(variance_sum / output_count);
  metrics.baseline.r2 = constant_output_count / output_count;
  metrics.baseline.mae = average_defined_values(histograms_, compute_deviation_from_median);
}

}  // namespace weald
