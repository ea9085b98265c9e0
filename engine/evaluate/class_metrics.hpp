#pragma once

// The per-class metrics of one output, their averages, and the scores of a constant prediction.

#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "util/weighted_histogram.hpp"
#include "weald/metrics.hpp"

namespace weald {

/// Probabilities are clipped to this minimum, as in scikit-learn, so that the log loss is finite.
inline constexpr double kMinProbability = std::numeric_limits<double>::epsilon();

/// The factor from the squared error summed over classes to the Brier score, as in scikit-learn.
inline double get_brier_factor(std::size_t class_count) {
  return class_count == 2 ? 0.5 : 1;
}

/// Sums of row weights, for one class against the rest.
struct ClassOutcomes {
  double true_positives = 0;
  double false_negatives = 0;
  double false_positives = 0;

  double get_class_weight() const { return true_positives + false_negatives; }
};

struct OutputMetrics {
  MetricValues scores;  ///< Only `roc_auc`, `average_precision` and `balanced_accuracy` are set.
  MetricValues baseline;
  std::vector<ClassMetrics> classes;
};

/// `outcomes` has an element for each class, then one for all unknown labels. Their total weight
/// must be positive.
OutputMetrics compute_output_metrics(std::span<const ClassOutcomes> outcomes,
                                     std::span<const WeightedHistogram> histograms);

/// The mean of projection(item) over the `items` for which it is not NaN, or NaN if there is none.
template <class Projection = std::identity>
double average_defined_values(const auto& items, Projection projection = {}) {
  double sum = 0;
  double count = 0;
  for (const auto& item : items) {
    const double value = std::invoke(projection, item);
    if (std::isnan(value)) continue;
    sum += value;
    ++count;
  }
  return count > 0 ? sum / count : Metrics::none;
}

}  // namespace weald
