#pragma once

// Converts the loaded columns of an InputTable to the library's input types.

#include "tables/column_roles.hpp"
#include "weald/dataset.hpp"

namespace weald::tables {

/// Returns the columns of features [first_feature, first_feature + feature_count) of `schema`,
/// named as in the schema.
Table make_feature_table(InputTable& table, const ColumnRoles& roles, const Schema& schema,
                         std::size_t first_feature, std::size_t feature_count);
Targets make_targets(InputTable& table, const ColumnRoles& roles, Diagnostics& diagnostics);
std::span<const double> get_weights(InputTable& table, const ColumnRoles& roles);

/// The inputs of a Dataset other than the features, copied from the table.
struct RowInputs {
  RowInputs(InputTable& table, const ColumnRoles& roles, const Schema& schema, int thread_count,
            Diagnostics& diagnostics);
  RowInputs(const RowInputs&) = delete;
  RowInputs& operator=(const RowInputs&) = delete;

  std::vector<double> weights;
  std::vector<std::int64_t> groups;
  Targets targets;
  DatasetOptions options;
};

/// Rethrows the library's `error` with the file name and, if it refers to a row, the line number.
[[noreturn]] void throw_with_file_location(InputTable& table, const ColumnRoles& roles,
                                           const DataError& error);

/// Returns the result of `call`, a function that passes the table's rows to the library. Adds the
/// file location to any DataError.
auto call_with_file_location(InputTable& table, const ColumnRoles& roles, auto call) {
  try {
    return call();
  } catch (const DataError& error) {
    throw_with_file_location(table, roles, error);
  }
}

}  // namespace weald::tables
