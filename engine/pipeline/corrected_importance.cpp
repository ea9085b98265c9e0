// A feature's corrected importance is its impurity importance minus that of its shadow in the same
// forest: the actual impurity reduction of Nembrini, König and Wright (2018).

#include "pipeline/corrected_importance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "explain/shadow_features.hpp"
#include "pipeline/training_pipeline.hpp"
#include "util/memory_budget.hpp"
#include "weald/error.hpp"
#include "weald/limits.hpp"

namespace weald {
namespace {

constexpr std::int64_t kDefaultPermutationCount = 99;
constexpr std::int64_t kDefaultTreeCount = 100;
// From this feature count, each forest would split on a feature too rarely to compare it with its
// shadow, so the default is one permutation with many trees.
constexpr std::size_t kMinPooledFeatureCount = 250;
constexpr std::int64_t kDefaultPooledTreeCount = 2000;
// Bounds the memory for trees.
constexpr std::int64_t kMaxShardTreeCount = 100;

/// Returns `count`, or `default_count` if it is 0.
std::int64_t resolve_count(std::string_view name, std::int64_t count, std::int64_t default_count) {
  constexpr auto kMaxCount = static_cast<std::int64_t>(limits::trees);
  if (count < 0 || count > kMaxCount)
    throw OptionError(fmt::format("the {} is {}, expected 1 to {}, or 0 for the default", name,
                                  count, kMaxCount));
  return count > 0 ? count : default_count;
}

/// The model's options, adapted to twice its features. As in ranger, a split samples the same
/// number of features as before.
Options make_shadow_options(const Model& model, const CorrectedImportanceOptions& request) {
  Options options = model.options;
  options.max_features = count_split_features(model.options, model.schema);
  options.max_features_per_tree = 2 * count_tree_features(model.options, model.schema);
  std::ranges::copy(model.options.monotonic_cst, std::back_inserter(options.monotonic_cst));
  options.oob = options.quantiles = false;
  options.memory = request.memory;
  options.scratch = request.scratch;
  return options;
}

/// Trains the forests of successive permutations, and reports their trees as one job.
class ShadowForestTrainer {
 public:
  ShadowForestTrainer(const Model& model, const PreparedData& data,
                      const CorrectedImportanceOptions& options, const ProgressCallback& progress,
                      const ThreadArena& arena)
      : data_(data),
        options_(make_shadow_options(model, options)),
        progress_(progress),
        arena_(arena),
        tree_count_(options.tree_count),
        total_tree_count_(options.permutation_count * options.tree_count) {}

  /// Returns the mean importance per tree of each feature, followed by those of the shadows.
  std::vector<double> compute_importances(std::uint32_t permutation_index) {
    const PreparedData shadowed_data = add_shadow_features(
        data_,
        Random::for_tree(options_.seed, permutation_index, Random::kShuffle).derive_stream(0),
        arena_);
    // The memory plan counts neither the heap of mapped data, nor arrays that only `data_` views.
    const MemoryReservation reservation(
        data_.mapped_region.is_mapped() ? estimate_shadow_bytes(data_)
        : data_.sparse                  ? count_heap_bytes(data_)
                                        : static_cast<double>(data_.row_codes.size()));
    std::vector<double> importances(shadowed_data.columns.size());
    for (std::int64_t remaining_count = tree_count_; remaining_count > 0;
         remaining_count -= options_.trees) {
      options_.trees = std::min(remaining_count, kMaxShardTreeCount);
      const Forest shard = train_shard(shadowed_data);
      for (std::size_t i = 0; i < importances.size(); ++i)
        importances[i] += static_cast<double>(shard.model().importances[i]) / kImportanceScale /
                          static_cast<double>(tree_count_);
    }
    return importances;
  }

 private:
  Forest train_shard(const PreparedData& shadowed_data) {
    options_.first_tree = trained_tree_count_;
    trained_tree_count_ += options_.trees;
    const TrainingContext context(shadowed_data, options_);
    const auto report_progress = [&](const Progress& shard_progress) {
      return !progress_ ||
             progress_({static_cast<std::size_t>(options_.first_tree) + shard_progress.trees_done,
                        total_tree_count_});
    };
    return run_training_pipeline(context, plan_memory(context, arena_.size()),
                                 arena_.get_stop_token(), report_progress, nullptr);
  }

  const PreparedData& data_;
  Options options_;
  const ProgressCallback& progress_;
  const ThreadArena& arena_;
  std::int64_t tree_count_;
  std::size_t total_tree_count_;
  std::int64_t trained_tree_count_ = 0;
};

/// The test of Janitza, Celik and Boulesteix (2018): noise scores are symmetric about 0, so the
/// negative scores and their mirror images are a null sample. A score's deviation grows with a
/// power between 1/2 and 1 of the feature's and the shadow's total, so scores are divided by
/// total^(3/4).
std::vector<double> compute_pooled_p_values(std::span<const double> importances,
                                            std::span<const double> shadow_importances) {
  std::vector<double> scores(importances.size());
  std::vector<double> null_scores;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const double total = importances[i] + shadow_importances[i];
    scores[i] = total > 0
                    ? (importances[i] - shadow_importances[i]) / std::sqrt(total * std::sqrt(total))
                    : -HUGE_VAL;
    if (total > 0 && scores[i] <= 0) null_scores.insert(null_scores.end(), {scores[i], -scores[i]});
  }
  std::ranges::sort(null_scores);
  std::vector<double> p_values;
  for (const double score : scores) {
    const auto exceeding_count = null_scores.end() - std::ranges::lower_bound(null_scores, score);
    p_values.push_back(static_cast<double>(1 + exceeding_count) /
                       static_cast<double>(1 + null_scores.size()));
  }
  return p_values;
}

CorrectedImportanceOptions resolve_counts(const Model& model, CorrectedImportanceOptions options) {
  const bool is_wide = count_active_features(model.schema.features) >= kMinPooledFeatureCount;
  options.permutation_count = resolve_count("permutation count", options.permutation_count,
                                            is_wide ? 1 : kDefaultPermutationCount);
  options.tree_count =
      resolve_count("tree count", options.tree_count,
                    options.permutation_count == 1 ? kDefaultPooledTreeCount : kDefaultTreeCount);
  // Tree indices, which seed the trees, must stay distinct.
  constexpr std::int64_t kMaxTotalTreeCount = std::numeric_limits<std::uint32_t>::max();
  if (options.permutation_count * options.tree_count > kMaxTotalTreeCount)
    throw OptionError(
        fmt::format("the permutation count times the tree count is {}, expected at most {}",
                    options.permutation_count * options.tree_count, kMaxTotalTreeCount));
  return options;
}

}  // namespace

CorrectedImportance run_corrected_importance(const Model& model, const PreparedData& data,
                                             const CorrectedImportanceOptions& options,
                                             const ProgressCallback& progress,
                                             const ThreadArena& arena) {
  const CorrectedImportanceOptions resolved_options = resolve_counts(model, options);
  const std::size_t feature_count = data.columns.size();
  if (feature_count > limits::columns / 2)
    throw DataError(fmt::format("corrected importance takes at most {} features, got {}",
                                limits::columns / 2, feature_count));
  data.mapped_region.release();
  MemoryBudget(options.memory.count, count_heap_bytes(data))
      .require("corrected importance", estimate_shadow_bytes(data));
  CorrectedImportance result{
      .importances = std::vector<double>(feature_count),
      .p_values = std::vector<double>(feature_count, 1),
      .permutation_count = static_cast<std::size_t>(resolved_options.permutation_count),
      .tree_count = static_cast<std::size_t>(resolved_options.tree_count)};
  const auto permutation_count = static_cast<double>(result.permutation_count);
  ShadowForestTrainer trainer(model, data, resolved_options, progress, arena);
  std::vector<double> importances;
  for (std::uint32_t permutation = 0; permutation < result.permutation_count; ++permutation) {
    importances = trainer.compute_importances(permutation);
    for (std::size_t i = 0; i < feature_count; ++i) {
      const double difference = importances[i] - importances[feature_count + i];
      result.importances[i] += difference / permutation_count;
      // A permutation test. Comparing within a forest cancels the competition between the two.
      result.p_values[i] += static_cast<double>(difference <= 0);
    }
  }
  for (double& p_value : result.p_values) p_value /= permutation_count + 1;
  if (result.permutation_count == 1)
    result.p_values = compute_pooled_p_values(std::span(importances).first(feature_count),
                                              std::span(importances).last(feature_count));
  return result;
}

}  // namespace weald
