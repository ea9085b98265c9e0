#include "cli/commands/train_anomaly.hpp"

#include "cli/input/training_data.hpp"
#include "cli/output/diagnostic_log.hpp"
#include "cli/output/progress_bar.hpp"
#include "tables/dataset_conversion.hpp"
#include "tables/inference/training_columns.hpp"
#include "weald/anomaly.hpp"

namespace weald::cli {
namespace {

/// Rejects, before any file is read, the flags that the library does not receive as options.
void check_anomaly_flags(const TrainArguments& arguments) {
  if (!arguments.columns.targets.empty())
    throw OptionError(
        "--target does not apply to an anomaly forest; pass a column of labels to --ignore");
  for (const auto& [flag, is_set] :
       {std::pair("--group", arguments.columns.group.has_value()),
        std::pair("--memory", arguments.options.memory.count > 0),
        std::pair("--monotonic-cst", !arguments.monotonic_constraints.empty())}) {
    if (is_set) throw OptionError(std::string(flag) + " does not apply to an anomaly forest");
  }
  for (const std::string& path : arguments.input.paths) {
    if (Dataset::is_prepared_file(path))
      throw OptionError(path + " is a prepared file, which an anomaly forest cannot read; pass " +
                        describe_data_files());
  }
}

/// Options cannot distinguish its defaults from `--max-samples all` and `--bootstrap`.
Options resolve_anomaly_sampling(const TrainArguments& arguments) {
  Options options = arguments.options;
  options.bootstrap &= arguments.explicit_options.contains("bootstrap");
  if (options.max_samples == Amount::all()) {
    options.max_samples = arguments.explicit_options.contains("max_samples")
                              ? Amount(1.0)
                              : Amount(kDefaultAnomalyBagSize);
  }
  return options;
}

}  // namespace

Forest train_anomaly_forest(const TrainArguments& arguments) {
  check_anomaly_flags(arguments);
  const Options options = resolve_anomaly_sampling(arguments);
  const DatasetSource source{arguments.input,
                             arguments.columns,
                             {options.threads, options.memory, options.scratch},
                             arguments.output.path};
  DiagnosticLog log;
  tables::InputTable table = open_spillable_input(source, nullptr);
  const tables::TrainingColumns columns =
      load_training_columns(table, arguments.columns, {}, log.entries);
  const tables::RowInputs inputs(table, columns.roles, columns.schema, options.threads,
                                 log.entries);
  const Table features =
      make_feature_table(table, columns.roles, columns.schema, 0, columns.roles.features.size());
  const AnomalyDataset data = call_with_file_location(
      table, columns.roles, [&] { return AnomalyDataset(features, inputs.options); });
  return train(data, options, ProgressBar().start(options.trees));
}

}  // namespace weald::cli
