#pragma once

// Unoptimized reference predictor that uses only the public TreeNode API.

#include <algorithm>
#include <cmath>
#include <vector>

#include "weald/weald.hpp"

namespace weald::test {

inline bool should_go_left(const Schema& schema, const TreeNode& node, double value) {
  if (schema.features[node.feature].categorical) {
    const bool is_listed = std::ranges::count(node.categories, value) > 0;
    return is_listed != node.missing_left;
  }
  return std::isnan(value) ? node.missing_left : value <= node.threshold;
}

inline std::uint32_t find_reference_leaf(const Schema& schema, const std::vector<TreeNode>& nodes,
                                         MatrixView x, std::size_t row) {
  std::uint32_t node_index = 0;
  while (!nodes[node_index].is_leaf()) {
    node_index = should_go_left(schema, nodes[node_index], x(row, nodes[node_index].feature))
                     ? nodes[node_index].left
                     : nodes[node_index].right;
  }
  return node_index;
}

inline std::vector<double> reference_calibrate(std::span<const double> vote_fractions,
                                               const CalibrationParameters& parameters) {
  std::vector<double> probabilities;
  double sum = 0;
  for (const double fraction : vote_fractions)
    sum += probabilities.emplace_back(std::pow(fraction + parameters.offset, parameters.exponent));
  for (double& probability : probabilities) probability /= sum;
  return probabilities;
}

/// Returns one row of class probabilities or regression means per row of `x`, in row-major order.
inline std::vector<double> reference_predict(const Forest& forest, MatrixView x) {
  const std::size_t values_per_row = forest.tree(0).front().value.size();
  std::vector<double> means(x.rows() * values_per_row);
  for (std::size_t tree_index = 0; tree_index < forest.tree_count(); ++tree_index) {
    const auto nodes = forest.tree(tree_index);
    for (std::size_t row = 0; row < x.rows(); ++row) {
      const TreeNode& leaf = nodes[find_reference_leaf(forest.schema(), nodes, x, row)];
      for (std::size_t i = 0; i < values_per_row; ++i)
        means[row * values_per_row + i] += leaf.value[i] / static_cast<double>(forest.tree_count());
    }
  }
  const auto& calibrations = forest.get_postprocessing().calibrations;
  for (std::size_t offset = 0, i = 0; !calibrations.empty() && offset < means.size(); ++i) {
    const std::size_t output_index = i % calibrations.size();
    const std::span fractions(&means[offset], forest.schema().outputs[output_index].classes.size());
    std::ranges::copy(reference_calibrate(fractions, calibrations[output_index]),
                      fractions.begin());
    offset += fractions.size();
  }
  return means;
}

/// Returns the engine's predictions, in the same layout as reference_predict.
inline std::vector<double> engine_predict(const Forest& forest, MatrixView x) {
  return forest.class_count() > 0 ? forest.predict_proba(x) : forest.predict(x);
}

}  // namespace weald::test
