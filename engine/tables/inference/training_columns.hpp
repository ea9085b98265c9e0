#pragma once

// Loads a data file for training, and infers the task and feature types that the arguments do not
// specify.

#include "tables/column_roles.hpp"

namespace weald::tables {

struct TrainingColumns {
  ColumnRoles roles;
  Schema schema;  ///< Only its features and input rules are set.
};

/// Infers the task, and each feature's type through the library. If the data is ambiguous, throws
/// an error that names the flag to pass. A column in `required_features` remains a feature even if
/// it holds row numbers.
TrainingColumns load_training_columns(InputTable& table, const ColumnArguments& arguments,
                                      std::span<const std::string> required_features,
                                      Diagnostics& diagnostics);

}  // namespace weald::tables
