#include "cli/flags.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "options/option_table.hpp"
#include "tables/parquet/backend.hpp"

namespace weald::cli {
namespace {

constexpr auto kResourceOptions =
    std::to_array<std::string_view>({"threads", "memory", "scratch", "checkpoint"});

/// Adds the flag of the library option `name`, and stores the parsed `Options::*member` in `value`.
template <class T>
void add_resource_option(CLI::App& command, std::string_view name, T Options::*member, T& value) {
  const std::vector<OptionDescription> descriptions = Options().describe();
  add_library_option(command, *std::ranges::find(descriptions, name, &OptionDescription::name),
                     [name, member, &value](const std::string& text) {
                       Options options;
                       options.set(name, text);
                       value = options.*member;
                     });
}

}  // namespace

CLI::Option* add_list_option(CLI::App& command, const std::string& name,
                             std::vector<std::string>& list, const std::string& help) {
  // Accept one argument per occurrence, so that the list does not consume the file names after it.
  return command.add_option(name, list, help)->allow_extra_args(false)->type_name("A,B");
}

std::string format_flag(const OptionDescription& option, std::string_view prefix) {
  std::string flag = fmt::format("{}{}", prefix, option.name);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

void add_library_option(CLI::App& command, const OptionDescription& option,
                        const std::function<void(const std::string&)>& set_option) {
  const std::string help = option.value.empty()
                               ? std::string(option.help)
                               : fmt::format("{} (default: {})", option.help, option.value);
  if (option.is_flag) {
    const auto set_flag = [set_option](std::int64_t flag_count) {
      set_option(flag_count > 0 ? "true" : "false");
    };
    command.add_flag_function(format_flag(option) + format_flag(option, ",!--no-"), set_flag, help)
        ->group("Forest");
  } else {
    CLI::Option& flag =
        *command.add_option_function<std::string>(format_flag(option), set_option, help);
    flag.group(std::ranges::count(kResourceOptions, option.name) > 0 ? "Resources" : "Forest");
    if (option.name == "scratch" || option.name == "checkpoint")
      flag.type_name(kDirectoryPlaceholder);
    else
      set_keywords(flag, [name = option.name] { return list_option_keywords(name); });
  }
}

std::string describe_data_files() {
  return tables::is_parquet_supported() ? "Parquet, CSV or TSV files, the latter two plain or gzip"
                                        : "CSV or TSV files, plain or gzip";
}

void add_input_options(CLI::App& command, InputArguments& input, const std::string& name) {
  const char* const help_group = "Input options";
  command.add_option(name, input.paths, describe_data_files())
      ->type_name(kFilePlaceholder)
      ->required(name == "DATA")
      ->allow_extra_args(name == "DATA");
  const auto set_header = [&input](std::int64_t flag_count) { input.has_header = flag_count > 0; };
  command
      .add_flag_function("--header,!--no-header", set_header,
                         "Whether the first line is a header; if not, columns are named 1, 2, ...")
      ->group(help_group);
  command
      .add_option("--skip-lines", input.skipped_lines,
                  "Lines to skip in each file, such as 1-3,250; FILE:250 for one file")
      ->group(help_group);
  command
      .add_option("--encoding", input.encoding,
                  "Text encoding, such as windows-1252 (default: UTF-8)")
      ->group(help_group);
  command.add_option("--decimal", input.decimal_separator, "Decimal separator: . (default) or ,")
      ->group(help_group);
  command
      .add_option("--thousands", input.thousands_separator, "Thousands separator: , . ' or space")
      ->group(help_group);
  command
      .add_option("--delimiter", input.delimiter,
                  "One character, tab, or space for aligned columns (default: auto-detected)")
      ->group(help_group);
  add_optional_option(
      command, "--missing", input.missing_tokens,
      fmt::format("Missing-value tokens, besides an empty cell (default: {}, or as in training)",
                  fmt::join(MissingValues().tokens(), ",")))
      ->type_name("A,B")
      ->group(help_group);
}

void add_column_options(CLI::App& command, tables::ColumnArguments& columns) {
  add_list_option(command, "--target", columns.targets, "Target column or columns");
  add_optional_option(command, "--event", columns.event,
                      "For a survival forest, whose target is a time: the column with 1, true or "
                      "yes for an event, and 0, false or no for a censored row");
  std::map<std::string, Task> tasks;
  for (const Task task : {Task::classification, Task::regression, Task::survival, Task::anomaly})
    tasks.emplace(get_task_name(task), task);
  const auto set_task = [&columns, tasks](const std::string& name) {
    columns.task = tasks.at(name);
  };
  command
      .add_option_function<std::string>(
          "--task", set_task,
          "Default: inferred from the target. anomaly trains an isolation forest, without a target")
      ->check(CLI::IsMember(tasks));
  add_list_option(command, "--ignore", columns.ignored, "Columns to exclude from the features");
  add_list_option(command, "--categorical", columns.categorical, "Columns to treat as categorical");
  add_list_option(command, "--numeric", columns.numeric,
                  "Columns to parse as numbers, or as timestamps if they contain ISO 8601 dates");
  add_optional_option(command, "--group", columns.group,
                      "Column of group ids; the rows of a group are sampled together");
  add_optional_option(command, "--weight", columns.weight, "Column of row weights");
}

void add_sampling_column_options(CLI::App& command, SamplingColumnArguments& columns) {
  add_optional_option(command, "--weight", columns.weight_column,
                      "Column of row weights (default: as in training)");
  add_optional_option(command, "--group", columns.group_column,
                      "Column of group ids (default: as in training)");
}

void add_model_options(CLI::App& command, ModelArguments& model) {
  command.add_option("MODEL", model.path, "Model file")->type_name(kFilePlaceholder)->required();
  add_mmap_flag(command, model.load_options);
}

void add_mmap_flag(CLI::App& command, LoadOptions& load_options) {
  command.add_flag("--mmap", load_options.mmap,
                   "Memory-map the model; the file must not be overwritten while in use");
}

void add_threads_option(CLI::App& command, int& thread_count) {
  command.add_option("--threads", thread_count, "Maximum number of threads; 0 for all cores");
}

void add_memory_options(CLI::App& command, ResourceArguments& resources) {
  add_resource_option(command, "memory", &Options::memory, resources.memory_limit);
  add_resource_option(command, "scratch", &Options::scratch, resources.scratch_directory);
}

void add_resource_options(CLI::App& command, ResourceArguments& resources) {
  add_resource_option(command, "threads", &Options::threads, resources.thread_count);
  add_memory_options(command, resources);
}

void add_output_option(CLI::App& command, std::string& output_path, const std::string& help) {
  command.add_option("-o,--output", output_path, help)->type_name(kFilePlaceholder)->required();
}

void add_json_flag(CLI::App& command, bool& should_print_json) {
  command.add_flag("--json", should_print_json, "Print the result as JSON");
}

void add_row_output_options(CLI::App& command, RowOutputArguments& output) {
  command
      .add_option(
          "-o,--output", output.path,
          fmt::format("CSV file to write, or .tsv, or either with .gz{} (default: standard output)",
                      tables::is_parquet_supported() ? ", or .parquet" : ""))
      ->type_name(kFilePlaceholder);
  command.add_flag(
      "--escape-formulas,!--no-escape-formulas", output.should_escape_formulas,
      "Prefix ' to strings that a spreadsheet would evaluate as formulas (default: true)");
  add_list_option(command, "--keep", output.passthrough_columns, "Columns to copy to the output");
}

}  // namespace weald::cli
