#pragma once

// Parses the grid of `weald tune`, and formats its results.

#include "cli/output/summaries.hpp"

namespace weald::cli {

/// Parses arguments of the form NAME=A,B.
Grid parse_grid(std::span<const std::string> axes);

/// The ranked candidates of a search.
struct TrialTable {
  Task task;
  Metric rank_by;
  std::vector<std::string> option_names{};  ///< The options to show.
  std::vector<Options> candidates{};
  std::vector<Trial> trials{};
  /// The number of trees from which each candidate's scores were estimated. Empty for a grid.
  std::vector<std::size_t> tree_counts{};
};

void print_trials(const TrialTable& table);
Json make_trials_json(const TrialTable& table);

}  // namespace weald::cli
