#pragma once

// The importances that the training summary and the report rank features by.

#include <cstdint>
#include <vector>

#include "cli/arguments.hpp"

namespace weald::cli {

struct FeatureRanking {
  /// All but `impurity` score noise near 0 whatever its number of distinct values.
  enum class Measure : std::uint8_t { impurity, corrected, oob_permutation, held_out_permutation };

  Measure measure = Measure::impurity;
  std::vector<double> scores{};
  std::vector<double> deviations{};  ///< Between trees; only for permutation importance.
  std::size_t tree_count = 0;
};

FeatureRanking rank_by_impurity(const Forest& forest);

/// Ranks by the permutation importance of the first `tree_count` trees if `has_oob_score`, or else
/// by the corrected importance of `tree_count` new trees. `data` must be the training data.
FeatureRanking rank_on_training_data(const Forest& forest, const Dataset& data, bool has_oob_score,
                                     std::size_t tree_count, const ResourceArguments& resources);

FeatureRanking rank_on_held_out_rows(const Forest& forest, MatrixView x, const Targets& targets,
                                     std::span<const double> weights, int thread_count);

}  // namespace weald::cli
