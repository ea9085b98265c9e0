#pragma once

// Writes one output row per input row, as CSV, TSV or Parquet.

#include <functional>

#include "cli/output/output_check.hpp"
#include "cli/output/row_writer.hpp"

namespace weald::cli {

/// The arguments of every command that writes a row for each input row.
struct RowCommandArguments {
  ModelArguments model;
  InputArguments input;
  int thread_count = 0;
  RowOutputArguments output;
};

void add_row_command_options(CLI::App& command, RowCommandArguments& arguments);

/// Output columns that are computed by one call to the model.
struct ColumnGroup {
  std::vector<OutputColumn> columns;
  std::size_t values_per_row = 0;  ///< The number of values that `compute` writes per row.
  /// Computes the values for the rows of `x`.
  std::function<void(MatrixView x, std::span<double> values)> compute{};
  /// Converts one row's `values` to one field for each of `columns`. If it is empty, the values are
  /// the fields.
  std::function<void(std::span<const double> values, std::span<double> fields)> convert{};
};

/// Returns the column name suffix for `output_index`: "_" and its name or 1-based index, or an
/// empty string for a single-output model.
std::string get_output_suffix(const Schema& schema, std::size_t output_index);

/// Calls check_output(), unless the output is standard output.
void check_row_output(const RowOutputArguments& output, const ProtectedFiles& protected_files);

/// Reads the data files in batches, and writes the --keep columns followed by the columns of
/// `groups`. Throws if the output would overwrite the model or a data file.
void write_rows(const Forest& forest, const RowCommandArguments& arguments,
                std::span<const ColumnGroup> groups,
                const std::function<void(std::size_t row_count)>& on_batch_loaded = {});

}  // namespace weald::cli
