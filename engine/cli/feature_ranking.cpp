#include "cli/feature_ranking.hpp"

#include "cli/output/progress_bar.hpp"
#include "explain/permutation_importance.hpp"

namespace weald::cli {
namespace {

constexpr std::string_view kRankingProgressUnit = "trees for importances";

}  // namespace

FeatureRanking rank_by_impurity(const Forest& forest) {
  return {.scores = forest.importances(), .tree_count = forest.tree_count()};
}

FeatureRanking rank_on_training_data(const Forest& forest, const Dataset& data, bool has_oob_score,
                                     std::size_t tree_count, const ResourceArguments& resources) {
  ProgressBar progress_bar(kRankingProgressUnit);
  const ProgressCallback progress = progress_bar.start(tree_count);
  if (has_oob_score) {
    PermutationImportance importance = oob_permutation_importance(
        forest, data, resources.thread_count, {}, resources.memory_limit, progress, tree_count);
    return {FeatureRanking::Measure::oob_permutation, std::move(importance.mean),
            std::move(importance.deviation), importance.trees};
  }
  const CorrectedImportanceOptions options{.permutation_count = 1,
                                           .tree_count = static_cast<std::int64_t>(tree_count),
                                           .threads = resources.thread_count,
                                           .memory = resources.memory_limit,
                                           .scratch = resources.scratch_directory};
  return {.measure = FeatureRanking::Measure::corrected,
          .scores = compute_corrected_importance(forest, data, options, progress).importances,
          .tree_count = tree_count};
}

FeatureRanking rank_on_held_out_rows(const Forest& forest, MatrixView x, const Targets& targets,
                                     std::span<const double> weights, int thread_count) {
  ProgressBar progress_bar(kRankingProgressUnit);
  PermutationImportance importance = compute_held_out_permutation_importance(
      forest.model(), x, targets, weights, ThreadArena(thread_count),
      progress_bar.start(forest.tree_count()));
  return {FeatureRanking::Measure::held_out_permutation, std::move(importance.mean),
          std::move(importance.deviation), importance.trees};
}

}  // namespace weald::cli
