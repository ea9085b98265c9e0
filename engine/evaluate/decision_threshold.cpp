#include "evaluate/decision_threshold.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

namespace weald {
namespace {

/// The weight of the negative and of the positive rows.
using BinaryWeights = std::array<double, 2>;

/// `selected` holds the rows that are predicted as positive.
double compute_threshold_score(DecisionThreshold::Kind score, const BinaryWeights& selected,
                               const BinaryWeights& total) {
  const auto divide_or_zero = [](double a, double b) { return b > 0 ? a / b : 0; };
  if (score == DecisionThreshold::Kind::f1)
    return divide_or_zero(2 * selected[1], selected[0] + selected[1] + total[1]);
  const double true_negative_weight = total[0] - selected[0];
  if (score == DecisionThreshold::Kind::accuracy)
    return divide_or_zero(true_negative_weight + selected[1], total[0] + total[1]);
  return (divide_or_zero(true_negative_weight, total[0]) + divide_or_zero(selected[1], total[1])) /
         2;
}

/// A vote fraction often equals the midpoint of two others. Lowering the midpoint makes that
/// fraction positive however it is rounded, also to the floats of ONNX.
double compute_lowered_midpoint(double a, double b) {
  return (a + b) / 2 * (1 - 0x1p-40);
}

}  // namespace

double fit_decision_threshold(const OutputVotes& votes, DecisionThreshold::Kind score) {
  // A row is its probability and its weight, negated for the negative class. Rows that compare
  // equal are identical, so the sums do not depend on the sorting algorithm.
  std::vector<std::pair<double, double>> rows;
  BinaryWeights total{};
  votes.for_each_row([&](auto probabilities, std::uint32_t class_id, double weight) {
    rows.emplace_back(probabilities[1], class_id == 1 ? weight : -weight);
    total[class_id] += weight;
  });
  std::ranges::sort(rows, std::greater());

  double best_threshold = 0.5;
  double best_score = -std::numeric_limits<double>::infinity();
  BinaryWeights selected{};
  const auto try_threshold = [&](double threshold) {
    const double current_score = compute_threshold_score(score, selected, total);
    if (std::pair(current_score, -std::abs(threshold - 0.5)) <=
        std::pair(best_score, -std::abs(best_threshold - 0.5)))
      return;
    best_threshold = threshold;
    best_score = current_score;
  };
  double previous_probability = 1;
  for (const auto& [probability, signed_weight] : rows) {
    const double midpoint = compute_lowered_midpoint(probability, previous_probability);
    if (probability < previous_probability)
      try_threshold(midpoint > probability ? midpoint : previous_probability);
    selected[static_cast<std::size_t>(signed_weight > 0)] += std::abs(signed_weight);
    previous_probability = probability;
  }
  try_threshold(compute_lowered_midpoint(0, previous_probability));
  return best_threshold;
}

}  // namespace weald
