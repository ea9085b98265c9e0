#pragma once

// Binds the columns of a data file to the schema of a trained model, and loads them.

#include "tables/column_roles.hpp"
#include "weald/forest.hpp"

namespace weald::tables {

/// Finds the column of each feature of `schema` and, if `needs_targets`, of each output.
ColumnRoles bind_columns(const InputTable& table, const Schema& schema, bool needs_targets);

/// Like bind_columns() with targets, plus the weight and group columns: those named in `arguments`,
/// or else those used in training if the table has them.
ColumnRoles bind_training_columns(const InputTable& table, const Schema& schema,
                                  const ColumnArguments& arguments);

/// Loads the columns of `roles` in the types that `schema` needs.
void load_with_schema(InputTable& table, const ColumnRoles& roles, const Schema& schema,
                      Diagnostics& diagnostics);

/// Calls Forest::encode on the loaded columns.
Matrix encode_features(InputTable& table, const ColumnRoles& roles, const Forest& forest,
                       Diagnostics& diagnostics);

}  // namespace weald::tables
