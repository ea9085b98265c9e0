#include "model/model.hpp"

#include <cmath>
#include <numeric>

#include "model/anomaly.hpp"
#include "model/unpack.hpp"
#include "util/message_format.hpp"

namespace weald {

void require_bags(const Model& model, std::string_view operation) {
  if (!model.is_imported()) return;
  throw OptionError("cannot " + std::string(operation) +
                    ": the model is imported, so it has no bags or training data; train it with "
                    "Weald instead");
}

void require_labeled_bags(const Model& model, std::string_view operation) {
  require_bags(model, operation);
  require_targets(model, operation);
}

const Tree& get_tree(const Model& model, std::size_t tree_index) {
  if (tree_index < model.trees.size()) return model.trees[tree_index];
  throw OptionError("tree index " + format_number(tree_index) + " is out of range [0, " +
                    format_number(model.trees.size() - 1) + "]");
}

std::vector<std::uint64_t> get_importances(const Model& model) {
  if (!model.importances.empty()) return model.importances;
  if (model.schema.task == Task::anomaly)
    return std::vector<std::uint64_t>(model.schema.features.size());
  return compute_tree_importances(model, model.trees.front());
}

std::vector<double> get_normalized_importances(const Model& model) {
  const std::vector<std::uint64_t> importances = get_importances(model);
  std::vector<double> normalized_importances(importances.begin(), importances.end());
  const double total_importance =
      std::accumulate(normalized_importances.begin(), normalized_importances.end(), 0.0);
  for (double& importance : normalized_importances)
    importance = total_importance > 0 ? importance / total_importance : 0;
  return normalized_importances;
}

std::size_t get_memory_size(const Schema& schema) {
  std::size_t byte_count = sizeof(Schema);
  const auto add_strings = [&](const std::vector<std::string>& strings) {
    for (const std::string& string : strings) byte_count += sizeof(std::string) + string.size();
  };
  for (const Feature& feature : schema.features) {
    byte_count += sizeof(Feature) + feature.name.size();
    add_strings(feature.categories);
  }
  for (const Output& output : schema.outputs) add_strings(output.classes);
  for (const auto& [key, value] : schema.metadata) byte_count += key.size() + value.size();
  return byte_count;
}

std::size_t get_memory_size(const Tree& tree) {
  return sizeof(Tree) + tree.nodes.size_bytes() + tree.extended_splits.size_bytes() +
         tree.categories.size_bytes() + tree.values.size_bytes() + tree.votes.size_bytes() +
         tree.leaf_sizes.size_bytes() + tree.row_leaves.size_bytes() + tree.node_ids.size_bytes();
}

std::size_t get_memory_size(const Model& model) {
  std::size_t byte_count =
      get_memory_size(model.schema) + std::span(model.importances).size_bytes();
  for (const Tree& tree : model.trees) byte_count += get_memory_size(tree);
  if (const auto& stored_targets = model.stored_targets) {
    byte_count += std::span(stored_targets->targets).size_bytes() +
                  std::span(stored_targets->weights).size_bytes() +
                  std::span(stored_targets->groups).size_bytes() + stored_targets->events.size();
  }
  return byte_count;
}

std::vector<std::uint32_t> map_classes_to_outputs(const Schema& schema) {
  std::vector<std::uint32_t> output_indices;
  for (std::uint32_t index = 0; const Output& output : schema.outputs) {
    output_indices.insert(output_indices.end(), output.classes.size(), index++);
  }
  return output_indices;
}

std::vector<std::uint32_t> list_readable_features(const Model& model) {
  std::size_t node_count = 0;
  for (const Tree& tree : model.trees) node_count += tree.nodes.size();
  const std::size_t feature_count = model.schema.features.size();
  std::vector<bool> is_used(feature_count, node_count > feature_count);
  const LinkFormat link_format = model.get_link_format();
  for (const Tree& tree :
       std::span(model.trees).first(node_count > feature_count ? 0 : model.trees.size())) {
    for (const ExtendedSplit& split : tree.extended_splits) is_used[split.feature] = true;
    for (const Node node : tree.nodes) {
      if (link_format.get_offset(node) > 0) is_used[link_format.get_feature(node)] = true;
    }
  }
  std::vector<std::uint32_t> features;
  for (std::uint32_t feature = 0; feature < feature_count; ++feature) {
    if (is_used[feature]) features.push_back(feature);
  }
  return features;
}

std::uint32_t evaluate_extended_split(const Tree& tree, const ExtendedSplit& split,
                                      const Feature& feature, double value) {
  const std::uint32_t missing_right = split.missing_right;
  if (!feature.categorical)
    return split.left + (std::isnan(value) ? missing_right
                                           : static_cast<std::uint32_t>(value > split.threshold));
  if (split.category_count == 0) return split.left + missing_right;
  // Branchless binary search, since the comparisons are unpredictable.
  const int category = get_category_index(feature, value);
  const std::uint16_t* search_begin = &tree.categories[split.first_category];
  for (std::size_t count = split.category_count; count > 1; count -= count / 2)
    search_begin += count / 2 & (0 - static_cast<std::size_t>(search_begin[count / 2] <= category));
  return split.left + (missing_right ^ static_cast<std::uint32_t>(*search_begin == category));
}

}  // namespace weald
