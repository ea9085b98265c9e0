#pragma once

// Bayesian shrinkage of the jackknife's variance estimate, which is unbiased but noisy, and can be
// negative.
//
// The variance of a prediction is s^2 (k r + 1 / B), where s^2 is the variance between the B trees,
// k depends only on the bags, and r is about the fraction of s^2 that the bags' scores explain
// linearly. The prior of r is log-normal, and its estimate has a normal error of known variance.

#include <vector>

#include "uncertainty/jackknife_form.hpp"
#include "weald/standard_errors.hpp"

namespace weald {

class VariancePosterior {
 public:
  /// `variance_factor` is BagScores::get_variance_factor(). The moments must be positive.
  VariancePosterior(const ScoreMoments& moments, double variance_factor, std::size_t tree_count);

  /// Returns the posterior mean of the standard error divided by s, which is positive. `estimate`
  /// is the sum of squared covariances divided by s^2.
  double compute_relative_standard_error(double estimate) const;

  /// `relative_standard_error` is a typical result of compute_relative_standard_error().
  MonteCarloNoise estimate_noise(double relative_standard_error) const;

 private:
  /// One value of r, with the terms of the posterior that do not depend on the estimate.
  struct GridPoint {
    double fraction;
    double log_weight;
    double half_precision;
    double relative_standard_error;
  };

  /// The variance of the estimate of r from `tree_count` trees, if r equals `fraction`.
  double compute_noise_variance(double fraction, double tree_count) const;

  std::size_t tree_count_;
  double score_variance_;  ///< The mean variance of a unit's scores, weighted by that variance.
  double effective_unit_count_;
  double scale_;  ///< k.
  std::vector<GridPoint> grid_;
};

}  // namespace weald
