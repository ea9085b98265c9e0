#pragma once

// Conditional quantiles and prediction intervals; see docs/guide/quantiles.md. Quantiles and
// Intervals are expensive to construct, and are then immutable, cheap to copy and thread-safe.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weald/export.hpp"
#include "weald/forest.hpp"

namespace weald {

enum class UncertaintyMethod : std::uint8_t {
  /// Quantiles are calibrated out of bag, and an interval is the range between two of them.
  corrected,
  /// Quantiles are those of the training targets in a row's leaves, and all intervals have the same
  /// width.
  plain
};

/// Conditional quantiles of the target.
class WEALD_API Quantiles {
 public:
  /// The forest must have been trained with `quantiles`. The default method is `corrected`.
  explicit Quantiles(const Forest& forest, int threads = 0);
  Quantiles(const Forest& forest, UncertaintyMethod method, int threads = 0);

  /// Writes `quantiles` with shape (n_rows, probabilities.size()). Each of `probabilities` is in
  /// [0, 1].
  void predict(FeatureView x, std::span<const double> probabilities, std::span<double> quantiles,
               int threads = 0) const;

  /// Returns why the method `corrected` is unavailable or unreliable for this forest, or an empty
  /// string. If it is unavailable, the quantiles are `plain`.
  const std::string& get_warning() const;

 private:
  friend class CoverageEvaluation;
  friend class Intervals;
  struct State;
  std::shared_ptr<const State> state_;
};

/// Prediction intervals with equal tails.
class WEALD_API Intervals {
 public:
  /// The forest must have been trained with `quantiles`. It must have out-of-bag rows, unless it
  /// consists of extra trees and the method is `corrected`, which is the default.
  explicit Intervals(const Forest& forest, int threads = 0);
  Intervals(const Forest& forest, UncertaintyMethod method, int threads = 0);
  /// Uses the forest and the method of `quantiles`, and shares its memory.
  explicit Intervals(const Quantiles& quantiles, int threads = 0);
  /// Intervals of constant width for any regression forest with one target. `residuals` are targets
  /// minus predictions, out of bag or on held-out rows; NaNs are skipped. `weights` has one element
  /// for each residual, or is empty.
  Intervals(const Forest& forest, std::span<const double> residuals,
            std::span<const double> weights = {});

  /// Writes a lower and an upper bound for each row. `coverage` is in (0, 1).
  void predict(FeatureView x, double coverage, std::span<double> bounds, int threads = 0) const;
  /// The offsets from a prediction to the bounds of the interval of constant width, whatever the
  /// method. Throws OptionError if the forest has no out-of-bag rows.
  std::pair<double, double> margins(double coverage) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Weighted means over the evaluated rows, for the band between two equal-tailed quantiles.
struct BandCoverage {
  double nominal_coverage = 0;
  double coverage = 0;  ///< The fraction of the targets in the band, including its bounds.
  double fraction_below = 0;
  double fraction_above = 0;
  double mean_width = 0;
};

/// Measures the coverage of quantile bands on batches of labelled rows.
class WEALD_API CoverageEvaluation {
 public:
  /// Each of `nominal_coverages` is in (0, 1).
  CoverageEvaluation(Quantiles quantiles, std::span<const double> nominal_coverages);

  /// `targets` has one element for each row of `x`. So has `weights`, unless it is empty. On
  /// training rows the coverage is too high.
  void add_rows(FeatureView x, std::span<const double> targets,
                std::span<const double> weights = {}, int threads = 0);
  /// Adds the training rows with their weights, each predicted by the trees for which it is out of
  /// bag. Throws OptionError unless the quantiles are corrected and there are such rows.
  void add_oob_rows(int threads = 0);
  /// One element for each nominal coverage. Throws DataError if no row with weight was added.
  std::vector<BandCoverage> compute_coverages() const;

 private:
  void add_bounds(std::span<const double> bounds, std::span<const double> targets,
                  std::span<const double> weights);

  Quantiles quantiles_;
  std::vector<double> probabilities_;  ///< The lower and the upper probability of each band.
  std::vector<BandCoverage> weighted_sums_;
  double total_weight_ = 0;
};

}  // namespace weald
