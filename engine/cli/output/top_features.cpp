#include "cli/output/top_features.hpp"

#include "cli/feature_ranking.hpp"
#include "cli/output/summaries.hpp"
#include "cli/output/terminal.hpp"

namespace weald::cli {
namespace {

/// A tenth of the trees bounds the time to about a tenth of training. Small data gets more trees,
/// since each tree's result is then noisy and cheap.
std::size_t choose_ranking_tree_count(const Forest& forest) {
  constexpr std::size_t kTreesPerRankingTree = 10;
  constexpr std::size_t kMinRowsTimesTrees = 30'000;
  return std::clamp(kMinRowsTimesTrees / forest.training_rows(),
                    (forest.tree_count() - 1) / kTreesPerRankingTree + 1, forest.tree_count());
}

FeatureRanking rank_for_summary(const TrainResult& result, const RankingInput& input) {
  if (input.data == nullptr) return rank_by_impurity(result.forest);
  try {
    return rank_on_training_data(result.forest, *input.data, result.oob && result.oob->metrics,
                                 choose_ranking_tree_count(result.forest), input.resources);
  } catch (const Error& error) {
    // The model is already saved, so exceeding a limit here must not fail the command.
    log_note("features are ranked by impurity, because {}", error.what());
    return rank_by_impurity(result.forest);
  }
}

}  // namespace

void print_top_features(const TrainResult& result, const RankingInput& input) {
  constexpr std::size_t kMaxFeatures = 8;
  const Schema& schema = result.forest.schema();
  const FeatureRanking ranking = rank_for_summary(result, input);
  const bool is_permutation = ranking.measure == FeatureRanking::Measure::oob_permutation;
  const bool is_squared_error = is_permutation && schema.task == Task::regression;
  if (is_permutation) {
    print_line(
        "Top features, by permutation importance (increase in out-of-bag {}, over {} of {}):",
        is_squared_error ? "MSE" : get_loss_name(schema.task), ranking.tree_count,
        format_count(result.forest.tree_count(), "tree"));
  } else if (ranking.measure == FeatureRanking::Measure::corrected) {
    print_line("Top features, by bias-corrected decrease in impurity (from {}):",
               format_count(ranking.tree_count, "separate tree"));
  } else {
    print_line("Top features, by decrease in impurity, which favours many distinct values:");
  }
  for (const std::size_t feature_index : get_top_indices(ranking.scores, kMaxFeatures)) {
    const double score = ranking.scores[feature_index];
    print_line(
        "  {}  {}",
        is_squared_error ? fmt::format("{:10.4g}", score) : fmt::format("{:6.2f}%", 100 * score),
        get_feature_name(schema, feature_index));
  }
}

}  // namespace weald::cli
