#pragma once

// Standard errors of predictions, by the infinitesimal jackknife; see
// docs/guide/standard-errors.md.

#include <cstddef>
#include <memory>
#include <span>
#include <stop_token>
#include <string>

#include "weald/bags.hpp"
#include "weald/dataset.hpp"
#include "weald/export.hpp"
#include "weald/forest.hpp"

namespace weald {

/// How precisely a finite number of trees determines the standard errors of one call.
struct WEALD_API MonteCarloNoise {
  /// Returns a message that recommends a tree count, or an empty string if there are enough trees.
  std::string format_warning() const;

  std::size_t tree_count = 0;
  /// The relative error of a typical standard error, before shrinkage.
  double relative_error = 0;
  /// The approximate tree count that lowers `relative_error` to 1/5; 0 if it is at most 1/3.
  std::size_t recommended_tree_count = 0;
};

/// Estimates the standard deviation of a prediction over new training sets and seeds. It is
/// expensive to construct, and is then immutable, cheap to copy and thread-safe.
///
/// The constructors throw OptionError if the forest has no bags or equal bags, and DataError if the
/// inputs do not reproduce its bags. A request to `stop` makes a call throw Cancelled.
class WEALD_API StandardErrors {
 public:
  /// A forest that was trained with `quantiles` needs no `inputs`.
  explicit StandardErrors(const Forest& forest, const BagInputs& inputs = {}, int threads = 0,
                          const std::stop_token& stop = {});
  StandardErrors(const Forest& forest, const Dataset& training_data, int threads = 0,
                 const std::stop_token& stop = {});

  /// The forest's class count, or its output count in regression.
  std::size_t get_values_per_row() const;

  /// Writes `standard_errors` with the shape of Forest::predict_proba, or of Forest::predict in
  /// regression. A row's result depends neither on the other rows nor on `threads`.
  MonteCarloNoise predict(FeatureView x, std::span<double> standard_errors, int threads = 0,
                          const std::stop_token& stop = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace weald
