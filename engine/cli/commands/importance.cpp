#include "cli/commands/commands.hpp"
#include "cli/input/model_loading.hpp"
#include "cli/input/training_data.hpp"
#include "cli/memory_limit.hpp"
#include "cli/output/progress_bar.hpp"
#include "cli/output/summaries.hpp"
#include "cli/output/terminal.hpp"
#include "model/model.hpp"

namespace weald::cli {
namespace {

struct ImportanceArguments {
  ModelArguments model;
  InputArguments input;
  SamplingColumnArguments columns;
  ResourceArguments resources;
  std::string method = "permutation";
  std::int64_t permutation_count = 0;
  std::int64_t tree_count = 0;
  bool should_print_json = false;
};

void define_importance_flags(CLI::App& command, ImportanceArguments& arguments) {
  add_model_options(command, arguments.model);
  add_input_options(command, arguments.input);
  add_threads_option(command, arguments.resources.thread_count);
  command.get_option("DATA")->description("The training file");
  command
      .add_option("--method", arguments.method,
                  "permutation (default), or corrected for bias-corrected impurity with p-values")
      ->check(CLI::IsMember({"permutation", "corrected"}));
  command.add_option(
      "--permutations", arguments.permutation_count,
      "For corrected: the number of row permutations (default: 99, or 1 for wide data)");
  command.add_option("--trees", arguments.tree_count,
                     "For corrected: the number of trees to train for each permutation");
  add_sampling_column_options(command, arguments.columns);
  add_memory_options(command, arguments.resources);
  add_json_flag(command, arguments.should_print_json);
}

void print_permutation_importance(const Forest& forest, const Dataset& data,
                                  const ImportanceArguments& arguments) {
  const Schema& schema = forest.schema();
  const auto [means, standard_deviations, tree_count] = oob_permutation_importance(
      forest, data, arguments.resources.thread_count, {}, arguments.resources.memory_limit,
      ProgressBar().start(forest.tree_count()));
  const std::vector<std::size_t> ranked_indices = get_top_indices(means, means.size());
  if (arguments.should_print_json) {
    Json features;
    for (const std::size_t i : ranked_indices)
      features.push_back({{"name", get_feature_name(schema, i)},
                          {"mean", means[i]},
                          {"std", standard_deviations[i]}});
    return print_json({{"trees", tree_count}, {"features", features}});
  }
  print_line("Increase in a tree's out-of-bag {} when a feature is permuted, over {}:",
             get_loss_name(schema.task), format_count(tree_count, "tree"));
  print_line("  {:>11}  {:>11}", "mean", "std");
  for (const std::size_t i : ranked_indices)
    print_line("  {:11.4g}  {:11.4g}  {}", means[i], standard_deviations[i],
               get_feature_name(schema, i));
}

void print_corrected_importance(const Forest& forest, const Dataset& data,
                                const ImportanceArguments& arguments) {
  const CorrectedImportanceOptions options{.permutation_count = arguments.permutation_count,
                                           .tree_count = arguments.tree_count,
                                           .threads = arguments.resources.thread_count,
                                           .memory = arguments.resources.memory_limit,
                                           .scratch = arguments.resources.scratch_directory};
  const auto [importances, p_values, permutation_count, tree_count] =
      compute_corrected_importance(forest, data, options, ProgressBar().start());
  const std::vector<std::size_t> ranked_indices = get_top_indices(importances, importances.size());
  if (arguments.should_print_json) {
    Json features;
    for (const std::size_t i : ranked_indices)
      features.push_back({{"name", get_feature_name(forest.schema(), i)},
                          {"importance", importances[i]},
                          {"p_value", p_values[i]}});
    return print_json(
        {{"permutations", permutation_count}, {"trees", tree_count}, {"features", features}});
  }
  print_line("Fraction of the impurity decrease, minus that of a permuted copy, over {} of {}:",
             format_count(permutation_count, "forest"), format_count(tree_count, "tree"));
  print_line("  {:>11}  {:>11}", "importance", "p-value");
  for (const std::size_t i : ranked_indices)
    print_line("  {:11.4g}  {:11.3g}  {}", importances[i], p_values[i],
               get_feature_name(forest.schema(), i));
}

void run_importance(const ImportanceArguments& arguments) {
  const bool is_corrected = arguments.method == "corrected";
  if (!is_corrected && (arguments.permutation_count != 0 || arguments.tree_count != 0))
    throw OptionError("--permutations and --trees need --method corrected");
  enforce_memory_limit(arguments.resources.memory_limit.count);
  const DatasetSource source{arguments.input, to_column_arguments(arguments.columns),
                             arguments.resources};
  const Forest forest = load_spillable_forests({&arguments.model.path, 1},
                                               arguments.model.load_options, arguments.resources)
                            .front();
  require_labeled_bags(forest.model(), is_corrected ? "compute corrected importance"
                                                    : "compute out-of-bag permutation importance");
  const Dataset data = read_data_with_schema(forest.schema(), source);
  is_corrected ? print_corrected_importance(forest, data, arguments)
               : print_permutation_importance(forest, data, arguments);
}

}  // namespace

void add_importance_command(CLI::App& app) {
  add_command(app,
              {.name = "importance",
               .summary = "Rank the features by permutation or bias-corrected importance",
               .example = "weald importance iris.weald iris.csv"},
              define_importance_flags, run_importance);
}

}  // namespace weald::cli
