#pragma once

// The gain of Gini impurity and of squared error. See gain_functions.hpp for the interface.

#include "util/portable_math.hpp"

namespace weald {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp): see gain_functions.hpp.

/// A node's score is the sum over its channels of channel_sum^2 / weight.
template <class Reals>
class SumOfSquares {
 public:
  static constexpr bool kNeedsPositiveSums = false;

  SumOfSquares(Reals left_weight, Reals right_weight)
      : left_weight_(left_weight), right_weight_(right_weight) {}

  /// This form has no cancellation against the parent's score, and is exactly symmetric in the
  /// children, so equivalent splits tie.
  void add_channel(Reals left_sum, Reals right_sum) {
    const Reals deviation = left_sum * right_weight_ - right_sum * left_weight_;
    squares_ += deviation * deviation;
  }
  Reals get_score() const { return divide(squares_, left_weight_ * right_weight_); }
  static Reals convert_score(Reals score, Reals weight) { return divide(score, weight); }

  static Reals compute_class_term(Reals class_weight) { return class_weight * class_weight; }
  static Reals compute_term_difference(Reals upper_weight, Reals lower_weight, Reals difference) {
    return (upper_weight + lower_weight) * difference;
  }
  static Reals score_node(Reals terms, Reals weight) { return divide(terms, weight); }
  /// Uses a common denominator, since division is the slowest operation of a scan.
  static Reals score_children(Reals left_terms, Reals left_weight, Reals right_terms,
                              Reals right_weight) {
    return divide(left_terms * right_weight + right_terms * left_weight,
                  left_weight * right_weight);
  }

 private:
  Reals left_weight_;
  Reals right_weight_;
  Reals squares_ = Reals(-0.0);  // The compiler omits an addition to -0, but not to 0.
};

}  // namespace
}  // namespace weald
