#pragma once

// Training options, validated and resolved for one dataset.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "data/out_of_core_plan.hpp"
#include "data/prepared_data.hpp"
#include "kernels/kernels.hpp"
#include "model/criterion.hpp"
#include "weald/options.hpp"

namespace weald {

// kCacheBytes and kTileBytes affect copying and prefetching, but never the model.
/// Data up to this size is assumed to be in cache.
inline constexpr std::size_t kCacheBytes = 1 << 20;
/// The target size of a tile's codes, which share the L2 cache with the node's other arrays.
inline constexpr std::size_t kTileBytes = 256 << 10;

/// The options for one dataset, with every fraction and default resolved.
struct TrainingContext {
  /// Throws OptionError if the options are invalid for the data.
  TrainingContext(const PreparedData& prepared_data, const Options& training_options,
                  const std::optional<OutOfCorePlan>& plan = {});

  const PreparedData& data;
  const Options& options;
  std::optional<OutOfCorePlan> out_of_core_plan;  ///< Unset when training in memory.
  const Kernels& kernels;
  bool is_regression;
  const CriterionTraits& criterion;
  std::uint32_t output_count;
  std::uint32_t total_class_count;  ///< Summed over all outputs.
  std::uint32_t features_per_tree;
  std::uint32_t features_per_split;
  std::uint32_t max_depth;
  std::uint32_t min_samples_leaf;
  std::uint32_t min_samples_split;
  const int* monotonic_constraints;  ///< By feature; null if there are none.
  /// True if single-precision search accumulates target sums instead of class weights. This applies
  /// to regression, and to two-class Gini impurity, which is twice the squared error of the label.
  bool has_target_sums;
  /// True if the options can stop a branch well before its leaves have only a few rows. Pruning
  /// does not count, since it must apply to the same tree at every `ccp_alpha`.
  bool has_growth_limits;

  /// The number of leaves to reserve for a tree with `row_count` rows. The tree can exceed this
  /// capacity.
  std::size_t estimate_leaf_capacity(std::size_t row_count) const {
    return std::min<std::size_t>(row_count / min_samples_leaf + 1, 1 << 20);
  }
  /// Whether the options depend on the exact gains or predictions of nodes that are split.
  bool should_summarize_all_nodes() const {
    return options.max_leaf_nodes || options.ccp_alpha > 0 || options.min_impurity_decrease > 0 ||
           monotonic_constraints != nullptr || criterion.has_median_leaves;
  }

  /// Converts a classification `gain` of quantized weights to impurity decrease times real weight.
  double convert_gain(double gain, double weight_step, bool is_of_target_sums) const {
    // Clamp `gain` to 0, because rounding can make a zero gain slightly negative.
    return std::max(gain, 0.0) * weight_step * criterion.gain_unit * (is_of_target_sums ? 2 : 1);
  }
};

/// Resolves `amount` to a feature count in [1, available_count].
std::uint32_t resolve_feature_count(const Amount& amount, std::size_t available_count);

/// Throws OptionError if `max_features_per_tree` exceeds `feature_count`.
void check_tree_feature_count(const Options& options, std::size_t feature_count);

/// The numbers of features that are sampled for each tree, and at each split.
std::uint32_t count_tree_features(const Options& options, const Schema& schema);
std::uint32_t count_split_features(const Options& options, const Schema& schema);

/// Throws DataError if a target is negative, or an output has only zeros.
void check_poisson_targets(const PreparedData& data);

/// Returns only the options that affect the model, with the defaults for `task` filled in.
Options get_model_hyperparameters(const Options& options, Task task);

}  // namespace weald
