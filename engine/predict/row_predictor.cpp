#include "predict/row_predictor.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "predict/aggregation.hpp"
#include "predict/node_evaluator.hpp"
#include "util/message_format.hpp"

namespace weald {
namespace {

// The maximum number of trees traversed together, so that their cache misses overlap.
constexpr std::size_t kMaxInterleavedTrees = 128;
// With fewer interleaved trees, a traversal is bound by memory latency.
constexpr std::size_t kMinInterleavedTrees = 24;
// The keys of a row are on the stack, because predicting a row must not allocate.
constexpr std::size_t kMaxRowSlots = 1024;

using LeafArray = std::array<const Node*, kMaxInterleavedTrees>;

/// Finds the leaves of one row, by the fastest evaluator that supports the model and the row.
template <Real T>
class RowTraversal {
 public:
  RowTraversal(const Model& model, const T* values, std::ptrdiff_t column_stride, std::size_t row)
      : model_(model),
        layout_(model.shared_schema.get_layout()),
        link_format_(model.get_link_format()),
        values_(values),
        column_stride_(column_stride),
        row_(row) {
    if (model.schema.features.size() < kMaxRowSlots && !reads_few_values(model)) encode_row();
  }

  /// Calls on_leaf(tree_index, leaf) for each of trees[first_tree, end_tree) in order.
  void visit_leaves(std::span<const Tree> trees, std::size_t first_tree, std::size_t end_tree,
                    auto on_leaf) const {
    LeafArray leaves;
    for (; first_tree < end_tree; first_tree += kMaxInterleavedTrees) {
      const std::size_t tree_count = std::min(kMaxInterleavedTrees, end_tree - first_tree);
      find_leaves(trees.subspan(first_tree, tree_count), leaves);
      for (std::size_t i = 0; i < tree_count; ++i) on_leaf(first_tree + i, leaves[i]);
    }
  }

 private:
  T get_value(std::size_t column) const {
    return values_[static_cast<std::ptrdiff_t>(column) * column_stride_];
  }

  T get_checked_value(std::size_t column) const {
    const T value = get_value(column);
    if (std::isinf(value)) [[unlikely]] {
      const Feature& feature = model_.schema.features[column];
      if (!is_masked_value(feature, model_.schema.missing_values, value))
        throw_infinite_value(row_, column, feature);
    }
    return value;
  }

  void encode_row() {
    const Schema& schema = model_.schema;
    const std::size_t column_count = schema.features.size();
    std::array<T, kMaxRowSlots> contiguous_values;
    contiguous_values[0] = 0;  // GCC warns about an array that has no element written.
    for (std::size_t column = 0; column_stride_ != 1 && column < column_count; ++column)
      contiguous_values[column] = get_value(column);
    const T* const values = column_stride_ == 1 ? values_ : contiguous_values.data();
    const std::uint32_t missing_right_flag = link_format_.get_flag_mask();
    keys_[0] = keys_[missing_right_flag] = 0;
    slot_mask_ = missing_right_flag - 1;
    if (layout_.is_numeric &&
        encode_keys(values, column_count, schema.rounds_to_float32, &keys_[1]))
      return;
    slot_mask_ += missing_right_flag;
    const auto set_keys = [&](std::size_t column, KeyPair keys) {
      keys_[column + 1] = keys.missing_left;
      keys_[missing_right_flag + column + 1] = keys.missing_right;
    };
    const bool has_no_infinity = encode_key_pairs(values, column_count, schema.rounds_to_float32,
                                                  &keys_[1], &keys_[missing_right_flag + 1]);
    if (!has_no_infinity || layout_.has_masked_values) {
      for (std::size_t column = 0; column < column_count; ++column) {
        if (is_masked_value(schema.features[column], schema.missing_values,
                            get_checked_value(column)))
          set_keys(column, make_key_pair(0, true));
      }
    }
    for (const std::uint32_t column : layout_.bitmask_features)
      set_keys(column, encode_category_keys(schema.features[column], values[column]));
  }

  void find_leaves(std::span<const Tree> trees, LeafArray& leaves) const {
    if (slot_mask_ != 0) {
      return layout_.numeric_masks.empty() ? traverse_keys<false>(trees, leaves)
                                           : traverse_keys<true>(trees, leaves);
    }
    if (layout_.is_numeric && traverse_finite_values(trees, leaves)) return;
    const NodeEvaluator<false> evaluator(model_);
    traverse_trees(trees, leaves, [&](const Tree& tree, const Node* node) {
      return evaluator.get_next_node(
          tree, node, [&](std::uint32_t column) { return get_checked_value(column); });
    });
  }

  template <bool HasCategoryMasks>
  void traverse_keys(std::span<const Tree> trees, LeafArray& leaves) const {
    const KeyEvaluator<HasCategoryMasks> evaluator{layout_.numeric_masks.data(), slot_mask_,
                                                   link_format_.get_offset_shift()};
    traverse_trees(trees, leaves, [evaluator, keys = keys_.data()](const Tree&, const Node* node) {
      return evaluator.get_next_node(node, [keys](std::size_t slot) { return keys[slot]; });
    });
  }

  /// Encodes only the values that the trees read. Returns false, with `leaves` unspecified, if
  /// their sum is not finite.
  bool traverse_finite_values(std::span<const Tree> trees, LeafArray& leaves) const {
    const KeyEvaluator<false> evaluator{nullptr, link_format_.get_flag_mask() - 1,
                                        link_format_.get_offset_shift()};
    T sum = 0;
    const auto get_key = [&, values = values_, stride = column_stride_,
                          rounds_to_float32 = model_.schema.rounds_to_float32](std::size_t slot) {
      // Slot 0 reads column 0, to avoid a branch.
      const std::ptrdiff_t feature_mask = make_nonzero_mask(slot);
      const T value = values[(static_cast<std::ptrdiff_t>(slot) + feature_mask) * stride];
      sum += value;
      return encode_key_rounded_up(round_input(value, rounds_to_float32)) &
             static_cast<std::uint32_t>(feature_mask);
    };
    traverse_trees(trees, leaves, [=](const Tree&, const Node* node) {
      return evaluator.get_next_node(node, get_key);
    });
    return std::isfinite(sum);
  }

  /// get_next_node(tree, node) must return `node` for a leaf, and may for an extended split.
  void traverse_trees(std::span<const Tree> trees, LeafArray& leaves, auto get_next_node) const {
    LeafArray nodes;
    std::array<std::uint32_t, kMaxInterleavedTrees> tree_indices;
    for (std::uint32_t i = 0; i < trees.size(); ++i) {
      nodes[i] = trees[i].nodes.data();
      tree_indices[i] = i;
    }
    const std::uint32_t extended_link = link_format_.encode_extended_split();
    // Few paths are shorter than those of a balanced tree, so the first check can wait.
    int step_count = std::max(1, static_cast<int>(std::bit_width(trees.front().nodes.size())) - 1);
    for (std::size_t active_count = trees.size(); active_count > 0; step_count = kStepsPerRound) {
#pragma GCC unroll 1
      for (int step_index = 0; step_index < step_count; ++step_index) {
#pragma GCC unroll 4
        for (std::size_t i = 0; i < active_count; ++i) {
          nodes[i] = get_next_node(trees[tree_indices[i]], nodes[i]);
          __builtin_prefetch(nodes[i]);
        }
      }
      std::size_t remaining_count = 0;
      for (std::size_t i = 0; i < active_count; ++i) {
        const std::uint32_t tree_index = tree_indices[i];
        const Node* node = nodes[i];
        if (node->link == extended_link) [[unlikely]]
          node = pass_extended_splits(trees[tree_index], node);
        leaves[tree_index] = nodes[remaining_count] = node;
        tree_indices[remaining_count] = tree_index;
        remaining_count += static_cast<std::size_t>(node->link != LinkFormat::encode_leaf());
      }
      active_count = remaining_count;
    }
  }

  /// Returns the first node on the row's path from `node` that is not an extended split.
  const Node* pass_extended_splits(const Tree& tree, const Node* node) const {
    const NodeEvaluator<false> evaluator(model_);
    while (node->link == link_format_.encode_extended_split()) {
      node = evaluator.get_next_node(
          tree, node, [&](std::uint32_t column) { return get_checked_value(column); });
    }
    return node;
  }

  const Model& model_;
  const FeatureLayout& layout_;
  LinkFormat link_format_;
  const T* values_;
  std::ptrdiff_t column_stride_;
  std::size_t row_;
  std::uint32_t slot_mask_ = 0;  ///< 0 if the row is not encoded in `keys_`.
  std::array<std::uint32_t, 2 * kMaxRowSlots> keys_;
};

}  // namespace

bool reads_few_values(const Model& model) {
  const std::size_t estimated_depth = std::bit_width(model.trees.front().nodes.size());
  return model.schema.features.size() > 2 * estimated_depth * model.trees.size();
}

bool skips_unread_values(const Model& model) {
  constexpr std::size_t kMaxScannedColumns = 4096;
  return model.schema.features.size() > kMaxScannedColumns && reads_few_values(model);
}

void find_row_leaves(const Model& model, std::span<const Tree> trees, MatrixView x, std::size_t row,
                     std::uint32_t* leaves) {
  x.visit([&](const auto* values) {
    RowTraversal(model, values, x.column_stride(), row)
        .visit_leaves(trees, 0, trees.size(), [&](std::size_t tree_index, const Node* leaf) {
          leaves[tree_index] = static_cast<std::uint32_t>(leaf - trees[tree_index].nodes.data());
        });
  });
}

void predict_row(const Model& model, MatrixView x, std::size_t row, EarlyStopping early_stopping,
                 std::uint64_t* votes, double* prediction) {
  const std::span<const Tree> trees = model.trees;
  const std::size_t prediction_width = get_prediction_width(model.schema);
  x.visit([&](const auto* values) {
    const RowTraversal traversal(model, values, x.column_stride(), row);
    if (has_numeric_outputs(model.schema.task)) {
      std::fill_n(prediction, prediction_width, 0.0);
      traversal.visit_leaves(trees, 0, trees.size(), [=](std::size_t tree_index, const Node* leaf) {
        add_leaf(trees[tree_index], leaf->payload, std::span(prediction, prediction_width));
      });
      return convert_sums_to_means(prediction, prediction_width, trees.size(), prediction);
    }
    std::fill_n(votes, prediction_width, 0);
    std::size_t end_tree = 0;
    do {
      const std::size_t first_tree = end_tree;
      end_tree = get_tree_group_end(model, early_stopping, first_tree, kMinInterleavedTrees);
      traversal.visit_leaves(
          trees, first_tree, end_tree, [=](std::size_t tree_index, const Node* leaf) {
            add_leaf(trees[tree_index], leaf->payload, std::span(votes, prediction_width));
          });
    } while (end_tree < trees.size() && !is_class_decided(model, votes, end_tree));
    convert_votes_to_probabilities(model.schema, votes, trees.size(), prediction);
  });
}

}  // namespace weald
