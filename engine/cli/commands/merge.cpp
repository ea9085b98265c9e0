#include <map>

#include "cli/commands/commands.hpp"
#include "cli/input/model_loading.hpp"
#include "cli/input/training_data.hpp"
#include "cli/memory_limit.hpp"
#include "cli/output/model_output.hpp"
#include "cli/output/output_check.hpp"
#include "model/model.hpp"
#include "util/disk.hpp"

namespace weald::cli {
namespace {

struct MergeArguments {
  std::vector<std::string> shard_paths;
  LoadOptions load_options;
  OutputArguments output;
  InputArguments input;  ///< --data, which is optional.
  ResourceArguments resources;
  std::map<std::string_view, std::string> postprocessing_options;  ///< Values by option name.
};

void define_merge_flags(CLI::App& command, MergeArguments& arguments) {
  command.add_option("MODEL", arguments.shard_paths, "Shards trained with different --first-tree")
      ->type_name(kFilePlaceholder)
      ->required();
  add_output_option(command, arguments.output.path, "Model file to write");
  add_mmap_flag(command, arguments.load_options);
  add_input_options(command, arguments.input, "--data");
  command.get_option("--data")->description(
      "The training file, to score the merged forest out of bag");
  for (const OptionDescription& option : Options().describe()) {
    if (option.name != "calibration" && option.name != "decision_threshold") continue;
    add_library_option(command, option, [&arguments, name = option.name](const std::string& value) {
      Options parsed_options;
      parsed_options.set(name, value);
      parsed_options.validate();
      arguments.postprocessing_options[name] = value;
    });
    command.get_option(format_flag(option))->needs("--data");
  }
  add_json_flag(command, arguments.output.should_print_json);
  add_resource_options(command, arguments.resources);
}

/// Scores `forest` out of bag, after it is given the postprocessing that `arguments` selects.
TrainResult score_merged_forest(const Forest& forest, const Dataset& data,
                                const MergeArguments& arguments) {
  const ResourceArguments& resources = arguments.resources;
  if (arguments.postprocessing_options.empty())
    return {forest,
            out_of_bag(forest, data, false, resources.thread_count, resources.memory_limit)};
  Options options = forest.options();
  options.threads = resources.thread_count;
  options.memory = resources.memory_limit;
  for (const auto& [name, value] : arguments.postprocessing_options) options.set(name, value);
  return add_trees(forest, data, options);
}

void run_merge(const MergeArguments& arguments) {
  enforce_memory_limit(arguments.resources.memory_limit.count);
  const auto start_time = std::chrono::steady_clock::now();
  check_output(arguments.output.path, OutputFormat::model,
               {.model_paths = arguments.shard_paths, .data_paths = arguments.input.paths});
  require_disk_space(
      std::array{PlannedFile{arguments.output.path, count_file_bytes(arguments.shard_paths)}});
  const std::vector<Forest> shards = load_spillable_forests(
      arguments.shard_paths, arguments.load_options, arguments.resources, arguments.output.path);
  const Forest forest = [&] {
    try {
      return merge(shards);
    } catch (const OptionError& error) {
      // Report incompatible model files as a data error instead of a usage error.
      throw DataError(error.what());
    }
  }();
  if (arguments.input.paths.empty())
    return save_and_summarize({forest, {}}, {}, arguments.output, "Merged", start_time);
  require_labeled_bags(forest.model(), "compute out-of-bag scores");
  const Dataset data = read_data_with_schema(
      forest.schema(), {arguments.input, {}, arguments.resources, arguments.output.path});
  save_and_summarize(score_merged_forest(forest, data, arguments), {&data, arguments.resources},
                     arguments.output, "Merged", start_time);
}

}  // namespace

void add_merge_command(CLI::App& app) {
  add_command(
      app,
      {.name = "merge",
       .summary = "Merge forests that were trained in shards",
       .example = "weald train iris.csv --target species --trees 60 -o a.weald\n"
                  "weald train iris.csv --target species --trees 40 --first-tree 60 -o b.weald\n"
                  "weald merge a.weald b.weald --data iris.csv -o all.weald"},
      define_merge_flags, run_merge);
}

}  // namespace weald::cli
