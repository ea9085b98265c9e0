#include "cli/commands/commands.hpp"
#include "cli/input/training_data.hpp"
#include "cli/memory_limit.hpp"
#include "cli/output/output_check.hpp"
#include "cli/output/summaries.hpp"
#include "cli/output/terminal.hpp"

namespace weald::cli {
namespace {

struct PrepareArguments {
  InputArguments input;
  tables::ColumnArguments columns;
  OutputArguments output;
  ResourceArguments resources;
};

void define_prepare_flags(CLI::App& command, PrepareArguments& arguments) {
  add_input_options(command, arguments.input);
  add_column_options(command, arguments.columns);
  add_json_flag(command, arguments.output.should_print_json);
  add_output_option(command, arguments.output.path, "Prepared file to write");
  add_resource_options(command, arguments.resources);
}

void run_prepare(const PrepareArguments& arguments) {
  enforce_memory_limit(arguments.resources.memory_limit.count);
  check_output(arguments.output.path, OutputFormat::prepared_data,
               {.data_paths = arguments.input.paths});
  const auto [task, row_count, feature_count] = prepare_training_data(
      {arguments.input, arguments.columns, arguments.resources, arguments.output.path});
  if (arguments.output.should_print_json)
    return print_json(
        {{"task", get_task_name(task)}, {"rows", row_count}, {"features", feature_count}});
  print_line("Saved {} and {} for {} in {}", format_count(row_count, "row"),
             format_count(feature_count, "feature"), get_task_name(task), arguments.output.path);
}

}  // namespace

void add_prepare_command(CLI::App& app) {
  add_command(app,
              {.name = "prepare",
               .summary = "Presort data files into one file that train and tune memory-map",
               .example = "weald prepare iris.csv --target species -o iris.prepared\n"
                          "weald train iris.prepared -o model.weald"},
              define_prepare_flags, run_prepare);
}

}  // namespace weald::cli
