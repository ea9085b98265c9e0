#pragma once

// Declares the flags of the shared argument groups, and registers commands with CLI11.

#include <CLI/CLI.hpp>
#include <functional>
#include <memory>

#include "cli/arguments.hpp"
#include "cli/help/flag_description.hpp"
#include "tables/column_roles.hpp"

namespace weald::cli {

struct CommandHelp {
  const char* name;
  const char* summary;
  /// The shell lines that end --help. A test runs them beside iris.csv and the iris.weald of the
  /// example of train.
  const char* example;
};

/// Adds a subcommand that owns an `Arguments` object. `define_flags` binds the flags to the members
/// of that object, which is passed to `run_command` after parsing.
template <class Arguments>
void add_command(CLI::App& app, const CommandHelp& help,
                 void (*define_flags)(CLI::App&, Arguments&),
                 void (*run_command)(const Arguments&)) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand(help.name, help.summary);
  command.footer(help.example);
  command.callback([arguments, run_command] { run_command(*arguments); });
  define_flags(command, *arguments);
}

template <class T>
CLI::Option* add_optional_option(CLI::App& command, const std::string& name,
                                 std::optional<T>& value, const std::string& help) {
  return command.add_option_function<T>(
      name, [&value](const T& parsed_value) { value = parsed_value; }, help);
}

CLI::Option* add_list_option(CLI::App& command, const std::string& name,
                             std::vector<std::string>& list, const std::string& help);

/// Returns `prefix` and the option's name with hyphens for underscores, such as --max-depth.
std::string format_flag(const OptionDescription& option, std::string_view prefix = "--");

/// Adds the flag of a library option. `set_option` receives the unparsed value.
void add_library_option(CLI::App& command, const OptionDescription& option,
                        const std::function<void(const std::string&)>& set_option);

/// Returns the help text for the data file formats that this process can read.
std::string describe_data_files();
/// Adds the data files and their format flags. `name` is "DATA" for a required positional argument,
/// or else the name of an optional flag.
void add_input_options(CLI::App& command, InputArguments& input, const std::string& name = "DATA");
/// Adds the column role flags of train, tune and prepare.
void add_column_options(CLI::App& command, tables::ColumnArguments& columns);
void add_sampling_column_options(CLI::App& command, SamplingColumnArguments& columns);
void add_model_options(CLI::App& command, ModelArguments& model);
void add_mmap_flag(CLI::App& command, LoadOptions& load_options);
void add_threads_option(CLI::App& command, int& thread_count);
/// Adds --memory and --scratch.
void add_memory_options(CLI::App& command, ResourceArguments& resources);
/// Adds --threads, --memory and --scratch.
void add_resource_options(CLI::App& command, ResourceArguments& resources);
void add_output_option(CLI::App& command, std::string& output_path, const std::string& help);
void add_json_flag(CLI::App& command, bool& should_print_json);
void add_row_output_options(CLI::App& command, RowOutputArguments& output);

}  // namespace weald::cli
