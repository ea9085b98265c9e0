#include "storage/model_checks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "model/criterion.hpp"
#include "model/median_statistics.hpp"
#include "model/schema_checks.hpp"
#include "util/file_checks.hpp"
#include "weald/limits.hpp"

namespace weald {

void check_target_values(const char* field_name, std::span<const double> values) {
  const auto first_invalid = std::ranges::find_if_not(
      values, [](double value) { return std::abs(value) <= limits::target_magnitude; });
  if (first_invalid != values.end())
    check_field_in_range(field_name, *first_invalid, -limits::target_magnitude,
                         limits::target_magnitude);
}

void check_survival_times(std::span<const double> times, std::span<const std::uint8_t> events) {
  check_field_equals("the event indicator count", events.size(), times.size());
  for (const double time : times) check_field_in_range("a time", time, 0, limits::target_magnitude);
  for (const unsigned event : events) check_field_below("an event indicator", event, 2);
}

void check_stored_schema(const Schema& schema) {
  try {
    check_schema(schema);
  } catch (const DataError& error) {
    throw_corrupt_file("{}", error.what());
  }
}

void check_model_targets(const Model& model) {
  const std::size_t row_count = model.stored_targets ? model.training_row_count : 0;
  for (const Tree& tree : model.trees)
    check_field_equals("a tree's row leaf count", tree.row_leaves.size(), row_count);
  if (!model.stored_targets) return;
  const auto& [targets, weights, groups, events] = *model.stored_targets;
  check_field_equals("the class count of a model with quantiles", get_class_count(model.schema), 0);
  check_field_equals("the output count of a model with quantiles", model.schema.outputs.size(), 1);
  check_field_in_range("the training row count", row_count, 1, limits::rows);
  check_field_equals("the stored target count", targets.size(), row_count);
  check_optional_length("the stored weight count", weights.size(), row_count);
  check_optional_length("the stored group count", groups.size(), row_count);
  check_target_values("a stored target", targets);
  for (const double weight : weights)
    check_field_in_range("a stored weight", weight, 0, limits::weight);
}

TreeValidator::TreeValidator(const Model& model)
    : schema_(model.schema),
      has_median_leaves_(has_median_leaves(model.options)),
      link_format_(schema_.features.size()),
      output_by_class_(map_classes_to_outputs(schema_)),
      payload_ranges_(link_format_.get_flag_mask()) {
  check_file_invariant(!has_median_leaves_ || schema_.task == Task::regression,
                       "the criterion is absolute_error, expected it only in regression");
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr PayloadRange kThresholdPayloads{encode_key(-kInfinity),
                                            encode_key(kInfinity) - encode_key(-kInfinity) + 1};
  constexpr PayloadRange kMaskPayloads{kMaskSentinelBit, kMaskSentinelBit};
  for (std::size_t slot = 1; const Feature& feature : schema_.features) {
    payload_ranges_[slot++] = !feature.categorical          ? kThresholdPayloads
                              : has_bitmask_splits(feature) ? kMaskPayloads
                                                            : PayloadRange();
  }
}

/// Validates `tree.votes`. Returns one flag per payload value, which is 1 if a leaf may have that
/// payload. The last flag is always 0, and represents all out-of-range payloads.
std::vector<std::uint8_t> TreeValidator::check_votes(const Tree& tree) const {
  const std::size_t total_class_count = output_by_class_.size();
  std::vector<std::uint8_t> valid_leaf_payloads(total_class_count + tree.votes.size() + 1);
  if (schema_.outputs.size() == 1) std::fill_n(valid_leaf_payloads.begin(), total_class_count, 1);
  std::vector<double> probability_sums(schema_.outputs.size());
  std::size_t leaf_begin = 0;
  for (std::size_t i = 0; i < tree.votes.size(); ++i) {
    const Vote vote = tree.votes[i];
    check_field_below("a vote's class index", vote.get_class_index(), total_class_count);
    probability_sums[output_by_class_[vote.get_class_index()]] +=
        static_cast<double>(vote.get_probability());
    if (!vote.is_last()) continue;
    for (double& sum : probability_sums) {
      check_file_invariant(std::abs(sum - Vote::kFixedPointOne) <= limits::classes,
                           "tree {}: the votes of a leaf sum to {}, expected 1", tree.index,
                           sum / Vote::kFixedPointOne);
      sum = 0;
    }
    valid_leaf_payloads[total_class_count + std::exchange(leaf_begin, i + 1)] = 1;
  }
  check_field_equals("the number of votes after a tree's last leaf", tree.votes.size() - leaf_begin,
                     0);
  check_field_equals("the value count of a classification tree", tree.values.size(), 0);
  return valid_leaf_payloads;
}

/// Validates `tree.values` of a regression tree, and returns flags as check_votes() does.
std::vector<std::uint8_t> TreeValidator::check_values(const Tree& tree) const {
  const std::size_t output_count = schema_.outputs.size();
  check_field_equals("the vote count of a regression tree", tree.votes.size(), 0);
  std::size_t leaf_value_count = tree.values.size();
  if (has_median_leaves_) {
    const MedianLayout layout{tree.nodes.size(), output_count};
    check_field_equals("the value count of an absolute_error tree", tree.values.size(),
                       layout.get_value_count());
    leaf_value_count = layout.get_leaf_value_count();
  }
  check_file_invariant(leaf_value_count % output_count == 0,
                       "tree {}: the value count is {}, expected a multiple of {}", tree.index,
                       leaf_value_count, output_count);
  check_target_values("a leaf value", tree.values);
  std::vector<std::uint8_t> valid_leaf_payloads(leaf_value_count + 1);
  for (std::size_t i = 0; i < leaf_value_count; i += output_count) valid_leaf_payloads[i] = 1;
  return valid_leaf_payloads;
}

void TreeValidator::check_extended_split(const Tree& tree, const ExtendedSplit& split) const {
  check_field_below("an extended split's feature index", split.feature, schema_.features.size());
  check_file_invariant(!std::isnan(split.threshold),
                       "an extended split's threshold is nan, expected a number");
  check_field_in_range("an extended split's missing_right", split.missing_right, 0, 1);
  check_field_in_range("an extended split's first_category + category_count",
                       std::size_t{split.first_category} + split.category_count, 0,
                       tree.categories.size());
  const auto categories =
      std::span(tree.categories).subspan(split.first_category, split.category_count);
  if (categories.empty()) return;
  const auto first_unordered = std::ranges::adjacent_find(categories, std::greater_equal());
  if (first_unordered != categories.end())
    throw_corrupt_file(
        "an extended split's category is {}, expected more than the previous one, {}",
        first_unordered[1], first_unordered[0]);
  check_field_below("an extended split's category", categories.back(),
                    schema_.features[split.feature].categories.size());
}

void TreeValidator::check_nodes(const Tree& tree,
                                const std::vector<std::uint8_t>& valid_leaf_payloads) const {
  const std::span<const Node> nodes = tree.nodes;
  const std::size_t node_count = nodes.size();
  check_file_invariant(node_count % 2 == 1 && node_count <= ~0U,
                       "tree {}: the node count is {}, expected an odd number below 2^32",
                       tree.index, node_count);
  // After the root, nodes are stored as sibling pairs. They form a tree if the split count equals
  // the pair count and each pair has a parent with a lower index. Leaves and out-of-range children
  // write to the extra last entry of `pair_has_parent`.
  std::vector<std::uint8_t> pair_has_parent(node_count / 2 + 1);
  std::uint8_t* const has_parent = pair_has_parent.data();
  const std::uint8_t* const is_valid_leaf_payload = valid_leaf_payloads.data();
  const std::size_t invalid_payload = valid_leaf_payloads.size() - 1;
  const PayloadRange* const ranges = payload_ranges_.data();
  const LinkFormat link_format = link_format_;
  // The order of leaves and splits is unpredictable, so the loop is branchless: it counts the valid
  // nodes, and the count is checked afterwards.
  std::size_t leaf_count = 0;
  std::size_t valid_node_count = 0;
  for (std::size_t i = 0; i < node_count; ++i) {
    const Node node = nodes[i];
    const PayloadRange range = ranges[node.link & (link_format.get_flag_mask() - 1)];
    const std::size_t is_leaf = node.link == LinkFormat::encode_leaf();
    std::size_t left_child = i + link_format.get_offset(node);
    std::size_t is_valid_split = node.payload - range.min_payload < range.count;
    if (node.link == link_format.encode_extended_split()) [[unlikely]] {
      check_field_below("a node's extended split index", node.payload, tree.extended_splits.size());
      left_child = tree.extended_splits[node.payload].left;
      is_valid_split = 1;
    }
    is_valid_split &= static_cast<std::size_t>(left_child > i) & left_child;
    has_parent[std::min((left_child / 2) | (is_valid_split - 1), node_count / 2)] = 1;
    valid_node_count +=
        is_valid_split |
        (is_leaf & is_valid_leaf_payload[std::min<std::size_t>(node.payload, invalid_payload)]);
    leaf_count += is_leaf;
  }
  check_file_invariant(valid_node_count == node_count,
                       "tree {}: {} nodes have a valid link and payload, expected all {}",
                       tree.index, valid_node_count, node_count);
  check_file_invariant(leaf_count == node_count / 2 + 1,
                       "tree {}: the leaf count is {}, expected {}", tree.index, leaf_count,
                       node_count / 2 + 1);
  const auto orphan_count = 2 * std::count(has_parent, has_parent + node_count / 2, 0);
  check_file_invariant(orphan_count == 0,
                       "tree {}: {} nodes besides the root have no parent, expected 0", tree.index,
                       orphan_count);
}

/// The nodes must be valid.
void TreeValidator::check_node_ids(const Tree& tree) const {
  const std::size_t node_count = tree.nodes.size();
  check_optional_length("a tree's node id count", tree.node_ids.size(), node_count);
  std::vector<std::uint8_t> is_used(tree.node_ids.size());
  for (std::uint32_t i = 0; i < tree.node_ids.size(); ++i) {
    const std::uint32_t id = tree.node_ids[i];
    check_file_invariant(id < node_count && std::exchange(is_used[id], 1) == 0,
                         "tree {}: a node id is {}, expected a unique id below {}", tree.index, id,
                         node_count);
    if (tree.nodes[i].link == LinkFormat::encode_leaf()) continue;
    const std::uint32_t left = get_split_info(tree, link_format_, i).left;
    const std::uint32_t child_id = std::min(tree.node_ids[left], tree.node_ids[left + 1]);
    check_file_invariant(child_id > id,
                         "tree {}: a node id is {}, expected more than its parent's, {}",
                         tree.index, child_id, id);
  }
}

void TreeValidator::validate_tree(const Tree& tree) const {
  for (const ExtendedSplit& split : tree.extended_splits) check_extended_split(tree, split);
  const auto valid_leaf_payloads =
      has_numeric_outputs(schema_.task) ? check_values(tree) : check_votes(tree);
  check_nodes(tree, valid_leaf_payloads);
  check_node_ids(tree);
  const auto is_leaf = [&](std::uint32_t node) {
    return node < tree.nodes.size() && tree.nodes[node].link == LinkFormat::encode_leaf();
  };
  const auto invalid_leaf = std::ranges::find_if_not(tree.row_leaves, is_leaf);
  if (invalid_leaf != tree.row_leaves.end()) {
    throw_corrupt_file(
        "tree {}: the leaf of training row {} is {}, expected the index of a leaf node", tree.index,
        invalid_leaf - tree.row_leaves.begin(), *invalid_leaf);
  }
}

}  // namespace weald
