#pragma once

// The columns that `weald predict` adds for a survival forest.

#include <CLI/CLI.hpp>

#include "cli/output/row_output.hpp"

namespace weald::cli {

/// The times at which each curve is written.
struct SurvivalCurveArguments {
  std::vector<double> survival_times;
  std::vector<double> hazard_times;
};

void add_survival_curve_options(CLI::App& command, SurvivalCurveArguments& arguments);

/// Appends a group to `groups` for each requested curve.
void append_survival_columns(const Forest& forest, const SurvivalCurveArguments& arguments,
                             int thread_count, std::vector<ColumnGroup>& groups);

}  // namespace weald::cli
