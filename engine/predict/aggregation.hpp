#pragma once

// Aggregation of leaf values into a prediction. All predictors use these functions, so their
// results are bit-identical.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

#include "model/model.hpp"

namespace weald {

/// Adds the votes of the leaf with `payload` to `totals`, which has one entry per class.
inline void add_leaf(const Tree& tree, std::uint32_t payload, std::span<std::uint64_t> totals) {
  for_each_vote(tree, payload, totals.size(), [=](std::uint32_t class_index, std::uint64_t vote) {
    totals[class_index] += vote;
  });
}

/// Adds the values of the regression leaf with `payload` to `totals`, which has one entry per
/// output.
inline void add_leaf(const Tree& tree, std::uint32_t payload, std::span<double> totals) {
  for (std::size_t output_index = 0; output_index < totals.size(); ++output_index)
    totals[output_index] += tree.values[payload + output_index];
}

/// The number of low bits of a vote total that fixed-point rounding in the leaves can affect.
inline int count_noise_bits(std::size_t tree_count) {
  return static_cast<int>(std::bit_width(tree_count)) + 3;
}

/// Rounds off the noise bits, so that three votes of 1/3 tie with one vote of 1.
inline std::int64_t round_vote_total(std::uint64_t total, std::size_t tree_count) {
  return static_cast<std::int64_t>(((total >> (count_noise_bits(tree_count) - 1)) + 1) / 2);
}

/// Normalizes the vote `totals` of `tree_count` trees. The probabilities are NaN if `tree_count` is
/// 0.
inline void convert_votes_to_probabilities(const Schema& schema, const std::uint64_t* totals,
                                           std::size_t tree_count, double* probabilities) {
  for (const Output& output : schema.outputs) {
    const std::span output_probabilities(probabilities, output.classes.size());
    std::int64_t sum = 0;
    for (double& probability : output_probabilities) {
      const std::int64_t rounded_total = round_vote_total(*totals++, tree_count);
      probability = static_cast<double>(rounded_total);
      sum += rounded_total;
    }
    for (double& probability : output_probabilities) probability /= static_cast<double>(sum);
    probabilities += output_probabilities.size();
  }
}

inline void convert_sums_to_means(const double* sums, std::size_t output_count,
                                  std::size_t tree_count, double* means) {
  for (std::size_t output_index = 0; output_index < output_count; ++output_index) {
    means[output_index] = sums[output_index] / static_cast<double>(tree_count);
  }
}

/// Calls visit(output_index, most probable class id, output_probabilities) for each output.
template <class Visitor>
void for_each_argmax(const Schema& schema, const double* probabilities, Visitor visit) {
  for (std::size_t output_index = 0; output_index < schema.outputs.size(); ++output_index) {
    const std::span output_probabilities(probabilities,
                                         schema.outputs[output_index].classes.size());
    visit(output_index,
          static_cast<std::uint32_t>(std::ranges::max_element(output_probabilities) -
                                     output_probabilities.begin()),
          output_probabilities);
    probabilities += output_probabilities.size();
  }
}

}  // namespace weald
