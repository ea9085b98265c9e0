#include "cli/output/row_output.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/input/read_options.hpp"
#include "cli/output/diagnostic_log.hpp"
#include "tables/schema_binding.hpp"

namespace weald::cli {
namespace {

// The number of values computed and written at a time. It bounds the memory usage of models with
// many classes.
constexpr std::size_t kValuesPerBatch = 1 << 22;

/// Computes the values of `groups` for the rows of `x`, and returns a function that reads them.
RowGetter compute_rows(std::span<const ColumnGroup> groups, MatrixView x) {
  std::vector<std::vector<double>> values;
  for (const ColumnGroup& group : groups) {
    values.emplace_back(x.rows() * group.values_per_row);
    group.compute(x, values.back());
  }
  return [groups, values = std::move(values)](std::size_t row, std::span<double> fields) {
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const std::size_t values_per_row = groups[i].values_per_row;
      const auto row_values = std::span(values[i]).subspan(row * values_per_row, values_per_row);
      if (groups[i].convert) {
        groups[i].convert(row_values, fields.first(groups[i].columns.size()));
      } else {
        std::ranges::copy(row_values, fields.begin());
      }
      fields = fields.subspan(groups[i].columns.size());
    }
  };
}

}  // namespace

std::string get_output_suffix(const Schema& schema, std::size_t output_index) {
  if (schema.outputs.size() == 1) return {};
  const std::string& name = schema.outputs[output_index].name;
  return "_" + (name.empty() ? fmt::to_string(output_index + 1) : name);
}

void check_row_output(const RowOutputArguments& output, const ProtectedFiles& protected_files) {
  if (output.path.empty()) return;
  check_output(output.path,
               has_parquet_extension(output.path) ? OutputFormat::parquet : OutputFormat::csv,
               protected_files);
}

void add_row_command_options(CLI::App& command, RowCommandArguments& arguments) {
  add_model_options(command, arguments.model);
  add_input_options(command, arguments.input);
  add_threads_option(command, arguments.thread_count);
  add_row_output_options(command, arguments.output);
}

void write_rows(const Forest& forest, const RowCommandArguments& arguments,
                std::span<const ColumnGroup> groups,
                const std::function<void(std::size_t row_count)>& on_batch_loaded) {
  const InputArguments& input = arguments.input;
  const RowOutputArguments& output = arguments.output;
  const int thread_count = arguments.thread_count;
  check_row_output(output, {.model_paths = {arguments.model.path}, .data_paths = input.paths});
  DiagnosticLog log;
  tables::InputTable table =
      open_input(input, &forest.schema(), thread_count, tables::InputTable::LoadMode::one_batch);
  const tables::ColumnRoles roles = bind_columns(table, forest.schema(), /*needs_targets=*/false);
  OutputLayout layout{table.find_columns(output.passthrough_columns, "--keep"), {}};
  std::size_t values_per_row = layout.passthrough_indices.size();
  for (const ColumnGroup& group : groups) {
    std::ranges::copy(group.columns, std::back_inserter(layout.computed_columns));
    values_per_row += group.values_per_row + group.columns.size();
  }
  const std::size_t max_row_count = kValuesPerBatch / values_per_row + 1;
  const std::unique_ptr<RowWriter> writer =
      (has_parquet_extension(output.path) ? create_parquet_writer : create_csv_writer)(
          output, table, layout);
  do {
    writer->start_batch();
    load_with_schema(table, roles, forest.schema(), log.entries);
    const Matrix x = encode_features(table, roles, forest, log.entries);
    log.merge_entries();
    if (on_batch_loaded) on_batch_loaded(x.rows);
    std::size_t first_row = 0;
    do {
      const std::size_t row_count = std::min(max_row_count, x.rows - first_row);
      writer->write_rows(first_row, row_count,
                         compute_rows(groups, MatrixView(x).slice(first_row, row_count)));
      first_row += row_count;
    } while (first_row < x.rows);
  } while (table.advance_batch());
  writer->commit();
}

}  // namespace weald::cli
