#pragma once

// The table of split criteria. A new criterion is a row in criterion.cpp and, unless it reuses an
// existing gain function, a class in kernels/criteria/.

#include <algorithm>
#include <span>

#include "kernels/training_types.hpp"
#include "weald/options.hpp"
#include "weald/schema.hpp"

namespace weald {

struct CriterionTraits {
  Criterion criterion;
  Task task;
  GainFunction gain_function;
  double gain_unit;  ///< The impurity decrease that a gain of 1 represents.
  /// True if adding a constant to the targets leaves the gain unchanged.
  bool is_shift_invariant;
  /// True if nodes predict medians instead of means. MedianSplitter then scores the splits, and
  /// `gain_function` is unused.
  bool has_median_leaves = false;
};

/// The traits of `options.criterion`, or else of the default criterion for `task`.
const CriterionTraits& get_criterion_traits(const Options& options, Task task);

/// Whether the trees have the values that median_statistics.hpp describes.
bool has_median_leaves(const Options& options);

/// One child of a split. `means` has the mean of each target, or the proportion of each class.
struct ChildMeans {
  double weight;
  std::span<const double> means;
};

/// The decrease in impurity times weight, summed over the outputs.
double compute_impurity_decrease(const CriterionTraits& traits, ChildMeans left, ChildMeans right);

/// The same for loops, where `Gain` is the class for `traits.gain_function`.
template <class Gain>
[[gnu::always_inline]] inline double compute_impurity_decrease(const CriterionTraits& traits,
                                                               ChildMeans left, ChildMeans right) {
  // To keep the sums finite and precise, divide the weights by their total and, if the gain is
  // shift-invariant, subtract `left.means` from both children's means.
  const double total_weight = left.weight + right.weight;
  const double left_fraction = left.weight / total_weight;
  const double right_fraction = right.weight / total_weight;
  Gain gain(left_fraction, right_fraction);
  for (std::size_t i = 0; i < left.means.size(); ++i) {
    const double origin = traits.is_shift_invariant ? left.means[i] : 0;
    const double left_sum = (left.means[i] - origin) * left_fraction;
    const double right_sum = (right.means[i] - origin) * right_fraction;
    if (traits.is_shift_invariant || left_sum + right_sum > 0)
      gain.add_channel(left_sum, right_sum);
  }
  // Rounding can make a zero gain slightly negative.
  return std::max(0.0, Gain::convert_score(gain.get_score(), 1) * total_weight * traits.gain_unit);
}

}  // namespace weald
