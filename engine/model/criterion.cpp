#include "model/criterion.hpp"

#include <algorithm>
#include <array>
#include <numbers>

#include "kernels/criteria/gain_functions.hpp"

namespace weald {
namespace {

// The first criterion of each task is its default.
constexpr std::array<CriterionTraits, 5> kCriterionTable{{
    {Criterion::gini, Task::classification, GainFunction::sum_of_squares, 1, true},
    {Criterion::entropy, Task::classification, GainFunction::log_likelihood, std::numbers::log2e,
     false},
    {Criterion::squared_error, Task::regression, GainFunction::sum_of_squares, 1, true},
    {Criterion::poisson, Task::regression, GainFunction::log_likelihood, 1, false},
    {Criterion::absolute_error, Task::regression, GainFunction::sum_of_squares, 1, true, true},
}};

}  // namespace

const CriterionTraits& get_criterion_traits(const Options& options, Task task) {
  // Every numeric target, such as log-rank scores, has the criteria of regression.
  if (has_numeric_outputs(task)) task = Task::regression;
  return *std::ranges::find_if(kCriterionTable, [&](const CriterionTraits& traits) {
    return options.criterion ? traits.criterion == *options.criterion : traits.task == task;
  });
}

bool has_median_leaves(const Options& options) {
  return get_criterion_traits(options, Task::regression).has_median_leaves;
}

double compute_impurity_decrease(const CriterionTraits& traits, ChildMeans left, ChildMeans right) {
  return visit_gain_function<double>(traits.gain_function, [&]<class Gain> {
    return compute_impurity_decrease<Gain>(traits, left, right);
  });
}

}  // namespace weald
