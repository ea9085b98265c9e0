#include "cli/commands/commands.hpp"
#include "cli/commands/train_arguments.hpp"
#include "cli/memory_limit.hpp"
#include "cli/output/model_output.hpp"
#include "cli/output/progress_bar.hpp"
#include "cli/output/trials.hpp"
#include "tuning/ranking.hpp"
#include "util/disk.hpp"

namespace weald::cli {
namespace {

struct TuneArguments {
  TrainArguments training;
  std::vector<std::string> grid;
  std::optional<Metric> rank_by;
};

void define_tune_flags(CLI::App& command, TuneArguments& arguments) {
  define_train_flags(command, arguments.training);
  add_list_option(command, "--grid", arguments.grid,
                  "An option and its candidate values (default: search the splitter, max-features, "
                  "min-samples-split and the sampling)")
      ->type_name("NAME=A,B");
  const auto set_metric = [&arguments](const std::string& name) {
    arguments.rank_by = parse_metric(name);
  };
  CLI::Option& rank_by = *command.add_option_function<std::string>(
      "--rank-by", set_metric,
      "log-loss (default), error, roc-auc, average-precision, balanced-accuracy or brier-score; "
      "in regression rmse (default), r2 or mae (default with absolute_error); with --event "
      "concordance-index");
  set_keywords(rank_by, [] {
    std::vector<std::string> names;
    for (const MetricDescription& metric : list_metrics()) names.emplace_back(metric.name);
    return names;
  });
}

TrainResult run_grid_search(const Dataset& data, const Options& base_options, const Grid& grid,
                            const TrainArguments& arguments, TrialTable& table) {
  table.candidates = combinations(base_options, grid);
  for (const GridAxis& axis : grid) table.option_names.push_back(axis.name);
  // The selected model is not known yet, so the job is rejected only if no candidate fits.
  check_disk_space(
      data,
      std::ranges::min(table.candidates, {},
                       [&](const Options& options) { return estimate(data, options).model_bytes; }),
      arguments.output.path);
  TuneResult result =
      tune(data, table.candidates, table.rank_by, ProgressBar().start(base_options.trees));
  table.trials = std::move(result.trials);
  return std::move(result.best);
}

TrainResult run_default_search(const Dataset& data, const Options& base_options,
                               const TrainArguments& arguments, TrialTable& table) {
  check_disk_space(data, base_options, arguments.output.path);
  const SearchSettings settings{
      .rank_by = table.rank_by,
      .fixed_options{arguments.explicit_options.begin(), arguments.explicit_options.end()}};
  SearchResult result = tune(data, base_options, settings, ProgressBar().start(base_options.trees));
  table.option_names = std::move(result.option_names);
  table.candidates = std::move(result.candidates);
  table.trials = std::move(result.trials);
  table.tree_counts = std::move(result.tree_counts);
  return std::move(result.best);
}

void run_tune(const TuneArguments& tune_arguments) {
  const TrainArguments& arguments = tune_arguments.training;
  enforce_memory_limit(arguments.options.memory.count);
  const auto start_time = std::chrono::steady_clock::now();
  const Grid grid = parse_grid(tune_arguments.grid);
  for (const Options& options : combinations(arguments.options, grid)) options.validate();
  check_model_output(arguments);
  const Dataset data = read_training_data(arguments);
  const Options base_options = resolve_options(data, arguments);
  const Task task = data.schema().task;
  const std::optional<Metric> rank_by =
      apply_criterion_metric(tune_arguments.rank_by, combinations(base_options, grid));
  TrialTable table{.task = task, .rank_by = rank_by.value_or(get_default_metric(task))};
  const TrainResult best = grid.empty()
                               ? run_default_search(data, base_options, arguments, table)
                               : run_grid_search(data, base_options, grid, arguments, table);
  if (!arguments.output.should_print_json) print_trials(table);
  save_and_summarize(best, RankingInput::from_options(data, base_options), arguments.output,
                     "Best model:", start_time, make_trials_json(table));
}

}  // namespace

void add_tune_command(CLI::App& app) {
  add_command(
      app,
      {.name = "tune",
       .summary = "Search the options, and save the model with the best out-of-bag score",
       .example = "weald tune iris.csv --target species --grid min-samples-leaf=1,5 -o best.weald"},
      define_tune_flags, run_tune);
}

}  // namespace weald::cli
