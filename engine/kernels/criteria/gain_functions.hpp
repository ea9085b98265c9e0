#pragma once

// The formulas that score a split. Each is a class template over `Reals`, which is double or a SIMD
// vector, and has two equivalent interfaces:
//
// - Construct it from the children's weights, call add_channel(left_sum, right_sum) for each class
//   or output, and read get_score(), which orders the splits of a node. convert_score(score,
//   weight) returns the gain, which is the decrease in impurity times the node's weight.
// - For classes, score_node(terms, weight) scores one node, where `terms` is the sum of
//   compute_class_term(class_weight). The gain is score_children() minus the parent's score. When
//   one row changes sides, compute_term_difference() updates `terms` in constant time.
//
// They have internal linkage, because kernels for different instruction sets must not share code.

#include "kernels/criteria/log_likelihood.hpp"
#include "kernels/criteria/sum_of_squares.hpp"
#include "kernels/training_types.hpp"

namespace weald {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

/// Calls visit<Gain>() with the class that implements `gain_function`.
template <class Reals, class Visitor>
auto visit_gain_function(GainFunction gain_function, Visitor visit) {
  switch (gain_function) {
    case GainFunction::log_likelihood:
      return visit.template operator()<LogLikelihood<Reals>>();
    case GainFunction::sum_of_squares:
      break;
  }
  return visit.template operator()<SumOfSquares<Reals>>();
}

}  // namespace
}  // namespace weald
