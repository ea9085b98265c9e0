#include "cli/input/training_data.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/output/diagnostic_log.hpp"
#include "cli/output/summaries.hpp"
#include "cli/output/terminal.hpp"
#include "data/presort.hpp"
#include "tables/dataset_conversion.hpp"
#include "tables/inference/training_columns.hpp"
#include "tables/schema_binding.hpp"
#include "util/platform.hpp"

namespace weald::cli {
namespace {

namespace fs = std::filesystem;

/// Calls `function(column_source, targets, options)`, which prepares a dataset, with `table` as the
/// ColumnSource. Throws first if the targets are invalid for `training_options`.
auto call_with_column_source(tables::InputTable& table, const tables::ColumnRoles& roles,
                             const Schema& schema, const DatasetSource& source,
                             const Options& training_options, Diagnostics& diagnostics,
                             auto function) {
  const ResourceArguments& resources = source.resources;
  tables::RowInputs inputs(table, roles, schema, resources.thread_count, diagnostics);
  inputs.options.memory = resources.memory_limit;
  inputs.options.scratch =
      get_scratch_directory(source.resources.scratch_directory, source.output_path);
  if (roles.group) table.store().remove_strings(*roles.group);
  table.store().unload();
  if (!should_prepare_in_memory(MemoryBudget(resources.memory_limit.count), table.row_count(),
                                roles.features.size(), table.reader().arena().size()))
    table.store().spill();
  const auto read_columns = [&](std::size_t first_feature, std::size_t feature_count) {
    table.store().unload();
    return make_feature_table(table, roles, schema, first_feature, feature_count);
  };
  return call_with_file_location(table, roles, [&] {
    check_targets(inputs.targets, training_options);
    return function(ColumnSource{roles.features.size(), read_columns}, inputs.targets,
                    inputs.options);
  });
}

/// Holds the loaded training data before its conversion to a Dataset, and spills it to disk if it
/// exceeds the memory budget.
class TrainingTable {
 public:
  /// Reads the files and infers their schema. `constrained_features` are the names in
  /// --monotonic-cst.
  TrainingTable(const DatasetSource& source, const std::vector<std::string>& constrained_features)
      : source_(source), table_(open_spillable_input(source, nullptr)) {
    infer_columns(constrained_features);
  }

  TrainingTable(const DatasetSource& source, const Schema& model_schema)
      : source_(source), table_(open_spillable_input(source, &model_schema)) {
    bind_to_model(model_schema);
  }

  PreparedShape get_shape() const {
    return {roles_.task, table_.row_count(), roles_.features.size()};
  }

  void write_prepared_file(const fs::path& path) {
    call_with_column_source(table_, roles_, schema_, source_, Options(), log_.entries,
                            [&](const auto&... inputs) { prepare_file(path, inputs...); });
  }

  Dataset make_dataset(const Options& training_options) {
    return cli::make_dataset(table_, roles_, schema_, source_, training_options, log_.entries);
  }

 private:
  void infer_columns(const std::vector<std::string>& constrained_features) {
    if (source_.columns.task == Task::anomaly)
      throw OptionError(
          "--task anomaly applies only to weald train: an anomaly forest has no score to tune, and "
          "needs no prepared file");
    if (source_.columns.targets.empty()) throw OptionError("--target is required; see --help");
    auto [roles, schema] =
        load_training_columns(table_, source_.columns, constrained_features, log_.entries);
    roles_ = std::move(roles);
    schema_ = std::move(schema);
  }

  void bind_to_model(const Schema& schema) {
    schema_ = schema;
    roles_ = bind_training_columns(table_, schema, source_.columns);
    for (const auto& [column, key] : {std::pair(roles_.weight, tables::kWeightColumnKey),
                                      std::pair(roles_.group, tables::kGroupColumnKey)}) {
      if (!column && schema.metadata.contains(key))
        table_.find_column<DataError>(schema.metadata.at(key), "training used");
    }
    load_with_schema(table_, roles_, schema, log_.entries);
  }

  const DatasetSource& source_;
  DiagnosticLog log_;
  tables::InputTable table_;
  tables::ColumnRoles roles_;
  Schema schema_;
};

bool is_prepared_input(const InputArguments& input) {
  return input.paths.size() == 1 && Dataset::is_prepared_file(input.paths.front());
}

/// Loads a prepared file. Throws OptionError unless the column arguments in `source` are absent or
/// equal to those stored in the file.
Dataset load_prepared_dataset(const DatasetSource& source) {
  const auto& [targets, ignored, categorical, numeric, weight, group, task, event] = source.columns;
  const std::string& path = source.input.paths.front();
  Dataset data = Dataset::load(path);
  const Schema& schema = data.schema();
  std::vector<std::string> target_names;
  target_names.reserve(schema.outputs.size());
  for (const Output& output : schema.outputs) target_names.push_back(output.name);
  const auto join_names = [](const auto& list) { return fmt::to_string(fmt::join(list, ",")); };
  if ((!targets.empty() && join_names(targets) != join_names(target_names)) ||
      task.value_or(schema.task) != schema.task || !ignored.empty() || !categorical.empty() ||
      !numeric.empty() ||
      (weight && weight != tables::find_metadata(schema, tables::kWeightColumnKey)) ||
      (group && group != tables::find_metadata(schema, tables::kGroupColumnKey)) ||
      (event && event != schema.outputs.front().event_name) || source.input.missing_tokens) {
    throw OptionError(
        fmt::format("{} is prepared for {} of '{}', and its columns are fixed; pass other column "
                    "options to weald prepare",
                    path, get_task_name(schema.task), join_names(target_names)));
  }
  return data;
}

}  // namespace

fs::path get_scratch_directory(const std::string& scratch_directory,
                               const std::string& output_path) {
  if (!scratch_directory.empty()) return scratch_directory;
  std::error_code ignored_error;
  if (output_path.empty() || fs::is_other(fs::status(output_path, ignored_error)))
    return fs::temp_directory_path();
  return fs::absolute(output_path).parent_path();
}

tables::InputTable open_spillable_input(const DatasetSource& source, const Schema* schema) {
  tables::load_parquet_backend(source.input.paths, source.resources.memory_limit.count);
  return open_input(
      source.input, schema, source.resources.thread_count, tables::InputTable::LoadMode::all_rows,
      {source.resources.memory_limit.count,
       get_scratch_directory(source.resources.scratch_directory, source.output_path)});
}

Dataset make_dataset(tables::InputTable& table, const tables::ColumnRoles& roles,
                     const Schema& schema, const DatasetSource& source,
                     const Options& training_options, Diagnostics& diagnostics) {
  return call_with_column_source(table, roles, schema, source, training_options, diagnostics,
                                 [](const auto&... inputs) { return Dataset(inputs...); });
}

Dataset read_dataset(const DatasetSource& source, const Options& training_options,
                     const std::vector<std::string>& constrained_features) {
  if (is_prepared_input(source.input)) return load_prepared_dataset(source);
  Dataset data = TrainingTable(source, constrained_features).make_dataset(training_options);
  trim_heap();
  return data;
}

PreparedShape prepare_training_data(const DatasetSource& source) {
  TrainingTable table(source, std::vector<std::string>());
  table.write_prepared_file(source.output_path);
  return table.get_shape();
}

Dataset read_data_with_schema(const Schema& schema, const DatasetSource& source) {
  if (is_prepared_input(source.input)) return load_prepared_dataset(source);
  return TrainingTable(source, schema).make_dataset(Options());
}

}  // namespace weald::cli
