#pragma once

// The --standard-error flag of predict, and its output columns.

#include <CLI/CLI.hpp>

#include "cli/output/row_output.hpp"

namespace weald::cli {

struct StandardErrorArguments {
  bool is_enabled = false;
  std::vector<std::string> training_paths;
  SamplingColumnArguments columns;
};

void add_standard_error_options(CLI::App& command, StandardErrorArguments& arguments);

/// Appends the columns of --standard-error, if it is set. The training files are read with the
/// format flags of `input`.
void append_standard_error_columns(const Forest& forest, const StandardErrorArguments& arguments,
                                   const InputArguments& input, int thread_count,
                                   std::vector<ColumnGroup>& groups);

}  // namespace weald::cli
