#pragma once

// The in-memory representation of a trained forest, and helpers to read its trees.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/feature_layout.hpp"
#include "model/node.hpp"
#include "schema/missing_values.hpp"
#include "util/mapped_region.hpp"
#include "weald/options.hpp"
#include "weald/postprocessing.hpp"
#include "weald/schema.hpp"

namespace weald {

/// A tree as views of immutable arrays, which copies share through `storage`.
struct Tree {
  std::uint32_t index = 0;  ///< With the seed, it determines the tree's random streams.
  std::span<const Node> nodes{};
  std::span<const ExtendedSplit> extended_splits{};
  std::span<const std::uint16_t> categories{};
  std::span<const double> values{};             ///< Regression: one for each leaf and output.
  std::span<const Vote> votes{};                ///< Classification: a run for each impure leaf.
  std::span<const std::uint8_t> leaf_sizes{};   ///< Encoded as in leaf_sizes.hpp; rarely read.
  std::span<const std::uint32_t> row_leaves{};  ///< With `quantiles`: each training row's leaf.
  std::shared_ptr<const void> storage{};        ///< Owns the arrays, or an entire model file.
  MappedRegion mapped_region{};                 ///< Set if the tree was spilled to disk.
  /// In an imported tree: each node's index in the source library. Empty if that is its index here.
  std::span<const std::uint32_t> node_ids{};

  /// The index that the public API reports for nodes[node_index].
  std::uint32_t get_node_id(std::uint32_t node_index) const {
    return node_ids.empty() ? node_index : node_ids[node_index];
  }
};

/// Each tree's importances sum to about kImportanceScale. They are fixed-point, so sums do not
/// depend on order.
inline constexpr double kImportanceScale = 0x1p43;

/// The training data that a model with `quantiles` stores: everything that bags and residuals
/// depend on.
struct StoredTargets {
  std::vector<double> targets;
  std::vector<double> weights;         ///< Empty if training had no weights.
  std::vector<std::uint32_t> groups;   ///< Empty if training had no groups.
  std::vector<std::uint8_t> events{};  ///< Empty unless the task is survival.
};

/// An immutable schema that copies share.
class SharedSchema {
 public:
  SharedSchema(Schema schema)  // NOLINT(google-explicit-constructor)
      : state_(std::make_shared<const State>(std::move(schema))) {}

  const Schema& operator*() const { return state_->schema; }
  const FeatureLayout& get_layout() const { return state_->layout; }

 private:
  struct State {
    explicit State(Schema owned_schema) : schema(std::move(owned_schema)), layout(schema) {}

    Schema schema;
    FeatureLayout layout;
  };

  std::shared_ptr<const State> state_;
};

struct Model {
  SharedSchema shared_schema;
  const Schema& schema = *shared_schema;
  Options options{};
  std::uint64_t training_row_count = 0;
  /// Order-dependent hash of the training data, or of the trees if the model is imported.
  std::uint64_t fingerprint = 0;
  /// Indexed by feature. Empty in a single-tree view of another model, so read it with
  /// get_importances().
  std::vector<std::uint64_t> importances{};
  std::vector<Tree> trees{};                              ///< Sorted by Tree::index.
  std::shared_ptr<const StoredTargets> stored_targets{};  ///< Null without `quantiles`.
  std::string import_source{};                            ///< Empty if Weald trained the model.
  /// Consistent with `options`, so set it with replace_postprocessing().
  Postprocessing postprocessing{};

  bool is_imported() const { return !import_source.empty(); }
  LinkFormat get_link_format() const { return LinkFormat(schema.features.size()); }
};

/// Sets `options.trees` and `options.first_tree` to match `model.trees`.
inline void update_tree_range_options(Model& model) {
  model.options.trees = static_cast<std::int64_t>(model.trees.size());
  model.options.first_tree = model.trees.front().index;
}

/// Throws OptionError if the model is imported. The message starts with "cannot " and `operation`.
WEALD_API void require_bags(const Model& model, std::string_view operation);
/// The same, and also for an anomaly forest, whose rows have no targets.
WEALD_API void require_labeled_bags(const Model& model, std::string_view operation);

/// Throws OptionError if `tree_index` is out of range.
WEALD_API const Tree& get_tree(const Model& model, std::size_t tree_index);

/// `model.importances`, or for a single-tree view the importances computed from its leaves.
std::vector<std::uint64_t> get_importances(const Model& model);
/// get_importances() scaled to sum to 1, or all zeros.
std::vector<double> get_normalized_importances(const Model& model);

/// The approximate number of bytes that the object and its arrays occupy.
std::size_t get_memory_size(const Schema& schema);
std::size_t get_memory_size(const Tree& tree);
std::size_t get_memory_size(const Model& model);

/// The total class count of all outputs; 0 for regression.
inline std::size_t get_class_count(const Schema& schema) {
  std::size_t count = 0;
  for (const Output& output : schema.outputs) count += output.classes.size();
  return count;
}

/// The output index of each class. Classes are numbered consecutively across outputs.
std::vector<std::uint32_t> map_classes_to_outputs(const Schema& schema);

/// The size of one row's raw prediction: a probability for each class, or a value for each output.
inline std::size_t get_prediction_width(const Schema& schema) {
  return has_numeric_outputs(schema.task) ? schema.outputs.size() : get_class_count(schema);
}

/// The number of features that are not ignored.
inline std::size_t count_active_features(std::span<const Feature> features) {
  return features.size() - std::ranges::count(features, Encoding::ignored, &Feature::encoding);
}

/// The features that the trees split on, in ascending order. If the node count exceeds the feature
/// count it lists all features, to avoid reading the trees.
std::vector<std::uint32_t> list_readable_features(const Model& model);

/// The feature and the left child index of a split, inline or extended.
struct SplitInfo {
  std::uint32_t feature;
  std::uint32_t left;
};

inline SplitInfo get_split_info(const Tree& tree, LinkFormat link_format,
                                std::uint32_t node_index) {
  const Node node = tree.nodes[node_index];
  if (node.link != link_format.encode_extended_split())
    return {link_format.get_feature(node), node_index + link_format.get_offset(node)};
  return {tree.extended_splits[node.payload].feature, tree.extended_splits[node.payload].left};
}

/// Calls visit(class index, probability) for each class of the leaf with `payload`. The probability
/// is in units of 1 / Vote::kFixedPointOne.
void for_each_vote(const Tree& tree, std::uint32_t payload, std::size_t total_class_count,
                   auto visit) {
  if (payload < total_class_count) return visit(payload, Vote::kFixedPointOne);
  for (const Vote* vote = &tree.votes[payload - total_class_count];; ++vote) {
    visit(vote->get_class_index(), vote->get_probability());
    if (vote->is_last()) return;
  }
}

/// Returns the node index of the child of `split` for a row whose feature has `value`.
std::uint32_t evaluate_extended_split(const Tree& tree, const ExtendedSplit& split,
                                      const Feature& feature, double value);

}  // namespace weald
