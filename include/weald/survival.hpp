#pragma once

// Survival forests; see docs/guide/survival.md. Train one on a SurvivalTimes target.
// Forest::predict then gives risk scores, and SurvivalCurves gives the curves behind them.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "weald/export.hpp"
#include "weald/forest.hpp"

namespace weald {

/// Options with the leaf sizes that suit survival data: `min_samples_leaf` 3 and
/// `min_samples_split` 6. They are the defaults of the command line and of Python.
WEALD_API Options make_survival_options();

/// Harrell's concordance index, in O(n log n). A pair of rows is comparable if one has an event
/// before the other's time, or at the time at which the other is censored. The result is the
/// fraction of those pairs in which that row has the higher risk; equal risks count 1/2, and a pair
/// has the product of its `weights`. Rows with a NaN risk are skipped. NaN if no pair is
/// comparable.
WEALD_API double compute_concordance_index(const Target& target, std::span<const double> risks,
                                           std::span<const double> weights = {});

/// The distinct times of the training rows that have a positive weight.
struct TrainingTimes {
  std::vector<double> times;  ///< Ascending.
  /// For each of `times`, 1 if an event occurred then. The curves change only at those times.
  std::vector<std::uint8_t> is_event_time;
};

/// Throws OptionError unless `forest` is a survival forest that has its curves.
WEALD_API TrainingTimes list_training_times(const Forest& forest);

/// Returns a survival forest with the same risk scores, but without the training times, events and
/// leaf assignments that SurvivalCurves needs.
WEALD_API Forest remove_survival_curves(const Forest& forest);

/// The mean over the trees of the Kaplan-Meier and Nelson-Aalen estimates in a row's leaves. It is
/// expensive to construct, and is then immutable, cheap to copy and thread-safe.
class WEALD_API SurvivalCurves {
 public:
  /// Throws OptionError unless `forest` is a survival forest that has its curves.
  explicit SurvivalCurves(const Forest& forest, int threads = 0);

  /// Writes `probabilities` with shape (n_rows, times.size()): the probability of no event up to
  /// and including each time. `times` are in any order, and are at least 0.
  void predict_survival(FeatureView x, std::span<const double> times,
                        std::span<double> probabilities, int threads = 0) const;
  /// Writes `hazards` with the same shape. A row's sum over the event times of training is its risk
  /// score.
  void predict_cumulative_hazard(FeatureView x, std::span<const double> times,
                                 std::span<double> hazards, int threads = 0) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace weald
