#pragma once

// The gain of entropy and of Poisson deviance. See gain_functions.hpp for the interface.

#include "util/portable_math.hpp"

namespace weald {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp): see gain_functions.hpp.

/// A node's score is the sum over its channels of channel_sum * log(channel_sum / weight). The code
/// relies on portable_log(0) being finite, so that 0 * log 0 is 0.
template <class Reals>
class LogLikelihood {
 public:
  /// A Poisson leaf that predicts zero would have an infinite loss.
  static constexpr bool kNeedsPositiveSums = true;

  LogLikelihood(Reals left_weight, Reals right_weight)
      : left_factor_(divide(left_weight + right_weight, left_weight)),
        right_factor_(divide(left_weight + right_weight, right_weight)) {}

  /// Each child's mean is divided by the parent's, which subtracts the parent's score.
  void add_channel(Reals left_sum, Reals right_sum) {
    const Reals inverse_sum = divide(Reals(1), left_sum + right_sum);
    gain_ += left_sum * portable_log(left_sum * inverse_sum * left_factor_) +
             right_sum * portable_log(right_sum * inverse_sum * right_factor_);
  }
  Reals get_score() const { return gain_; }
  static Reals convert_score(Reals score, Reals /*weight*/) { return score; }

  static Reals compute_class_term(Reals class_weight) {
    return class_weight * portable_log(class_weight);
  }
  static Reals score_node(Reals terms, Reals weight) { return terms - compute_class_term(weight); }
  static Reals compute_term_difference(Reals upper_weight, Reals lower_weight,
                                       Reals /*difference*/) {
    return compute_class_term(upper_weight) - compute_class_term(lower_weight);
  }
  static Reals score_children(Reals left_terms, Reals left_weight, Reals right_terms,
                              Reals right_weight) {
    return score_node(left_terms, left_weight) + score_node(right_terms, right_weight);
  }

 private:
  Reals left_factor_;
  Reals right_factor_;
  Reals gain_ = Reals(0);
};

}  // namespace
}  // namespace weald
