#include "tuning/pruning_path.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>

#include "evaluate/evaluation_targets.hpp"
#include "evaluate/oob_traversal.hpp"
#include "model/criterion.hpp"
#include "model/node_impurity.hpp"
#include "model/unpack.hpp"

namespace weald {
namespace {

// Training computes gains in fixed point. Scale each alpha by 1 + 1e-8, so that passing it as
// `ccp_alpha` prunes that subtree.
constexpr double kAlphaToleranceFactor = 1 + 1e-8;

/// A node without its class probabilities, which would take memory for each node and class.
struct WeightedNode {
  std::uint32_t left = 0;  ///< The left child's index; 0 in a leaf.
  std::uint32_t right = 0;
  double weight = 0;

  bool is_leaf() const { return left == 0; }
};

std::vector<WeightedNode> list_weighted_nodes(const Model& model, const Tree& tree,
                                              std::span<const double> weights) {
  std::vector<WeightedNode> nodes(tree.nodes.size());
  for (std::uint32_t i = 0; i < nodes.size(); ++i) {
    nodes[i].weight = weights[i];
    if (tree.nodes[i].link == LinkFormat::encode_leaf()) continue;
    nodes[i].left = get_split_info(tree, model.get_link_format(), i).left;
    nodes[i].right = nodes[i].left + 1;
  }
  return nodes;
}

/// For each node, its weight times its impurity.
using NodeCosts = std::vector<double>;

/// The loss of predicting `mean` for `value`. Both losses are Bregman divergences, so a node's cost
/// is the cost of its children plus the loss of predicting its mean for their means.
double compute_pruning_loss(Criterion criterion, double value, double mean) {
  if (criterion != Criterion::poisson) return (value - mean) * (value - mean);
  return (value > 0 ? value * std::log(value / mean) : 0) - value + mean;
}

/// Computes each node's cost from the training rows, because the model stores no variances.
NodeCosts compute_regression_costs(std::span<const WeightedNode> nodes, Criterion criterion,
                                   std::span<const std::uint32_t> leaf_indices,
                                   const EvaluationTargets& ground_truth) {
  const std::size_t output_count = ground_truth.values.size() / ground_truth.row_count;
  NodeCosts costs(nodes.size());
  for (std::size_t output_index = 0; output_index < output_count; ++output_index) {
    const auto get_target = [&](std::size_t row) {
      return ground_truth.values[row * output_count + output_index];
    };
    // Recompute the leaf means, because monotonic constraints clip the stored leaf values.
    std::vector<double> means(nodes.size());
    for (std::size_t row = 0; row < leaf_indices.size(); ++row) {
      means[leaf_indices[row]] +=
          ground_truth.get_weight(row) / nodes[leaf_indices[row]].weight * get_target(row);
    }
    for (std::size_t row = 0; row < leaf_indices.size(); ++row) {
      if (ground_truth.get_weight(row) == 0) continue;
      costs[leaf_indices[row]] +=
          ground_truth.get_weight(row) *
          compute_pruning_loss(criterion, get_target(row), means[leaf_indices[row]]);
    }
    for (std::size_t i = nodes.size(); i-- > 0;) {
      if (nodes[i].is_leaf()) continue;
      const auto children = {nodes[i].left, nodes[i].right};
      for (const auto child : children)
        means[i] += nodes[child].weight / nodes[i].weight * means[child];
      for (const auto child : children)
        costs[i] += nodes[child].weight * compute_pruning_loss(criterion, means[child], means[i]);
    }
  }
  for (std::size_t i = nodes.size(); i-- > 0;) {
    costs[i] /= static_cast<double>(output_count);
    if (!nodes[i].is_leaf()) costs[i] += costs[nodes[i].left] + costs[nodes[i].right];
  }
  return costs;
}

/// A set of splits that are pruned at the same alpha.
struct PruningStep {
  double gain = 0;
  double split_count = 0;

  double get_alpha() const { return gain / split_count; }
  bool operator<(const PruningStep& other) const { return get_alpha() < other.get_alpha(); }
};

/// Returns the steps that prune the entire tree, as a max-heap by alpha.
std::priority_queue<PruningStep> find_pruning_steps(std::span<const WeightedNode> nodes,
                                                    const NodeCosts& costs) {
  std::vector<std::priority_queue<PruningStep>> steps(nodes.size());
  for (std::size_t i = nodes.size(); i-- > 0;) {
    if (nodes[i].is_leaf()) continue;
    auto subtree_steps = std::move(steps[nodes[i].left]);
    auto smaller_heap = std::move(steps[nodes[i].right]);
    if (subtree_steps.size() < smaller_heap.size()) subtree_steps.swap(smaller_heap);
    for (; !smaller_heap.empty(); smaller_heap.pop()) subtree_steps.push(smaller_heap.top());
    // A split cannot be pruned before its descendants, so merge into `step` each step of
    // `subtree_steps` whose alpha is at least step.get_alpha().
    PruningStep step{std::max(0.0, costs[i] - costs[nodes[i].left] - costs[nodes[i].right]), 1};
    for (; !subtree_steps.empty() && !(subtree_steps.top() < step); subtree_steps.pop()) {
      step = {step.gain + subtree_steps.top().gain,
              step.split_count + subtree_steps.top().split_count};
    }
    subtree_steps.push(step);
    steps[i] = std::move(subtree_steps);
  }
  return std::move(steps.front());
}

}  // namespace

PruningPath compute_tree_pruning_path(const Model& model, const PreparedData& data,
                                      const ThreadArena& arena) {
  const Tree& tree = model.trees.front();
  const std::vector<double> weights = compute_node_weights(model, tree);
  const std::vector<WeightedNode> nodes = list_weighted_nodes(model, tree, weights);
  NodeCosts costs;
  if (model.schema.task == Task::regression && !has_median_leaves(model.options)) {
    std::vector<std::uint32_t> leaf_indices(data.row_count);
    traverse_oob_rows(model, data, std::nullopt, nullptr, arena,
                      [&](const RowBlock& block, std::size_t, auto assignments) {
                        for (const LeafAssignment& assignment : assignments)
                          leaf_indices[block.first_row + assignment.row] = assignment.leaf;
                      });
    costs = compute_regression_costs(nodes, model.options.criterion.value(), leaf_indices,
                                     make_evaluation_targets(data));
  } else {
    costs = compute_node_impurities(model, tree, weights);
    std::ranges::transform(weights, costs, costs.begin(), std::multiplies());
  }
  std::vector<PruningStep> steps;
  for (auto queue = find_pruning_steps(nodes, costs); !queue.empty(); queue.pop())
    steps.push_back(queue.top());

  const double root_weight = nodes.front().weight;
  PruningPath path{.alphas = {0}, .impurities = {0}};
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].is_leaf()) path.impurities.front() += costs[i] / root_weight;
  }
  std::ranges::reverse(steps);
  for (const auto& step : steps) {
    path.alphas.push_back(step.get_alpha() / root_weight * kAlphaToleranceFactor);
    path.impurities.push_back(path.impurities.back() + step.gain / root_weight);
  }
  return path;
}

}  // namespace weald
