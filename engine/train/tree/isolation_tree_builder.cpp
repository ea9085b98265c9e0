#include "train/tree/isolation_tree_builder.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "model/anomaly.hpp"
#include "train/tree/pack.hpp"
#include "weald/error.hpp"

namespace weald {

IsolationTreeBuilder::IsolationTreeBuilder(const UnlabeledData& data, const Options& options,
                                           const BagSampler& bag_sampler, std::stop_token stop)
    : data_(data),
      schema_(data.get_description().schema),
      options_(options),
      bag_sampler_(bag_sampler),
      stop_(std::move(stop)),
      feature_sampler_(schema_.features),
      features_per_tree_(count_tree_features(options, schema_)) {}

Tree IsolationTreeBuilder::build_tree(std::uint32_t tree_index) {
  rows_ = bag_sampler_.list_bag_rows(tree_index);
  values_.resize(rows_.size());
  goes_right_.resize(rows_.size());
  right_rows_.resize(rows_.size());
  categories_.clear();
  if (data_.is_sparse()) mark_stored_features();
  feature_sampler_.start_tree(features_per_tree_,
                              Random::for_tree(options_.seed, tree_index, Random::kFeatures));
  nodes_.assign(1, {0, static_cast<std::uint32_t>(rows_.size()), 0,
                    Random::for_tree(options_.seed, tree_index, Random::kRoot)});
  // Visiting the splits in preorder numbers the nodes as pack_tree() does.
  for (std::vector<std::uint32_t> pending_nodes{0}; !pending_nodes.empty();) {
    if (stop_.stop_requested()) throw Cancelled();
    const std::uint32_t node_index = pending_nodes.back();
    pending_nodes.pop_back();
    const IsolationNode node = nodes_[node_index];
    std::optional<Split> split = sample_split(node);
    if (!split) continue;
    split->left = static_cast<std::uint32_t>(nodes_.size());
    nodes_[node_index].split = *split;
    const std::uint32_t left_count = partition_rows(get_rows(node));
    nodes_.push_back({node.first_sample, left_count, node.depth + 1, node.random.derive_stream(0)});
    nodes_.push_back({node.first_sample + left_count, node.sample_count - left_count,
                      node.depth + 1, node.random.derive_stream(1)});
    pending_nodes.insert(pending_nodes.end(), {split->left + 1, split->left});
  }
  return pack_nodes(tree_index);
}

void IsolationTreeBuilder::mark_stored_features() {
  is_stored_feature_.assign(schema_.features.size(), false);
  for (const std::uint32_t row : rows_) {
    for (const std::uint32_t feature : data_.get_sparse_rows().get_indices(row))
      is_stored_feature_[feature] = true;
  }
}

auto IsolationTreeBuilder::sample_split(const IsolationNode& node) -> std::optional<Split> {
  const std::span<const std::uint32_t> rows = get_rows(node);
  if (node.depth >= options_.max_depth || rows.front() == rows.back()) return {};
  const auto values = std::span<const double>(values_).first(rows.size());
  const Random split_random = node.random.derive_stream(2);
  for (FeatureSampler::Sequence features(feature_sampler_, node.random);
       !features.is_exhausted();) {
    const std::uint32_t feature = features.sample_next();
    if (data_.is_sparse() && !is_stored_feature_[feature]) continue;
    data_.gather_values(feature, rows, values_.data());
    std::optional<Split> split = schema_.features[feature].categorical
                                     ? sample_categories(values, split_random)
                                     : sample_threshold(values, split_random);
    if (!split) continue;
    split->feature = feature;
    return split;
  }
  return {};
}

auto IsolationTreeBuilder::sample_threshold(std::span<const double> values, Random random)
    -> std::optional<Split> {
  constexpr double kNoThreshold = std::numeric_limits<double>::infinity();
  double min_value = kNoThreshold;
  double max_value = -kNoThreshold;
  bool has_missing = false;
  for (const double value : values) {
    // A NaN in the second argument is ignored.
    min_value = std::min(min_value, value);
    max_value = std::max(max_value, value);
    has_missing |= std::isnan(value);
  }
  Split split;
  if (min_value < max_value) {
    const double fraction = random.uniform();
    split.threshold =
        choose_threshold(min_value, max_value, (1 - fraction) * min_value + fraction * max_value);
    split.missing_right = random.uniform_int(2) == 1;
  } else if (has_missing && min_value == max_value) {
    split = {.threshold = kNoThreshold, .missing_right = true};
  } else {
    return {};
  }
  std::size_t right_count = 0;
  for (std::uint8_t* goes_right = goes_right_.data(); const double value : values) {
    const bool is_right = std::isnan(value) ? split.missing_right : value > split.threshold;
    *goes_right++ = static_cast<std::uint8_t>(is_right);
    right_count += static_cast<std::size_t>(is_right);
  }
  if (!has_missing) split.missing_right = 2 * right_count > values.size();
  return split;
}

/// Each category of the node, and the missing value, takes a random side. All other categories
/// follow missing values, which take the smaller side if the node has none: they are rarer than
/// any category of the node.
auto IsolationTreeBuilder::sample_categories(std::span<const double> values, Random random)
    -> std::optional<Split> {
  constexpr std::uint16_t kMissingCategory = std::numeric_limits<std::uint16_t>::max();
  const auto get_category = [=](double value) {
    return std::isnan(value) ? kMissingCategory : static_cast<std::uint16_t>(value);
  };
  if (std::ranges::adjacent_find(values, std::not_equal_to(), get_category) == values.end())
    return {};
  const auto is_right = [&](std::uint16_t category) {
    return random.skip_values(category).uniform_int(2) == 1;
  };
  std::size_t right_count = 0;
  while (right_count == 0 || right_count == values.size()) {
    random = random.derive_stream(0);
    right_count = 0;
    for (std::size_t i = 0; i < values.size(); ++i)
      right_count += goes_right_[i] = static_cast<std::uint8_t>(is_right(get_category(values[i])));
  }
  const bool has_missing = std::ranges::count(values, kMissingCategory, get_category) > 0;
  Split split{
      .missing_right = has_missing ? is_right(kMissingCategory) : 2 * right_count < values.size(),
      .first_category = static_cast<std::uint32_t>(categories_.size())};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if ((goes_right_[i] == 1) != split.missing_right)
      categories_.push_back(get_category(values[i]));
  }
  const auto first_category = categories_.begin() + split.first_category;
  std::sort(first_category, categories_.end());
  categories_.erase(std::unique(first_category, categories_.end()), categories_.end());
  split.category_count = static_cast<std::uint32_t>(categories_.size()) - split.first_category;
  return split;
}

std::uint32_t IsolationTreeBuilder::partition_rows(std::span<std::uint32_t> rows) {
  std::size_t right_count = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i - right_count] = right_rows_[right_count] = rows[i];
    right_count += goes_right_[i];
  }
  std::copy_n(right_rows_.begin(), right_count, rows.last(right_count).begin());
  return static_cast<std::uint32_t>(rows.size() - right_count);
}

Tree IsolationTreeBuilder::pack_nodes(std::uint32_t tree_index) {
  TreePacker packer(schema_, nodes_.size());
  std::vector<double> path_lengths;
  path_lengths.reserve(nodes_.size() / 2 + 1);
  for (std::uint32_t node_index = 0; node_index < nodes_.size(); ++node_index) {
    const IsolationNode& node = nodes_[node_index];
    if (const Split& split = node.split; split.left != 0) {
      packer.add_split(node_index,
                       {split.feature, split.left, split.threshold,
                        std::span(categories_).subspan(split.first_category, split.category_count),
                        split.missing_right});
      continue;
    }
    const std::span<std::uint32_t> rows = get_rows(node);
    const std::size_t distinct_count = std::unique(rows.begin(), rows.end()) - rows.begin();
    packer.add_leaf(node_index, static_cast<std::uint32_t>(path_lengths.size()),
                    {distinct_count, static_cast<double>(node.sample_count)});
    path_lengths.push_back(node.depth + compute_expected_path_length(node.sample_count));
  }
  return std::move(packer).take_tree(tree_index, std::move(path_lengths), {});
}

}  // namespace weald
