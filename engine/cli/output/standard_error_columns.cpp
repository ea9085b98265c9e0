#include "cli/output/standard_error_columns.hpp"

#include "cli/flags.hpp"
#include "cli/input/training_data.hpp"
#include "cli/output/terminal.hpp"

namespace weald::cli {
namespace {

StandardErrors create_standard_errors(const Forest& forest, const StandardErrorArguments& arguments,
                                      InputArguments input, int thread_count) {
  if (arguments.training_paths.empty()) {
    try {
      return StandardErrors(forest, BagInputs(), thread_count);
    } catch (const DataError& error) {
      throw DataError(fmt::format("{}; pass the training file with --training-data", error.what()));
    }
  }
  input.paths = arguments.training_paths;
  const DatasetSource source{
      std::move(input), to_column_arguments(arguments.columns), {thread_count, {}, {}}};
  return {forest, read_data_with_schema(forest.schema(), source), thread_count};
}

}  // namespace

void add_standard_error_options(CLI::App& command, StandardErrorArguments& arguments) {
  CLI::Option* const flag = command.add_flag(
      "--standard-error", arguments.is_enabled,
      "Add a column standard_error, or standard_error_CLASS for each class's probability");
  CLI::Option* const training_data =
      command
          .add_option("--training-data", arguments.training_paths,
                      "For --standard-error: the training file, if training had weights or groups")
          ->allow_extra_args(false)
          ->type_name("FILE")
          ->needs(flag);
  add_sampling_column_options(command, arguments.columns);
  for (const char* name : {"--weight", "--group"}) command.get_option(name)->needs(training_data);
}

void append_standard_error_columns(const Forest& forest, const StandardErrorArguments& arguments,
                                   const InputArguments& input, int thread_count,
                                   std::vector<ColumnGroup>& groups) {
  if (!arguments.is_enabled) return;
  const StandardErrors standard_errors =
      create_standard_errors(forest, arguments, input, thread_count);
  const Schema& schema = forest.schema();
  ColumnGroup& group = groups.emplace_back();
  group.values_per_row = standard_errors.get_values_per_row();
  for (std::size_t output_index = 0; output_index < schema.outputs.size(); ++output_index) {
    const std::string name = "standard_error" + get_output_suffix(schema, output_index);
    if (schema.outputs[output_index].classes.empty()) group.columns.push_back({name});
    for (const std::string& label : schema.outputs[output_index].classes)
      group.columns.push_back({fmt::format("{}_{}", name, label)});
  }
  group.compute = [=, has_warned = false](MatrixView x, std::span<double> values) mutable {
    const std::string warning = standard_errors.predict(x, values, thread_count).format_warning();
    if (!warning.empty() && !std::exchange(has_warned, true)) print_diagnostic("warning", warning);
  };
}

}  // namespace weald::cli
