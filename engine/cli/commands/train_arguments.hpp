#pragma once

// The arguments of `weald train`, which `weald tune` also accepts.

#include <set>

#include "cli/flags.hpp"

namespace weald::cli {

struct TrainArguments {
  InputArguments input;
  tables::ColumnArguments columns;
  OutputArguments output;
  Options options;
  std::set<std::string_view> explicit_options;  ///< Names of the options set on the command line.
  /// --monotonic-cst, which resolve_options() converts once the feature names are known.
  std::string monotonic_constraints;
};

void define_train_flags(CLI::App& command, TrainArguments& arguments);

/// Calls check_output() for the model file.
void check_model_output(const TrainArguments& arguments);

Dataset read_training_data(const TrainArguments& arguments);

/// Returns `arguments.options` with the scratch directory set, and the monotonic constraints
/// resolved against the features of `data`.
Options resolve_options(const Dataset& data, const TrainArguments& arguments);

}  // namespace weald::cli
