#include "train/tree/pack.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/median_statistics.hpp"
#include "model/tree_packer.hpp"

namespace weald {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Translates splits on codes to splits on feature values.
class SplitDecoder {
 public:
  SplitDecoder(const TrainingContext& context, const MutableTree& mutable_tree)
      : context_(context), mutable_tree_(mutable_tree) {
    if (context.out_of_core_plan && context.data.mapped_region.is_mapped()) precompute_thresholds();
  }

  PlainSplit decode_split(std::uint32_t split_index, std::uint32_t left) const {
    const MutableSplit& split = mutable_tree_.splits[split_index];
    const double threshold = context_.data.schema.features[split.feature].categorical ? 0
                             : thresholds_.empty() ? compute_threshold(split)
                                                   : thresholds_[split_index];
    return {
        .feature = split.feature,
        .left = left,
        .threshold = threshold,
        .categories =
            std::span(mutable_tree_.categories).subspan(split.first_category, split.category_count),
        .missing_right = split.missing_right};
  }

  /// Prefetches the two feature values adjacent to the threshold of `split`, since the distinct
  /// values of a large column are unlikely to be in cache.
  [[gnu::always_inline]] void prefetch_values(const MutableSplit& split) const {
    const EncodedColumn& column = context_.data.columns[split.feature];
    if (split.min_right_code == kCodeSentinel || !thresholds_.empty()) return;
    for (const Code code : {split.max_left_code, split.min_right_code}) {
      column.has_double_values() ? __builtin_prefetch(&column.double_values[code])
                                 : __builtin_prefetch(&column.float_values[code]);
    }
  }

 private:
  /// Fills `thresholds_` in feature order, so that only one table of distinct values is resident at
  /// a time.
  void precompute_thresholds() {
    std::vector<std::uint32_t> order(mutable_tree_.splits.size());
    std::iota(order.begin(), order.end(), 0);
    const auto get_feature = [&](std::uint32_t split) {
      return mutable_tree_.splits[split].feature;
    };
    std::ranges::sort(order, {}, get_feature);
    thresholds_.resize(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (!context_.data.schema.features[get_feature(order[i])].categorical)
        thresholds_[order[i]] = compute_threshold(mutable_tree_.splits[order[i]]);
      if (i + 1 == order.size() || get_feature(order[i + 1]) != get_feature(order[i]))
        context_.data.mapped_region.release();
    }
  }

  double compute_threshold(const MutableSplit& split) const {
    const EncodedColumn& column = context_.data.columns[split.feature];
    // One child contains only the missing values.
    if (split.min_right_code == kCodeSentinel) return kInfinity;
    if (column.has_missing && split.max_left_code == kMissingCode) return -kInfinity;
    const double low = column.get_value(split.max_left_code);
    const double high = column.get_value(split.min_right_code);
    const bool is_random = context_.options.splitter == Splitter::random;
    return choose_threshold(low, high, is_random ? split.random_threshold : low / 2 + high / 2);
  }

  const TrainingContext& context_;
  const MutableTree& mutable_tree_;
  std::vector<double> thresholds_;  ///< By split; empty unless precomputed.
};

/// Copies the predictions of leaves in the order of packing.
class LeafCopier {
 public:
  LeafCopier(const TrainingContext& context, const MutableTree& source, std::size_t leaf_count)
      : context_(context), source_(source) {
    if (context.is_regression) values.reserve(leaf_count * context.output_count);
  }

  /// Appends the prediction at `payload` to `values` or `votes`, and returns its new payload. A
  /// payload that is a class label is returned unchanged.
  std::uint32_t copy_prediction(std::uint32_t payload) {
    if (context_.is_regression) {
      for (std::uint32_t output = 0; output < context_.output_count; ++output)
        values.push_back(source_.values[payload + output]);
      return static_cast<std::uint32_t>(values.size() - context_.output_count);
    }
    if (payload < context_.total_class_count) return payload;
    const auto new_payload = static_cast<std::uint32_t>(context_.total_class_count + votes.size());
    for (const Vote* vote = &source_.votes[payload - context_.total_class_count];
         !votes.emplace_back(*vote).is_last();)
      ++vote;
    return new_payload;
  }

  /// Appends what median_statistics.hpp describes, after all leaves have been copied.
  /// get_source(node_index) returns a node, and `left_children` is indexed by its `split_index`.
  void copy_median_statistics(std::size_t node_count, auto get_source,
                              std::span<const std::uint32_t> left_children) {
    const MedianLayout layout{node_count, context_.output_count};
    values.resize(layout.get_value_count());
    for (std::size_t node_index = 0; node_index < node_count; ++node_index) {
      const MutableNode& node = get_source(node_index);
      const double* const medians = &source_.values[node.payload];
      values[layout.get_impurity_offset(node_index)] = medians[layout.output_count];
      if (node.split_index == MutableNode::kLeaf) continue;
      std::copy_n(medians, layout.output_count,
                  &values[layout.get_split_offset(left_children[node.split_index])]);
    }
  }

  std::vector<double> values;
  std::vector<Vote> votes;

 private:
  const TrainingContext& context_;
  const MutableTree& source_;
};

}  // namespace

double choose_threshold(double low, double high, double preferred) {
  const auto is_separating = [&](double threshold) { return low <= threshold && threshold < high; };
  const double nearest = static_cast<float>(preferred);
  if (is_exact_float(low) && is_exact_float(high)) return is_separating(nearest) ? nearest : low;
  // Rounding up sends a value at the midpoint, such as 1.3 between 1.2 and 1.4, to the same child
  // as a double and as a float.
  const double rounded_up =
      nearest < preferred
          ? std::nextafter(static_cast<float>(nearest), std::numeric_limits<float>::infinity())
          : nearest;
  for (const double rounded : {rounded_up, nearest}) {
    if (is_separating(rounded) && std::abs(rounded - preferred) <= high / 4 - low / 4)
      return rounded;
  }
  return is_separating(preferred) ? preferred : low;
}

Tree pack_tree(const TrainingContext& context, const MutableTree& mutable_tree,
               std::span<const std::uint32_t> split_order, std::uint32_t tree_index) {
  const SplitDecoder decoder(context, mutable_tree);
  // The children of the split with rank k become nodes 2k + 1 and 2k + 2.
  const std::size_t node_count = 2 * split_order.size() + 1;
  const auto get_source = [&](std::size_t node) -> const MutableNode& {
    return mutable_tree
        .nodes[node == 0 ? 0 : 2 * std::size_t{split_order[(node - 1) / 2]} + 2 - node % 2];
  };
  // Listing the splits and the leaves separately avoids an unpredictable branch for each node.
  struct ListedNode {
    std::uint32_t node;
    std::uint32_t source;  ///< In `mutable_tree`, the split index or the leaf's node index.
  };
  const Buffer<ListedNode> split_nodes(split_order.size() + 1);
  const Buffer<ListedNode> leaf_nodes(split_order.size() + 2);
  for (std::uint32_t node = 0, leaf_count = 0; node < node_count; ++node) {
    const MutableNode& source = get_source(node);
    split_nodes[node - leaf_count] = {node, source.split_index};
    leaf_nodes[leaf_count] = {node,
                              static_cast<std::uint32_t>(&source - mutable_tree.nodes.data())};
    leaf_count += static_cast<std::uint32_t>(source.split_index == MutableNode::kLeaf);
  }
  const Buffer<std::uint32_t> left_children(mutable_tree.splits.size());
  for (std::uint32_t rank = 0; rank < split_order.size(); ++rank)
    left_children[split_order[rank]] = 2 * rank + 1;

  const bool should_prefetch = context.data.row_code_width > 1;
  TreePacker packer(context.data.schema, node_count);
  for (std::size_t i = 0; i < split_order.size(); ++i) {
    const ListedNode prefetched_node =
        split_nodes[std::min<std::size_t>(i + kPrefetchDistance, split_order.size() - 1)];
    if (should_prefetch) decoder.prefetch_values(mutable_tree.splits[prefetched_node.source]);
    const auto [node, split] = split_nodes[i];
    packer.add_split(node, decoder.decode_split(split, left_children[split]));
  }
  LeafCopier leaves(context, mutable_tree, split_order.size() + 1);
  for (const auto [node, source] : leaf_nodes.span().first(split_order.size() + 1)) {
    const MutableNode& leaf = mutable_tree.nodes[source];
    packer.add_leaf(node, leaves.copy_prediction(leaf.payload), {leaf.row_count, leaf.weight});
  }
  if (context.criterion.has_median_leaves)
    leaves.copy_median_statistics(node_count, get_source, left_children.span());
  leaves.votes.shrink_to_fit();
  return std::move(packer).take_tree(tree_index, std::move(leaves.values), std::move(leaves.votes));
}

}  // namespace weald
