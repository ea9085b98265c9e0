#include "cli/commands/commands.hpp"
#include "cli/commands/train_anomaly.hpp"
#include "cli/commands/train_arguments.hpp"
#include "cli/memory_limit.hpp"
#include "cli/output/model_output.hpp"
#include "cli/output/progress_bar.hpp"
#include "cli/output/terminal.hpp"
#include "util/disk.hpp"
#include "util/memory.hpp"

namespace weald::cli {
namespace {

/// Logs the estimated memory and model size of a large job. Throws if the job cannot fit in memory.
void log_memory_estimate(const Dataset& data, const Options& options) {
  constexpr std::uint64_t kLargeJobBytes = 256 << 20;
  const Estimate size_estimate = estimate(data, options);
  if (size_estimate.memory_bytes < kLargeJobBytes && options.memory.count == 0) return;
  log_note("estimated memory up to {}, and model size up to {}{}",
           format_byte_size(static_cast<double>(size_estimate.memory_bytes)),
           format_byte_size(static_cast<double>(size_estimate.model_bytes)),
           size_estimate.trains_out_of_core
               ? "; training out of core to stay within the memory limit"
           : size_estimate.spills_trees
               ? "; spilling finished trees to disk to stay within the memory limit"
               : "");
}

ProgressCallback add_resume_logging(ProgressCallback callback) {
  return [callback = std::move(callback)](const Progress& progress) {
    if (progress.trees_done == progress.resumed)
      log_note("resumed {} of {} from the checkpoint", progress.resumed,
               format_count(progress.trees, "tree"));
    return !callback || callback(progress);
  };
}

void run_train(const TrainArguments& arguments) {
  enforce_memory_limit(arguments.options.memory.count);
  const auto start_time = std::chrono::steady_clock::now();
  arguments.options.validate();
  check_model_output(arguments);
  if (arguments.columns.task == Task::anomaly) {
    return save_and_summarize({train_anomaly_forest(arguments), {}}, {}, arguments.output,
                              "Trained", start_time);
  }
  const Dataset data = read_training_data(arguments);
  const Options options = resolve_options(data, arguments);
  log_memory_estimate(data, options);
  check_disk_space(data, options, arguments.output.path);
  if (!options.checkpoint.empty())
    install_termination_handlers(
        "interrupted; the finished trees are in the checkpoint, and the same command resumes from "
        "there");
  const TrainResult result =
      train(data, options, add_resume_logging(ProgressBar().start(options.trees)));
  save_and_summarize(result, RankingInput::from_options(data, options), arguments.output, "Trained",
                     start_time);
}

}  // namespace

void add_train_command(CLI::App& app) {
  add_command(app,
              {.name = "train",
               .summary = "Train a forest on a data file",
               .example = "weald train iris.csv --target species -o iris.weald"},
              define_train_flags, run_train);
}

}  // namespace weald::cli
