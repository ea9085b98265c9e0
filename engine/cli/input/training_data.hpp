#pragma once

// Builds a Dataset from CSV, Parquet or prepared files.

#include "cli/arguments.hpp"
#include "cli/input/read_options.hpp"
#include "tables/column_roles.hpp"

namespace weald::cli {

/// The files and columns that a Dataset is read from, and the resource limits for reading it.
struct DatasetSource {
  InputArguments input;
  tables::ColumnArguments columns;
  ResourceArguments resources;
  std::string output_path{};  ///< The command's output file, if any. See get_scratch_directory().
};

inline tables::ColumnArguments to_column_arguments(
    const SamplingColumnArguments& sampling_columns) {
  tables::ColumnArguments columns;
  columns.weight = sampling_columns.weight_column;
  columns.group = sampling_columns.group_column;
  return columns;
}

/// Returns `scratch_directory` if it is not empty. The default is the directory of `output_path`,
/// because the system's temporary directory may be backed by memory. The temporary directory is
/// used only if `output_path` is empty or a special file, such as a pipe.
std::filesystem::path get_scratch_directory(const std::string& scratch_directory,
                                            const std::string& output_path);

/// Opens the data files for reading all rows, which are spilled if they exceed the memory budget.
tables::InputTable open_spillable_input(const DatasetSource& source, const Schema* schema);

/// Prepares the loaded columns of `table`, and drops its group column. Throws if the targets are
/// invalid for `training_options`.
Dataset make_dataset(tables::InputTable& table, const tables::ColumnRoles& roles,
                     const Schema& schema, const DatasetSource& source,
                     const Options& training_options, Diagnostics& diagnostics);

/// Loads a prepared file, or reads data files and infers their schema. `constrained_features` are
/// the names in --monotonic-cst.
Dataset read_dataset(const DatasetSource& source, const Options& training_options,
                     const std::vector<std::string>& constrained_features);

struct PreparedShape {
  Task task;
  std::size_t row_count;
  std::size_t feature_count;
};

/// Writes a prepared dataset to `source.output_path`, a few columns at a time.
PreparedShape prepare_training_data(const DatasetSource& source);

/// Reads the data files with a model's `schema`, in the same way as its training data.
Dataset read_data_with_schema(const Schema& schema, const DatasetSource& source);

}  // namespace weald::cli
