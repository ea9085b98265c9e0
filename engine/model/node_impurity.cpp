#include "model/node_impurity.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

#include "model/criterion.hpp"
#include "model/median_statistics.hpp"
#include "util/portable_math.hpp"
#include "weald/metrics.hpp"

namespace weald {
namespace {

/// (class index, probability) pairs, sorted by class index. Omitted classes have probability 0.
using SparseProbabilities = std::vector<std::pair<std::uint32_t, double>>;

SparseProbabilities read_leaf_probabilities(const Tree& tree, Node leaf, std::size_t class_count) {
  SparseProbabilities probabilities;
  for_each_vote(
      tree, leaf.payload, class_count, [&](std::uint32_t class_index, std::uint64_t vote) {
        probabilities.emplace_back(class_index, static_cast<double>(vote) / Vote::kFixedPointOne);
      });
  std::ranges::sort(probabilities);
  return probabilities;
}

/// The mean of `left` and `right`, in which `right` has the weight `right_fraction`.
SparseProbabilities mix_probabilities(const SparseProbabilities& left,
                                      const SparseProbabilities& right, double right_fraction) {
  SparseProbabilities mixture;
  mixture.reserve(left.size() + right.size());
  for (std::size_t i = 0, j = 0; i < left.size() || j < right.size();) {
    const std::uint32_t left_class = i < left.size() ? left[i].first : ~0U;
    const std::uint32_t right_class = j < right.size() ? right[j].first : ~0U;
    const std::uint32_t class_index = std::min(left_class, right_class);
    const double left_probability = class_index == left_class ? left[i++].second : 0;
    const double right_probability = class_index == right_class ? right[j++].second : 0;
    mixture.emplace_back(
        class_index, left_probability + (right_probability - left_probability) * right_fraction);
  }
  return mixture;
}

double compute_impurity(const Model& model, const SparseProbabilities& probabilities) {
  double impurity = 0;
  for (const auto& [class_index, probability] : probabilities) {
    if (probability <= 0) continue;
    impurity += model.options.criterion == Criterion::entropy
                    ? -probability * portable_log(probability) / std::numbers::ln2
                    : probability * (1 - probability);
  }
  return impurity / static_cast<double>(model.schema.outputs.size());
}

}  // namespace

std::vector<double> compute_node_impurities(const Model& model, const Tree& tree,
                                            std::span<const double> weights) {
  if (has_median_leaves(model.options)) {
    const MedianLayout layout{tree.nodes.size(), model.schema.outputs.size()};
    const auto stored_impurities = tree.values.subspan(layout.get_impurity_offset(0));
    return {stored_impurities.begin(), stored_impurities.end()};
  }
  std::vector<double> impurities(tree.nodes.size(), Metrics::none);
  if (has_numeric_outputs(model.schema.task)) return impurities;
  std::vector<SparseProbabilities> probabilities(tree.nodes.size());
  for (auto node_index = static_cast<std::uint32_t>(tree.nodes.size()); node_index-- > 0;) {
    if (const Node node = tree.nodes[node_index]; node.link == LinkFormat::encode_leaf()) {
      probabilities[node_index] =
          read_leaf_probabilities(tree, node, get_class_count(model.schema));
    } else {
      // Freeing the children's probabilities bounds the memory by the number of votes in the tree.
      const std::uint32_t left_index =
          get_split_info(tree, model.get_link_format(), node_index).left;
      probabilities[node_index] =
          mix_probabilities(std::exchange(probabilities[left_index], {}),
                            std::exchange(probabilities[left_index + 1], {}),
                            weights[left_index + 1] / weights[node_index]);
    }
    impurities[node_index] = compute_impurity(model, probabilities[node_index]);
  }
  return impurities;
}

}  // namespace weald
