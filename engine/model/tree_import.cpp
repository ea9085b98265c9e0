#include "model/tree_import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/criterion.hpp"
#include "model/median_statistics.hpp"
#include "model/tree_packer.hpp"
#include "util/thread_arena.hpp"
#include "weald/error.hpp"
#include "weald/limits.hpp"

namespace weald {
namespace {

/// The greatest float32 that is <= `value`, so that a float32 compares with both alike.
float round_down_to_float32(double value) {
  constexpr double kMaxFloat = std::numeric_limits<float>::max();
  const auto nearest =
      static_cast<float>(std::isinf(value) ? value : std::clamp(value, -kMaxFloat, kMaxFloat));
  // Rounding up is unpredictable, so subtract without a branch. Keys skip -0, at 0x7fffffff.
  const std::uint32_t key = encode_key(nearest);
  return decode_key(key - static_cast<std::uint32_t>(nearest > value) * (nearest == 0 ? 2 : 1));
}

/// `node_id` is an index into NodeArrays, and `node_index` one into the packed tree.
class TreeImporter {
 public:
  TreeImporter(const Model& model, const NodeArrays& nodes, std::uint32_t tree_index)
      : schema_(model.schema),
        has_median_leaves_(has_median_leaves(model.options)),
        nodes_(nodes),
        tree_index_(tree_index),
        node_count_(nodes.left_children.size()),
        prediction_width_(get_prediction_width(schema_)) {}

  Tree pack() && {
    check_array_sizes();
    std::vector<std::uint32_t> node_indices(node_count_);
    std::vector<std::uint32_t> node_ids = order_nodes(node_indices);
    TreePacker packer(schema_, node_count_);
    if (schema_.task == Task::regression)
      values_.reserve((node_count_ / 2 + 1) * prediction_width_);
    for (std::uint32_t node_index = 0; node_index < node_count_; ++node_index) {
      const std::uint32_t node_id = node_ids[node_index];
      if (const std::int64_t left_id = nodes_.left_children[node_id]; left_id != kNoChild) {
        packer.add_split(node_index, read_split(node_id, node_indices[left_id]));
      } else {
        packer.add_leaf(node_index, append_prediction(node_id), read_leaf_size(node_id));
      }
    }
    if (has_median_leaves_) append_median_statistics(node_ids, node_indices);
    votes_.shrink_to_fit();
    if (std::ranges::is_sorted(node_ids)) node_ids = std::vector<std::uint32_t>();
    return std::move(packer).take_tree(tree_index_, std::move(values_), std::move(votes_),
                                       std::move(node_ids));
  }

 private:
  static constexpr std::int64_t kNoChild = -1;
  /// Node::payload indexes the values of the leaves.
  static constexpr std::size_t kMaxValueCount = std::numeric_limits<std::int32_t>::max();

  [[noreturn, gnu::cold]] void throw_invalid_tree(const std::string& reason) const {
    throw DataError(fmt::format("tree {}: {}", tree_index_, reason));
  }

  template <class... Args>
  [[gnu::always_inline]] void check_node(bool is_valid, std::size_t node_id,
                                         fmt::format_string<Args...> format, Args... args) const {
    if (is_valid) [[likely]]
      return;
    throw_invalid_tree(
        fmt::format("node {}: {}", node_id, fmt::format(format, std::move(args)...)));
  }

  void check_array_sizes() const {
    const std::size_t max_node_count = kMaxValueCount / schema_.outputs.size();
    if (node_count_ == 0 || node_count_ > max_node_count) {
      throw_invalid_tree(fmt::format("left_children has {} elements, expected from 1 to {}",
                                     node_count_, max_node_count));
    }
    const auto check_size = [&](const char* name, const auto& array, std::size_t expected_size) {
      if (array.size() == expected_size) return;
      throw_invalid_tree(
          fmt::format("{} has {} elements, expected {}", name, array.size(), expected_size));
    };
    check_size("right_children", nodes_.right_children, node_count_);
    check_size("features", nodes_.features, node_count_);
    check_size("thresholds", nodes_.thresholds, node_count_);
    check_size("missing_left", nodes_.missing_left, node_count_);
    check_size("row_counts", nodes_.row_counts, node_count_);
    check_size("weights", nodes_.weights, node_count_);
    check_size("values", nodes_.values, node_count_ * prediction_width_);
    if (has_median_leaves_) check_size("impurities", nodes_.impurities, node_count_);
    if (!nodes_.category_offsets.empty())
      check_size("category_offsets", nodes_.category_offsets, node_count_ + 1);
  }

  /// Returns the node ids in packed order, and fills the inverse `node_indices`, which starts as
  /// zeros. As in a trained tree, the children of the k-th split become nodes 2k + 1 and 2k + 2.
  std::vector<std::uint32_t> order_nodes(std::span<std::uint32_t> node_indices) const {
    std::vector<std::uint32_t> node_ids{0};
    node_ids.reserve(node_count_);
    for (std::size_t node_id = 0; node_id < node_count_; ++node_id) {
      check_node(node_id == 0 || node_indices[node_id] != 0, node_id,
                 "it has no parent, expected one with a lower index");
      const std::int64_t left_id = nodes_.left_children[node_id];
      const std::int64_t right_id = nodes_.right_children[node_id];
      if (left_id == kNoChild && right_id == kNoChild) continue;
      for (const std::int64_t child_id : {left_id, right_id}) {
        check_node(std::cmp_greater(child_id, node_id) && std::cmp_less(child_id, node_count_) &&
                       node_indices[child_id] == 0,
                   node_id, "child is {}, expected an index in [{}, {}) with no other parent",
                   child_id, node_id + 1, node_count_);
        node_indices[child_id] = static_cast<std::uint32_t>(node_ids.size());
        node_ids.push_back(static_cast<std::uint32_t>(child_id));
      }
    }
    return node_ids;
  }

  /// The result is valid until the next call.
  PlainSplit read_split(std::size_t node_id, std::uint32_t left_index) {
    const std::int64_t feature_index = nodes_.features[node_id];
    check_node(feature_index >= 0 && feature_index < std::ssize(schema_.features), node_id,
               "feature is {}, expected an index in [0, {})", feature_index,
               schema_.features.size());
    const Feature& feature = schema_.features[feature_index];
    check_node(feature.encoding != Encoding::ignored, node_id,
               "feature is {}, expected one that is not ignored", feature_index);
    PlainSplit split{.feature = static_cast<std::uint32_t>(feature_index),
                     .left = left_index,
                     .threshold = 0,
                     .categories = {},
                     .missing_right = nodes_.missing_left[node_id] == 0};
    if (feature.categorical) {
      split.categories = read_categories(node_id, feature, split.missing_right);
      return split;
    }
    const double threshold = nodes_.thresholds[node_id];
    check_node(!std::isnan(threshold), node_id, "threshold is nan, expected a number");
    split.threshold = schema_.rounds_to_float32 ? round_down_to_float32(threshold) : threshold;
    return split;
  }

  /// Returns PlainSplit::categories: those that go left if `missing_right`, and else the others.
  std::span<const std::uint16_t> read_categories(std::size_t node_id, const Feature& feature,
                                                 bool missing_right) {
    check_node(!nodes_.category_offsets.empty(), node_id,
               "the feature is categorical, but category_offsets is empty");
    const std::int64_t begin = nodes_.category_offsets[node_id];
    const std::int64_t end = nodes_.category_offsets[node_id + 1];
    check_node(begin >= 0 && begin <= end && end <= std::ssize(nodes_.left_categories), node_id,
               "category_offsets are {} and {}, expected ascending offsets in [0, {}]", begin, end,
               nodes_.left_categories.size());
    categories_.clear();
    std::int64_t min_category = 0;
    const auto skip_right_categories = [&](std::int64_t end_category) {
      for (; !missing_right && min_category < end_category; ++min_category)
        categories_.push_back(static_cast<std::uint16_t>(min_category));
    };
    for (const std::int64_t category : nodes_.left_categories.subspan(begin, end - begin)) {
      check_node(category >= min_category && category < std::ssize(feature.categories), node_id,
                 "category is {}, expected ascending categories in [{}, {})", category,
                 min_category, feature.categories.size());
      skip_right_categories(category);
      if (missing_right) categories_.push_back(static_cast<std::uint16_t>(category));
      min_category = category + 1;
    }
    skip_right_categories(std::ssize(feature.categories));
    return categories_;
  }

  LeafSize read_leaf_size(std::size_t node_id) const {
    const std::int64_t row_count = nodes_.row_counts[node_id];
    const double weight = nodes_.weights[node_id];
    check_node(row_count > 0 && std::cmp_less_equal(row_count, limits::rows), node_id,
               "the row count is {}, expected a value in [1, {}]", row_count, limits::rows);
    check_node(weight > 0 && weight < kLeafWeightUpperBound, node_id,
               "the weight is {}, expected a number in (0, {})", weight, kLeafWeightUpperBound);
    return {static_cast<std::uint64_t>(row_count), weight};
  }

  /// Appends the leaf's prediction to `values_` or `votes_`, and returns its Node::payload.
  std::uint32_t append_prediction(std::size_t node_id) {
    const auto values = nodes_.values.subspan(node_id * prediction_width_, prediction_width_);
    if (schema_.task == Task::classification) return append_votes(node_id, values);
    for (const double value : values) values_.push_back(validate_value(node_id, "value", value));
    return static_cast<std::uint32_t>(values_.size() - values.size());
  }

  double validate_value(std::size_t node_id, const char* name, double value) const {
    check_node(std::abs(value) <= limits::target_magnitude, node_id,
               "the {} is {}, expected a number in [{}, {}]", name, value,
               -limits::target_magnitude, limits::target_magnitude);
    return value;
  }

  /// Appends what median_statistics.hpp describes to the values of the leaves.
  void append_median_statistics(std::span<const std::uint32_t> node_ids,
                                std::span<const std::uint32_t> node_indices) {
    const MedianLayout layout{node_count_, prediction_width_};
    values_.resize(layout.get_value_count());
    for (std::size_t node_index = 0; const std::size_t node_id : node_ids) {
      values_[layout.get_impurity_offset(node_index++)] =
          validate_value(node_id, "impurity", nodes_.impurities[node_id]);
      const std::int64_t left_id = nodes_.left_children[node_id];
      for (std::size_t output = 0; left_id != kNoChild && output < prediction_width_; ++output) {
        values_[layout.get_split_offset(node_indices[left_id]) + output] =
            validate_value(node_id, "value", nodes_.values[node_id * prediction_width_ + output]);
      }
    }
  }

  std::uint32_t append_votes(std::size_t node_id, std::span<const double> probabilities) {
    // Allows for probabilities that were rounded to float32. They are normalized, since a model
    // file has a lower tolerance.
    constexpr double kSumTolerance = 1e-6;
    const std::size_t first_vote = votes_.size();
    for (std::uint32_t class_index = 0; const Output& output : schema_.outputs) {
      const auto output_probabilities = probabilities.subspan(class_index, output.classes.size());
      const double sum =
          std::accumulate(output_probabilities.begin(), output_probabilities.end(), 0.0);
      check_node(std::abs(sum - 1) < kSumTolerance, node_id,
                 "the probabilities of an output sum to {}, expected 1", sum);
      for (const double probability : output_probabilities) {
        check_node(probability >= 0, node_id, "a probability is {}, expected 0 or more",
                   probability);
        if (probability > 0)
          votes_.emplace_back(class_index, std::llround(probability / sum * Vote::kFixedPointOne),
                              false);
        ++class_index;
      }
    }
    const Vote last_vote = votes_.back();
    votes_.pop_back();
    if (votes_.size() == first_vote) return last_vote.get_class_index();
    votes_.emplace_back(last_vote.get_class_index(), last_vote.get_probability(), true);
    check_node(votes_.size() <= kMaxValueCount, node_id,
               "the tree has {} nonzero probabilities, expected at most {}", votes_.size(),
               kMaxValueCount);
    return static_cast<std::uint32_t>(probabilities.size() + first_vote);
  }

  const Schema& schema_;
  bool has_median_leaves_;
  const NodeArrays& nodes_;
  std::uint32_t tree_index_;
  std::size_t node_count_;
  std::size_t prediction_width_;
  std::vector<std::uint16_t> categories_;  ///< Of the current split.
  std::vector<double> values_;
  std::vector<Vote> votes_;
};

}  // namespace

Tree import_tree(const Model& model, const NodeArrays& nodes, std::uint32_t tree_index) {
  return TreeImporter(model, nodes, tree_index).pack();
}

void convert_to_node_ids(const Model& model, std::span<std::uint32_t> leaves, int thread_count) {
  if (!model.is_imported()) return;
  // A task converts a cache line of trees for many rows, so that their ids stay in cache.
  constexpr std::size_t kTreesPerPass = 16;
  constexpr std::size_t kRowsPerTask = 1 << 14;
  const std::size_t tree_count = model.trees.size();
  const std::size_t row_count = leaves.size() / tree_count;
  const auto convert_rows = [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t first_tree = 0; first_tree < tree_count; first_tree += kTreesPerPass) {
      for (std::size_t row = begin; row < end; ++row) {
        std::uint32_t* const row_leaves = &leaves[row * tree_count];
        for (std::size_t i = first_tree; i < std::min(first_tree + kTreesPerPass, tree_count); ++i)
          row_leaves[i] = model.trees[i].get_node_id(row_leaves[i]);
      }
    }
  };
  if (row_count <= kRowsPerTask) return convert_rows(0, row_count, 0);
  ThreadArena(thread_count).parallel_for_ranges(row_count, kRowsPerTask, convert_rows);
}

}  // namespace weald
