#include "cli/commands/train_arguments.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "cli/input/training_data.hpp"
#include "cli/output/output_check.hpp"
#include "weald/survival.hpp"

namespace weald::cli {
namespace {

/// Converts NAME=SIGN,NAME=SIGN to one sign per feature. A plain list of signs is returned
/// unchanged.
std::string resolve_constraint_signs(const std::string& constraints, const Schema& schema) {
  if (constraints.find('=') == std::string::npos) return constraints;
  std::vector<std::string> signs(schema.features.size(), "0");
  std::istringstream stream(constraints);
  for (std::string entry; std::getline(stream >> std::ws, entry, ',');) {
    const std::size_t equals_offset = entry.rfind('=');
    const auto feature =
        std::ranges::find(schema.features, entry.substr(0, equals_offset), &Feature::name);
    if (equals_offset == std::string::npos || feature == schema.features.end()) {
      throw OptionError(fmt::format(
          "--monotonic-cst: {} in '{}'; expected FEATURE=1 or FEATURE=-1",
          equals_offset == std::string::npos ? "missing '='" : "unknown feature", entry));
    }
    signs[feature - schema.features.begin()] = entry.substr(equals_offset + 1);
  }
  return fmt::to_string(fmt::join(signs, ","));
}

/// Returns the feature names in --monotonic-cst.
std::vector<std::string> list_constrained_features(const std::string& constraints) {
  std::vector<std::string> names;
  std::istringstream stream(constraints);
  for (std::string entry; std::getline(stream >> std::ws, entry, ',');) {
    if (const std::size_t equals_offset = entry.rfind('='); equals_offset != std::string::npos)
      names.push_back(entry.substr(0, equals_offset));
  }
  return names;
}

}  // namespace

void define_train_flags(CLI::App& command, TrainArguments& arguments) {
  add_input_options(command, arguments.input);
  add_column_options(command, arguments.columns);
  add_json_flag(command, arguments.output.should_print_json);
  command.get_option("DATA")->description(describe_data_files() +
                                          ", or one file from weald prepare");
  add_output_option(command, arguments.output.path, "Model file to write");
  for (const OptionDescription& option : Options().describe()) {
    if (option.name == "monotonic_cst") {
      command
          .add_option(
              "--monotonic-cst", arguments.monotonic_constraints,
              "Comma-separated constraints: FEATURE=1 for increasing, FEATURE=-1 for decreasing")
          ->group("Forest");
    } else if (option.name != "oob_probabilities") {
      add_library_option(command, option,
                         [&arguments, name = option.name](const std::string& value) {
                           arguments.options.set(name, value);
                           arguments.explicit_options.insert(name);
                         });
    }
  }
}

void check_model_output(const TrainArguments& arguments) {
  check_output(
      arguments.output.path, OutputFormat::model,
      {.data_paths = arguments.input.paths, .checkpoint_directory = arguments.options.checkpoint});
}

Dataset read_training_data(const TrainArguments& arguments) {
  const Options& options = arguments.options;
  const ResourceArguments resources{options.threads, options.memory, options.scratch};
  return read_dataset({arguments.input, arguments.columns, resources, arguments.output.path},
                      options, list_constrained_features(arguments.monotonic_constraints));
}

Options resolve_options(const Dataset& data, const TrainArguments& arguments) {
  Options options = arguments.options;
  if (data.schema().task == Task::survival) {
    for (const char* name : {"min_samples_split", "min_samples_leaf"}) {
      if (!arguments.explicit_options.contains(name))
        options.set_value(name, make_survival_options().get_value(name));
    }
  }
  options.set("monotonic_cst",
              resolve_constraint_signs(arguments.monotonic_constraints, data.schema()));
  options.validate();
  options.scratch = get_scratch_directory(options.scratch, arguments.output.path);
  return options;
}

}  // namespace weald::cli
