#include "evaluate/histogram_metrics.hpp"

#include <cmath>

namespace weald {
namespace {

double decode_probability(std::uint64_t key) {
  return key <= kHalfProbabilityKey ? std::bit_cast<double>(key)
                                    : 1 - std::bit_cast<double>(2 * kHalfProbabilityKey - key);
}

double decode_target_value(std::uint64_t key) {
  return std::bit_cast<double>(key >> 63 == 0 ? ~key : key ^ std::uint64_t{1} << 63);
}

/// The weights of the rows that have one probability of a class.
struct TiedRows {
  double probability;
  double positive_weight;
  double negative_weight;
};

/// Appends `point` to `curve`. It replaces the last point if it is close to the one before that.
void append_curve_point(std::vector<CurvePoint>& curve, const CurvePoint& point) {
  constexpr double kResolution = 0.01;
  if (curve.size() >= 2) {
    const CurvePoint& kept_point = curve[curve.size() - 2];
    if (std::max({point.false_positive_rate - kept_point.false_positive_rate,
                  point.recall - kept_point.recall,
                  std::abs(point.precision - kept_point.precision)}) < kResolution)
      curve.pop_back();
  }
  curve.push_back(point);
}

/// Lowers the threshold through get_group(0) to get_group(group_count - 1), which return TiedRows
/// in descending order of probability. Returns the fraction of positive rows, or NaN if there is
/// none.
double sweep_thresholds(std::size_t group_count, auto get_group, bool keep_curve,
                        ClassMetrics& metrics) {
  double positive_weight = 0;
  double negative_weight = 0;
  for (std::size_t i = 0; i < group_count; ++i) {
    const TiedRows group = get_group(i);
    positive_weight += group.positive_weight;
    negative_weight += group.negative_weight;
  }
  if (positive_weight == 0) return Metrics::none;
  double true_positives = 0;
  double false_positives = 0;
  double roc_sum = 0;
  double precision_sum = 0;
  for (std::size_t i = 0; i < group_count; ++i) {
    const TiedRows group = get_group(i);
    if (group.positive_weight + group.negative_weight == 0) continue;
    // A tie between a positive and a negative row counts as half: the trapezoidal rule.
    roc_sum +=
        group.negative_weight * ((true_positives + group.positive_weight / 2) / positive_weight);
    true_positives += group.positive_weight;
    false_positives += group.negative_weight;
    const double precision = true_positives / (true_positives + false_positives);
    precision_sum += group.positive_weight * precision;
    if (keep_curve && negative_weight > 0) {
      append_curve_point(metrics.curve, {group.probability, false_positives / negative_weight,
                                         true_positives / positive_weight, precision});
    }
  }
  if (negative_weight > 0) metrics.roc_auc = roc_sum / negative_weight;
  metrics.average_precision = precision_sum / positive_weight;
  return positive_weight / (positive_weight + negative_weight);
}

}  // namespace

std::vector<double> compute_ranking_metrics(std::span<const WeightedHistogram> histograms,
                                            std::span<ClassMetrics> classes) {
  const bool keep_curves = classes.size() <= ClassMetrics::max_curve_class_count;
  std::vector<double> prevalences;
  for (const WeightedHistogram& histogram : histograms) {
    const std::span bins = histogram.get_bins();
    const auto get_group = [&](std::size_t i) {
      const auto& [key, weights] = bins[bins.size() - 1 - i];
      return TiedRows{decode_probability(key), weights[kPositiveChannel],
                      weights[kNegativeChannel]};
    };
    const auto get_complement_group = [&](std::size_t i) {
      const TiedRows group = get_group(bins.size() - 1 - i);
      return TiedRows{1 - group.probability, group.negative_weight, group.positive_weight};
    };
    if (classes.size() == 2)
      prevalences.push_back(
          sweep_thresholds(bins.size(), get_complement_group, keep_curves, classes[0]));
    prevalences.push_back(
        sweep_thresholds(bins.size(), get_group, keep_curves, classes[prevalences.size()]));
  }
  return prevalences;
}

double compute_deviation_from_median(const WeightedHistogram& target_values) {
  const std::span bins = target_values.get_bins();
  const auto get_center = [&](const WeightedHistogram::Bin& bin) {
    return decode_target_value(bin.key + target_values.get_bin_width() / 2);
  };
  double total_weight = 0;
  for (const auto& bin : bins) total_weight += bin.weights[0];
  double median = 0;
  for (double cumulative_weight = 0; const auto& bin : bins) {
    median = get_center(bin);
    cumulative_weight += bin.weights[0];
    if (cumulative_weight >= total_weight / 2) break;
  }
  double deviation_sum = 0;
  for (const auto& bin : bins) deviation_sum += bin.weights[0] * std::abs(get_center(bin) - median);
  return deviation_sum / total_weight;
}

}  // namespace weald
