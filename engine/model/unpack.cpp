#include "model/unpack.hpp"

#include <algorithm>
#include <cmath>

#include "model/criterion.hpp"
#include "model/leaf_sizes.hpp"
#include "model/median_statistics.hpp"
#include "model/node_impurity.hpp"
#include "util/file_checks.hpp"

namespace weald {
namespace {

/// Returns `*size`, or throws FileError if it is absent or invalid. Loading skips this check, since
/// prediction never reads the leaf sizes.
LeafSize validate_leaf_size(const std::optional<LeafSize>& size) {
  if (!size) throw_corrupt_file("the leaf sizes are truncated or malformed, expected one per leaf");
  check_file_invariant(
      size->row_count > 0 && size->weight > 0 && size->weight < kLeafWeightUpperBound,
      "a leaf's row count is {} and its weight is {}, expected at least 1 and a weight in (0, {})",
      size->row_count, size->weight, kLeafWeightUpperBound);
  return *size;
}

TreeNode unpack_extended_split(const Tree& tree, const ExtendedSplit& split) {
  const auto categories = tree.categories.subspan(split.first_category, split.category_count);
  return {.left = split.left,
          .right = split.left + 1,
          .feature = split.feature,
          .threshold = split.threshold,
          .missing_left = split.missing_right == 0,
          .categories = {categories.begin(), categories.end()}};
}

TreeNode unpack_inline_split(const Schema& schema, Node node, std::uint32_t node_index) {
  const LinkFormat link_format(schema.features.size());
  TreeNode split{.left = node_index + link_format.get_offset(node),
                 .right = node_index + link_format.get_offset(node) + 1,
                 .feature = link_format.get_feature(node),
                 .missing_left = !link_format.is_missing_right(node)};
  const Feature& feature = schema.features[split.feature];
  if (!feature.categorical) split.threshold = decode_key(node.payload);
  for (std::size_t category = 0; feature.categorical && category < feature.categories.size();
       ++category) {
    const bool goes_right = (node.payload >> category & 1) != 0;
    if (goes_right == split.missing_left)
      split.categories.push_back(static_cast<std::uint16_t>(category));
  }
  return split;
}

/// Node indices in post-order, with the child that has more rows first. The number of visited nodes
/// whose parent is not yet visited then stays logarithmic in the row count.
std::vector<std::uint32_t> list_post_order(std::span<const TreeNode> nodes) {
  std::vector<std::uint32_t> order;
  order.reserve(nodes.size());
  for (std::vector<std::uint32_t> stack{0}; !stack.empty();) {
    const TreeNode& node = nodes[order.emplace_back(stack.back())];
    stack.pop_back();
    if (node.is_leaf()) continue;
    const bool is_left_larger = nodes[node.left].rows > nodes[node.right].rows;
    stack.push_back(is_left_larger ? node.left : node.right);
    stack.push_back(is_left_larger ? node.right : node.left);
  }
  std::ranges::reverse(order);
  return order;
}

/// Sets `value` of the node at `node_index`. For a split, `value` must already be set in both
/// children.
void fill_node_value(const Model& model, const Tree& tree, std::span<TreeNode> nodes,
                     std::uint32_t node_index) {
  TreeNode& node = nodes[node_index];
  if (node.is_leaf()) {
    node.value = unpack_leaf_value(model.schema, tree, node_index);
    return;
  }
  if (has_median_leaves(model.options)) {
    const MedianLayout layout{nodes.size(), model.schema.outputs.size()};
    const auto medians =
        tree.values.subspan(layout.get_split_offset(node.left), layout.output_count);
    node.value.assign(medians.begin(), medians.end());
    return;
  }
  const TreeNode& left = nodes[node.left];
  const TreeNode& right = nodes[node.right];
  node.value = left.value;
  for (std::size_t i = 0; i < node.value.size(); ++i)
    node.value[i] += (right.value[i] - left.value[i]) * (right.weight / node.weight);
}

std::vector<TreeNode> order_by_node_id(const Tree& tree, std::vector<TreeNode> nodes) {
  std::vector<TreeNode> ordered_nodes(nodes.size());
  for (std::uint32_t index = 0; index < nodes.size(); ++index) {
    TreeNode& node = ordered_nodes[tree.get_node_id(index)] = std::move(nodes[index]);
    // The root has id 0, so a leaf keeps its children of 0.
    node.left = tree.get_node_id(node.left);
    node.right = tree.get_node_id(node.right);
  }
  return ordered_nodes;
}

/// The impurity decrease times weight of each node, from the stored impurities.
std::vector<double> compute_median_gains(const Model& model, const Tree& tree,
                                         std::span<const TreeNode> nodes) {
  const MedianLayout layout{nodes.size(), model.schema.outputs.size()};
  const auto get_cost = [&](std::size_t index) {
    return nodes[index].weight * tree.values[layout.get_impurity_offset(index)];
  };
  std::vector<double> node_gains(nodes.size());
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (nodes[index].is_leaf()) continue;
    node_gains[index] =
        get_cost(index) - get_cost(nodes[index].left) - get_cost(nodes[index].right);
  }
  return node_gains;
}

/// The impurity decrease times weight of each node, from the means in the leaves.
std::vector<double> compute_mean_gains(const Model& model, const Tree& tree,
                                       std::span<TreeNode> nodes) {
  const CriterionTraits& criterion = get_criterion_traits(model.options, model.schema.task);
  std::vector<double> node_gains(nodes.size());
  for (const std::uint32_t index : list_post_order(nodes)) {
    fill_node_value(model, tree, nodes, index);
    const TreeNode& node = nodes[index];
    if (node.is_leaf()) continue;
    TreeNode& left = nodes[node.left];
    TreeNode& right = nodes[node.right];
    node_gains[index] = compute_impurity_decrease(criterion, {left.weight, left.value},
                                                  {right.weight, right.value});
    // Assign empty vectors to free the children's values; clear() would keep the memory.
    left.value = std::vector<double>();
    right.value = std::vector<double>();
  }
  return node_gains;
}

}  // namespace

std::vector<std::uint64_t> compute_tree_importances(const Model& model, const Tree& tree) {
  std::vector<TreeNode> nodes = unpack_tree_structure(model.schema, tree);
  const std::vector<double> node_gains = has_median_leaves(model.options)
                                             ? compute_median_gains(model, tree, nodes)
                                             : compute_mean_gains(model, tree, nodes);
  std::vector<double> feature_gains(model.schema.features.size());
  double total_gain = 0;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const double gain = std::max(0.0, node_gains[index]);
    feature_gains[nodes[index].feature] += gain;
    total_gain += gain;
  }
  std::vector<std::uint64_t> importances(feature_gains.size());
  for (std::size_t i = 0; total_gain > 0 && std::isfinite(total_gain) && i < feature_gains.size();
       ++i) {
    importances[i] = static_cast<std::uint64_t>(feature_gains[i] / total_gain * kImportanceScale);
  }
  return importances;
}

std::vector<double> compute_node_weights(const Model& model, const Tree& tree) {
  LeafSizeReader leaf_size_reader(tree.leaf_sizes);
  std::vector<double> weights(tree.nodes.size());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (tree.nodes[i].link == LinkFormat::encode_leaf())
      weights[i] = validate_leaf_size(leaf_size_reader.read_next()).weight;
  }
  for (auto i = static_cast<std::uint32_t>(weights.size()); i-- > 0;) {
    if (tree.nodes[i].link == LinkFormat::encode_leaf()) continue;
    const std::uint32_t left_index = get_split_info(tree, model.get_link_format(), i).left;
    weights[i] = weights[left_index] + weights[left_index + 1];
  }
  return weights;
}

TreeNode unpack_split(const Schema& schema, const Tree& tree, std::uint32_t node_index) {
  const Node node = tree.nodes[node_index];
  return node.link == LinkFormat(schema.features.size()).encode_extended_split()
             ? unpack_extended_split(tree, tree.extended_splits[node.payload])
             : unpack_inline_split(schema, node, node_index);
}

std::vector<double> unpack_leaf_value(const Schema& schema, const Tree& tree,
                                      std::uint32_t node_index) {
  std::vector<double> values(get_prediction_width(schema));
  for_each_leaf_value(schema, tree, node_index,
                      [&](std::uint32_t index, double value) { values[index] += value; });
  return values;
}

std::vector<TreeNode> unpack_tree_structure(const Schema& schema, const Tree& tree) {
  LeafSizeReader leaf_size_reader(tree.leaf_sizes);
  std::vector<TreeNode> nodes;
  nodes.reserve(tree.nodes.size());
  for (std::uint32_t index = 0; index < tree.nodes.size(); ++index) {
    if (tree.nodes[index].link == LinkFormat::encode_leaf()) {
      const LeafSize size = validate_leaf_size(leaf_size_reader.read_next());
      nodes.push_back({.rows = size.row_count, .weight = size.weight});
    } else {
      nodes.push_back(unpack_split(schema, tree, index));
    }
  }
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (node->is_leaf()) continue;
    node->rows = nodes[node->left].rows + nodes[node->right].rows;
    node->weight = nodes[node->left].weight + nodes[node->right].weight;
  }
  return nodes;
}

std::vector<TreeNode> unpack_tree(const Model& model, const Tree& tree) {
  std::vector<TreeNode> nodes = unpack_tree_structure(model.schema, tree);
  const std::vector<double> impurities =
      compute_node_impurities(model, tree, compute_node_weights(model, tree));
  for (auto index = static_cast<std::uint32_t>(nodes.size()); index-- > 0;) {
    fill_node_value(model, tree, nodes, index);
    nodes[index].impurity = impurities[index];
  }
  return tree.node_ids.empty() ? std::move(nodes) : order_by_node_id(tree, std::move(nodes));
}

}  // namespace weald
