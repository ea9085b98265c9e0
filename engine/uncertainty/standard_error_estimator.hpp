#pragma once

// Computes standard errors from the trees' predictions for each row.

#include "uncertainty/variance_posterior.hpp"
#include "weald/sparse.hpp"

namespace weald {

/// Throws OptionError unless the model has bags and its prediction is a mean over several trees.
void check_standard_error_support(const Model& model);

class StandardErrorEstimator {
 public:
  /// `data` and `options` must reproduce the bags of `model`. Throws OptionError if all bags are
  /// equal.
  static StandardErrorEstimator create(const Model& model, const PreparedData& data,
                                       const Options& options, const ThreadArena& arena);

  /// Writes `standard_errors` with shape (n_rows, get_prediction_width()).
  MonteCarloNoise predict(const Model& model, FeatureView x, double* standard_errors,
                          const ThreadArena& arena) const;

 private:
  StandardErrorEstimator(JackknifeForm form, VariancePosterior posterior)
      : form_(std::move(form)), posterior_(std::move(posterior)) {}

  JackknifeForm form_;
  VariancePosterior posterior_;
};

}  // namespace weald
