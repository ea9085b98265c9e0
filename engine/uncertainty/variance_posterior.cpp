#include "uncertainty/variance_posterior.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "util/portable_math.hpp"

namespace weald {
namespace {

// The prior has 95% of its mass in [0.008, 0.84]. That is the range from wide, noisy data, where
// trees are almost independent, to a single feature.
constexpr double kPriorMedian = 0.08;
constexpr double kPriorLogDeviation = 1.2;

}  // namespace

VariancePosterior::VariancePosterior(const ScoreMoments& moments, double variance_factor,
                                     std::size_t tree_count)
    : tree_count_(tree_count),
      score_variance_(moments.squared_variance_sum / moments.variance_sum),
      effective_unit_count_(moments.variance_sum / score_variance_),
      scale_(variance_factor * score_variance_) {
  constexpr double kMinFraction = 5e-4;
  constexpr double kGridRatio = 1.1;
  const auto real_tree_count = static_cast<double>(tree_count);
  // By Bessel's inequality, the sum of squared covariances is at most max_variance * s^2.
  const double max_fraction = kGridRatio * moments.max_variance / score_variance_;
  double fraction = kMinFraction;
  while (fraction <= max_fraction) {
    const double noise_variance = compute_noise_variance(fraction, real_tree_count);
    const double prior_score = portable_log(fraction / kPriorMedian) / kPriorLogDeviation;
    grid_.push_back({fraction, -(prior_score * prior_score + portable_log(noise_variance)) / 2,
                     0.5 / noise_variance, std::sqrt(scale_ * fraction + 1 / real_tree_count)});
    fraction *= kGridRatio;
  }
}

double VariancePosterior::compute_noise_variance(double fraction, double tree_count) const {
  // The second-order and the first-order term of the variance of a U-statistic.
  return 2 * effective_unit_count_ / ((tree_count - 1) * (tree_count - 1)) +
         4 * fraction * (1 + fraction) / tree_count;
}

double VariancePosterior::compute_relative_standard_error(double estimate) const {
  const double estimated_fraction = estimate / score_variance_;
  const auto get_log_weight = [&](const GridPoint& point) {
    const double error = estimated_fraction - point.fraction;
    return point.log_weight - point.half_precision * error * error;
  };
  double max_log_weight = std::numeric_limits<double>::lowest();
  for (const GridPoint& point : grid_)
    max_log_weight = std::max(max_log_weight, get_log_weight(point));
  double weight_sum = 0;
  double weighted_sum = 0;
  for (const GridPoint& point : grid_) {
    const double weight = portable_exp(get_log_weight(point) - max_log_weight);
    weight_sum += weight;
    weighted_sum += weight * point.relative_standard_error;
  }
  return weighted_sum / weight_sum;
}

MonteCarloNoise VariancePosterior::estimate_noise(double relative_standard_error) const {
  constexpr double kMaxRelativeError = 1.0 / 3;
  constexpr double kRecommendedRelativeError = 1.0 / 5;
  const double fraction = std::max(
      grid_.front().fraction,
      (relative_standard_error * relative_standard_error - 1 / static_cast<double>(tree_count_)) /
          scale_);
  const auto get_relative_error = [&](std::size_t tree_count) {
    const auto count = static_cast<double>(tree_count);
    const double variance = fraction + 1 / (scale_ * count);
    // The second term is the relative variance of s^2. A square root halves the relative error.
    return std::sqrt(compute_noise_variance(fraction, count) / (variance * variance) + 2 / count) /
           2;
  };
  MonteCarloNoise noise{tree_count_, get_relative_error(tree_count_)};
  if (noise.relative_error <= kMaxRelativeError) return noise;
  // Steps through the numbers with two significant digits.
  std::size_t count = 10;
  for (std::size_t step = 1;
       count <= tree_count_ || get_relative_error(count) > kRecommendedRelativeError;
       count += step) {
    if (count == 100 * step) step *= 10;
  }
  noise.recommended_tree_count = count;
  return noise;
}

}  // namespace weald
