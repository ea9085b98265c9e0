#pragma once

// Incremental computation of classification, regression and survival metrics.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "evaluate/class_metrics.hpp"
#include "evaluate/concordance.hpp"
#include "util/weighted_histogram.hpp"
#include "weald/metrics.hpp"

namespace weald {

/// The class id of a ground-truth label that is not among the model's classes.
inline constexpr std::uint32_t kUnknownClass = std::numeric_limits<std::uint32_t>::max();

/// Predictions with shape (n_rows, n_outputs). Rows with a NaN prediction are skipped.
struct WeightedPredictions {
  std::span<const double> values;   ///< Class ids or regression values.
  std::span<const double> weights;  ///< One for each row, or empty.
};

/// Accumulates Metrics over batches of rows. For each batch, call add_risks(), or else
/// add_classes() or add_values() and then add_histograms(). PredictionCollector does that.
class MetricsAccumulator {
 public:
  explicit MetricsAccumulator(const Schema& schema);

  /// `true_class_probabilities` holds the predicted probability of each class in `actual`.
  /// `brier_sum` is the weighted sum of the Brier scores of all rows and outputs.
  void add_classes(const WeightedPredictions& predicted, std::span<const std::uint32_t> actual,
                   std::span<const double> true_class_probabilities, double brier_sum);
  void add_values(const WeightedPredictions& predicted, std::span<const double> actual);
  void add_risks(const WeightedPredictions& predicted, std::span<const double> times,
                 std::span<const std::uint8_t> events);
  /// `histograms` has count_histograms(output) elements for each output, in order.
  void add_histograms(std::vector<WeightedHistogram> histograms);

  /// The sum of the weights of all rows added so far, counted once per output.
  double get_total_weight() const { return total_weight_; }
  Metrics compute_metrics() const;

 private:
  /// One output's weighted sums in regression.
  struct Moments {
    double weight = 0;
    double mean = 0;
    double total_sum_of_squares = 0;  ///< Around `mean`.
    double residual_sum_of_squares = 0;
  };

  void compute_classification_metrics(Metrics& metrics) const;
  void compute_regression_metrics(Metrics& metrics) const;

  const Schema& schema_;
  std::size_t output_count_;
  Metrics count_metrics_;  ///< Only `rows`, `confusion` and `unknown_labels` are set.
  double total_weight_ = 0;
  double misclassified_weight_ = 0;
  double log_loss_sum_ = 0;
  double brier_sum_ = 0;
  double absolute_error_sum_ = 0;
  /// Indexed by output, then by class id. One more element stands for all unknown labels.
  std::vector<std::vector<ClassOutcomes>> class_outcomes_;
  std::vector<Moments> moments_;
  std::vector<WeightedHistogram> histograms_;
  ConcordanceAccumulator concordance_;
};

}  // namespace weald
