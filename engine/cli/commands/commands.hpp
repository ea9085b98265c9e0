#pragma once

// Each function adds one subcommand, with its flags, to `app`.

#include "cli/flags.hpp"

namespace weald::cli {

void add_train_command(CLI::App& app);
void add_predict_command(CLI::App& app);
void add_evaluate_command(CLI::App& app);
void add_inspect_command(CLI::App& app);
void add_tune_command(CLI::App& app);
void add_explain_command(CLI::App& app);
void add_neighbors_command(CLI::App& app);
void add_importance_command(CLI::App& app);
void add_report_command(CLI::App& app);
void add_merge_command(CLI::App& app);
void add_prepare_command(CLI::App& app);
void add_export_command(CLI::App& app);
void add_completion_command(CLI::App& app);
/// Must be called last, since it lists the commands of `app`.
void add_help_command(CLI::App& app);

}  // namespace weald::cli
