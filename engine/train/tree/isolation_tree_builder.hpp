#pragma once

// Builds the trees of an anomaly forest: random splits, on the unsorted values of a bag.

#include <optional>

#include "data/bag_sampler.hpp"
#include "data/unlabeled_data.hpp"
#include "model/tree_packer.hpp"
#include "train/split/feature_sampler.hpp"

namespace weald {

/// One worker's buffers. A tree depends only on the data, the options and its index.
class IsolationTreeBuilder {
 public:
  /// `options` must have a `max_depth`.
  IsolationTreeBuilder(const UnlabeledData& data, const Options& options,
                       const BagSampler& bag_sampler, std::stop_token stop);

  Tree build_tree(std::uint32_t tree_index);

 private:
  struct Split {
    std::uint32_t feature = 0;
    std::uint32_t left = 0;  ///< The index of the left child, or 0 in a leaf.
    double threshold = 0;
    bool missing_right = false;
    /// The range in `categories_` of the categories that go to the other side than missing values.
    std::uint32_t first_category = 0;
    std::uint32_t category_count = 0;
  };

  struct IsolationNode {
    std::uint32_t first_sample;  ///< An offset in `rows_`.
    std::uint32_t sample_count;
    std::uint32_t depth;
    Random random;
    Split split{};
  };

  std::span<std::uint32_t> get_rows(const IsolationNode& node) {
    return std::span(rows_).subspan(node.first_sample, node.sample_count);
  }
  void mark_stored_features();
  /// Samples features until one varies in `node`. Returns a random split on it, and sets
  /// `goes_right_` for each sample.
  std::optional<Split> sample_split(const IsolationNode& node);
  std::optional<Split> sample_threshold(std::span<const double> values, Random random);
  std::optional<Split> sample_categories(std::span<const double> values, Random random);
  /// Partitions `rows` stably by `goes_right_`, and returns the size of the left part.
  std::uint32_t partition_rows(std::span<std::uint32_t> rows);
  Tree pack_nodes(std::uint32_t tree_index);

  const UnlabeledData& data_;
  const Schema& schema_;
  const Options& options_;
  const BagSampler& bag_sampler_;
  std::stop_token stop_;
  FeatureSampler feature_sampler_;
  std::uint32_t features_per_tree_;

  /// The bag, with a repeated row for each further draw. Each node's range is in ascending order.
  std::vector<std::uint32_t> rows_;
  std::vector<IsolationNode> nodes_;
  std::vector<std::uint16_t> categories_;
  /// For sparse data: whether some row of the bag stores the feature. Otherwise empty.
  std::vector<bool> is_stored_feature_;
  // Scratch space for one node.
  std::vector<double> values_;
  std::vector<std::uint8_t> goes_right_;
  std::vector<std::uint32_t> right_rows_;
};

}  // namespace weald
