#pragma once

// The feature ranking in the summary of `train`, `tune` and `merge`.

#include "cli/arguments.hpp"

namespace weald::cli {

/// The training data, and the resources for ranking its features.
struct RankingInput {
  const Dataset* data = nullptr;  ///< If null, features are ranked by impurity.
  ResourceArguments resources{};

  static RankingInput from_options(const Dataset& training_data, const Options& options) {
    return {&training_data, {options.threads, options.memory, options.scratch}};
  }
};

/// Prints the highest-ranked features, and the name of the measure.
void print_top_features(const TrainResult& result, const RankingInput& input);

}  // namespace weald::cli
