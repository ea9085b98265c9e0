#pragma once

// The metrics that need sorted values: ROC AUC, average precision and deviation from the median.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

#include "model/metric_histograms.hpp"
#include "util/weighted_histogram.hpp"
#include "weald/metrics.hpp"

namespace weald {

/// The channels of a class's histogram of probabilities: the rows of other classes, and its own.
inline constexpr std::size_t kNegativeChannel = 0;
inline constexpr std::size_t kPositiveChannel = 1;

inline constexpr auto kHalfProbabilityKey = std::bit_cast<std::uint64_t>(0.5);

/// An order-preserving key. It is symmetric around 0.5, so that a histogram that clears low bits
/// resolves probabilities near 1 as finely as those near 0.
inline std::uint64_t encode_probability(double probability) {
  const auto bits = std::bit_cast<std::uint64_t>(std::min(probability, 1 - probability));
  return bits + static_cast<std::uint64_t>(probability > 0.5) * 2 * (kHalfProbabilityKey - bits);
}

/// An order-preserving key for any finite `value`.
inline std::uint64_t encode_target_value(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  return bits >> 63 == 0 ? bits | std::uint64_t{1} << 63 : ~bits;
}

/// Sets `roc_auc`, `average_precision` and `curve` in each of one output's `classes`, and returns
/// the average precision of a constant prediction for each.
std::vector<double> compute_ranking_metrics(std::span<const WeightedHistogram> histograms,
                                            std::span<ClassMetrics> classes);

/// The weighted mean absolute deviation from the weighted median, of the values in channel 0.
double compute_deviation_from_median(const WeightedHistogram& target_values);

}  // namespace weald
