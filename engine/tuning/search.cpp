// Implements grids, the grid search, and the pruning path.

#include "weald/tune.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "evaluate/out_of_bag.hpp"
#include "pipeline/postprocessing.hpp"
#include "pipeline/training_pipeline.hpp"
#include "train/memory_estimate.hpp"
#include "tuning/pruning_path.hpp"
#include "tuning/ranking.hpp"
#include "util/message_format.hpp"
#include "weald/limits.hpp"
#include "weald/shards.hpp"

namespace weald {
namespace {

/// Returns `options` with only the out-of-bag results that ranking needs.
Options get_ranking_options(Options options) {
  options.oob = true;
  options.oob_probabilities = false;
  return options;
}

/// Candidates that differ only in their number of trees and their postprocessing.
struct CandidateGroup {
  Options options;
  std::map<std::size_t, std::vector<std::size_t>> candidates_by_tree_count;
  MemoryPlan plan{};
  bool needs_probabilities = false;  ///< True if a candidate postprocesses its votes.
};

std::vector<CandidateGroup> group_candidates(const Dataset& data,
                                             std::span<const Options> candidates) {
  std::vector<CandidateGroup> groups;
  std::map<std::string, std::size_t> group_indices;
  for (std::size_t candidate_index = 0; const Options& options : candidates) {
    validate_candidate(options);
    std::string key = format_number(options.first_tree);
    for (const OptionDescription& option :
         get_model_hyperparameters(options, data.schema().task).describe())
      key += '\n' + option.value;
    const auto [entry, is_new] = group_indices.try_emplace(key, groups.size());
    if (is_new) {
      // Validate now, so that an invalid candidate fails the search before any tree is trained.
      const BagSampler bag_sampler(data.prepared(), options);
      bag_sampler.require_oob_rows("tuning");
      bag_sampler.check_bag_size();
      groups.push_back({options, {}});
    }
    CandidateGroup& group = groups[entry->second];
    group.needs_probabilities |=
        add_oob_requirements(data.prepared(), get_ranking_options(options)).oob_probabilities;
    group.candidates_by_tree_count[options.trees].push_back(candidate_index++);
  }
  return groups;
}

/// Plans memory for every group before training, and reserves memory for the best result so far.
void plan_candidate_groups(const PreparedData& data, std::span<CandidateGroup> groups,
                           const std::stop_token& stop) {
  double max_model_bytes = 0;
  for (CandidateGroup& group : groups) {
    group.options.oob = true;
    group.options.oob_probabilities |= group.needs_probabilities;
    group.options.trees = static_cast<std::int64_t>(group.candidates_by_tree_count.rbegin()->first);
    max_model_bytes = std::max(
        max_model_bytes, MemoryEstimate(TrainingContext(data, group.options)).get_model_bytes());
  }
  for (CandidateGroup& group : groups) {
    const TrainingContext context(data, group.options);
    // One result for each stage, one for the best candidate, and one copy for postprocessing.
    group.plan = plan_memory(context, ThreadArena(group.options.threads).size(),
                             {max_model_bytes, group.candidates_by_tree_count.size() + 2});
    check_disk_space(context, group.plan, {}, stop);
  }
}

class HyperparameterSearch {
 public:
  HyperparameterSearch(const Dataset& data, std::span<const Options> candidates, Metric metric,
                       std::size_t tree_count, const ProgressCallback& progress,
                       const std::stop_token& stop)
      : data_(data),
        candidates_(candidates),
        metric_(metric),
        progress_(progress),
        stop_(stop),
        total_progress_{.trees = tree_count} {}

  void evaluate_group(const CandidateGroup& group) {
    // Train one shard per stage (a distinct tree count). Each shard keeps its own importances, so
    // the result can be merged from any prefix of `shards`.
    std::vector<Forest> shards;
    std::vector<std::size_t> stage_tree_counts;
    Options options = group.options;
    for (const auto& [tree_count, candidate_indices] : group.candidates_by_tree_count) {
      options.trees = static_cast<std::int64_t>(
          tree_count - (stage_tree_counts.empty() ? 0 : stage_tree_counts.back()));
      shards.push_back(run_training_pipeline(
          TrainingContext(data_.prepared(), options), group.plan, stop_,
          std::bind_front(&HyperparameterSearch::report_tree_done, this), nullptr));
      options.first_tree += options.trees;
      stage_tree_counts.push_back(tree_count);
    }
    const ThreadArena arena(options.threads, stop_);
    const PreparedData& data = data_.prepared();
    OobMask oob_mask(stage_tree_counts.back());
    auto stage_scores = score_stages(merge(shards).model(), data, group.plan.out_of_core_scoring,
                                     BagSampler(data, options), oob_mask, stage_tree_counts,
                                     group.needs_probabilities, arena);
    for (std::size_t stage_index = 0;
         const auto& [tree_count, candidate_indices] : group.candidates_by_tree_count) {
      for (const std::size_t candidate_index : candidate_indices)
        record_trial(candidate_index, std::span(shards).first(stage_index + 1),
                     stage_scores[stage_index], arena);
      ++stage_index;
    }
  }

  TuneResult finish() && {
    std::vector<Trial> trials;
    for (const auto& [rank_key, trial] : trials_by_rank_key_) trials.push_back(trial);
    TrainResult& best = best_.value();
    if (!trials.front().metrics)
      throw DataError("no candidate has an out-of-bag score, because " +
                      best.oob.value().metrics_unavailable_reason);
    const Options& options = candidates_[trials.front().candidate];
    if (!options.oob) {
      best.oob.reset();
    } else if (options.oob_probabilities) {
      best.oob = out_of_bag(best.forest, data_, true, options.threads, options.memory);
    }
    return {std::move(trials), std::move(best)};
  }

 private:
  bool report_tree_done(const Progress& /*shard_progress*/) {
    ++total_progress_.trees_done;
    return !progress_ || progress_(total_progress_);
  }

  /// `oob` is the unprocessed result of `shards`.
  void record_trial(std::size_t candidate_index, std::span<const Forest> shards,
                    std::optional<OutOfBag> oob, const ThreadArena& arena) {
    const Options options = get_ranking_options(candidates_[candidate_index]);
    Postprocessing postprocessing;
    if (oob.value().metrics)
      postprocessing = fit_postprocessing(data_.prepared(), options, options.trees, oob, arena);
    const Trial trial{candidate_index, oob.value().metrics};
    const std::pair rank_key(get_ranking_loss(trial.metrics, metric_), candidate_index);
    trials_by_rank_key_.emplace(rank_key, trial);
    if (best_ && best_rank_key_ < rank_key) return;
    best_rank_key_ = rank_key;
    const Forest forest = merge(shards);
    best_ =
        TrainResult{trial.metrics ? attach_postprocessing(forest, options, postprocessing) : forest,
                    std::move(oob)};
  }

  const Dataset& data_;
  std::span<const Options> candidates_;
  Metric metric_;
  const ProgressCallback& progress_;
  const std::stop_token& stop_;
  Progress total_progress_;
  std::multimap<std::pair<double, std::size_t>, Trial> trials_by_rank_key_;
  std::optional<TrainResult> best_;
  std::pair<double, std::size_t> best_rank_key_;
};

}  // namespace

Grid default_grid(Task task, std::size_t rows, std::size_t features, const Options& base) {
  // Skip leaf sizes that would give a tree fewer than kMinLeavesPerTree leaves.
  constexpr std::size_t kMinLeavesPerTree = 20;
  const Options default_options = get_model_hyperparameters({}, task);
  const Options configured_options = get_model_hyperparameters(base, task);
  Grid grid;
  if (configured_options.max_features == default_options.max_features) {
    const std::size_t feature_pool_size =
        resolve_feature_count(base.max_features_per_tree, std::max<std::size_t>(features, 1));
    const std::size_t sqrt_count = resolve_feature_count(Amount::sqrt(), feature_pool_size);
    const std::set feature_counts =
        task == Task::regression ? std::set{(feature_pool_size + 2) / 3,
                                            (2 * feature_pool_size + 2) / 3, feature_pool_size}
                                 : std::set{(sqrt_count + 1) / 2, sqrt_count,
                                            std::min(2 * sqrt_count, feature_pool_size)};
    grid.push_back({"max_features", {}});
    for (const std::size_t count : feature_counts)
      grid.back().values.push_back(format_number(count));
  }
  if (configured_options.min_samples_leaf == default_options.min_samples_leaf) {
    grid.push_back({"min_samples_leaf", {"1"}});
    for (const std::size_t leaf_size : {3, 10, 30, 100}) {
      if (leaf_size * kMinLeavesPerTree <= rows)
        grid.back().values.push_back(format_number(leaf_size));
    }
  }
  return grid;
}

std::vector<Options> combinations(const Options& base, const Grid& grid) {
  std::vector<Options> candidates{base};
  std::set<std::string_view> names;
  for (const auto& [name, values] : grid) {
    if (values.empty())
      throw OptionError("the grid has no value for " + quote_string(name) +
                        ", expected at least 1");
    if (!names.insert(name).second)
      throw OptionError("the grid names " + quote_string(name) +
                        " twice; list all its values in one entry");
    if (candidates.size() * values.size() > limits::candidates)
      throw OptionError("the grid has more than " + format_number(limits::candidates) +
                        " combinations; remove some values");
    for (const Options& partial_candidate : std::exchange(candidates, {})) {
      for (const std::string& value : values)
        candidates.emplace_back(partial_candidate).set(name, value);
    }
  }
  return candidates;
}

TuneResult tune(const Dataset& data, std::span<const Options> candidates,
                std::optional<Metric> rank_by, const ProgressCallback& progress,
                const std::stop_token& stop) {
  if (candidates.empty()) throw OptionError("tuning needs at least 1 candidate, got 0");
  const Metric metric =
      resolve_ranking_metric(apply_criterion_metric(rank_by, candidates), data.schema().task);
  std::vector<CandidateGroup> groups = group_candidates(data, candidates);
  plan_candidate_groups(data.prepared(), groups, stop);
  std::size_t tree_count = 0;
  for (const CandidateGroup& group : groups)
    tree_count += group.candidates_by_tree_count.rbegin()->first;
  HyperparameterSearch search(data, candidates, metric, tree_count, progress, stop);
  for (const CandidateGroup& group : groups) search.evaluate_group(group);
  return std::move(search).finish();
}

PruningPath pruning_path(const Dataset& data, Options options, const std::stop_token& stop) {
  if (data.schema().task == Task::survival)
    throw OptionError("a survival forest has no pruning path; tune ccp_alpha with a grid");
  options.trees = 1;
  options.bootstrap = false;
  options.max_samples = Amount::all();
  options.ccp_alpha = 0;
  options.calibration = Calibration::none;
  options.decision_threshold = {};
  return compute_tree_pruning_path(train(data, options, {}, stop).forest.model(), data.prepared(),
                                   ThreadArena(options.threads, stop));
}

}  // namespace weald
