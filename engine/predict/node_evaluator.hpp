#pragma once

// Evaluation of a single split on raw feature values.

#include <cmath>

#include "model/model.hpp"
#include "predict/keys.hpp"

namespace weald {

/// Advances a row by one node. If `NumericOnly` is true, rows must have no categorical features and
/// no missing values.
template <bool NumericOnly>
class NodeEvaluator {
 public:
  explicit NodeEvaluator(const Model& model)
      : features_(model.schema.features.data()),
        missing_values_(&model.schema.missing_values),
        link_format_(model.get_link_format()),
        rounds_to_float32_(model.schema.rounds_to_float32) {}

  /// Returns the child of `node` that the row goes to, or `node` itself if it is a leaf. Calls
  /// get_value(feature) once.
  const Node* get_next_node(const Tree& tree, const Node* node, auto get_value) const {
    const auto get_masked_value = [&](std::uint32_t column) {
      const auto value = get_value(column);
      return !NumericOnly && is_masked_value(features_[column], *missing_values_, value)
                 ? std::numeric_limits<decltype(value)>::quiet_NaN()
                 : round_input(value, rounds_to_float32_);
    };
    if (node->link == link_format_.encode_extended_split()) [[unlikely]] {
      const ExtendedSplit& split = tree.extended_splits[node->payload];
      return &tree.nodes[evaluate_extended_split(tree, split, features_[split.feature],
                                                 get_masked_value(split.feature))];
    }
    const auto split_mask = static_cast<std::uint32_t>(make_nonzero_mask(node->link));
    const std::uint32_t column = link_format_.get_feature(*node) & split_mask;
    const auto feature_value = get_masked_value(column);
    std::uint32_t goes_right = encode_key_rounded_up(feature_value) > node->payload;
    if (const Feature& feature = features_[column]; !NumericOnly && feature.categorical) {
      const int category = get_category_index(feature, feature_value);
      goes_right = category < 0 ? link_format_.is_missing_right(*node)
                                : node->payload >> (category & 31) & 1;
    } else if (!NumericOnly && std::isnan(feature_value)) {
      goes_right = link_format_.is_missing_right(*node);
    }
    return node + link_format_.get_offset(*node) + (goes_right & split_mask);
  }

 private:
  const Feature* features_;
  const MissingValues* missing_values_;
  LinkFormat link_format_;
  bool rounds_to_float32_;
};

/// Evaluates a split for one value, with the numeric-only evaluator where that applies.
class ValueEvaluator {
 public:
  explicit ValueEvaluator(const Model& model)
      : numeric_evaluator_(model),
        evaluator_(model),
        is_numeric_(model.shared_schema.get_layout().is_numeric) {}

  /// Returns the index of the child of split `node` for a row whose feature has `value`.
  std::uint32_t find_child(const Tree& tree, std::uint32_t node, double value) const {
    const auto get_value = [value](std::uint32_t) { return value; };
    const Node* const child =
        is_numeric_ && !std::isnan(value)
            ? numeric_evaluator_.get_next_node(tree, &tree.nodes[node], get_value)
            : evaluator_.get_next_node(tree, &tree.nodes[node], get_value);
    return static_cast<std::uint32_t>(child - tree.nodes.data());
  }

 private:
  NodeEvaluator<true> numeric_evaluator_;
  NodeEvaluator<false> evaluator_;
  bool is_numeric_;
};

}  // namespace weald
