#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/output/anomaly_columns.hpp"
#include "cli/output/row_output.hpp"
#include "cli/output/standard_error_columns.hpp"
#include "cli/output/summaries.hpp"
#include "cli/output/survival_columns.hpp"
#include "cli/output/terminal.hpp"
#include "model/model.hpp"
#include "predict/postprocessing.hpp"

namespace weald::cli {
namespace {

struct PredictArguments : RowCommandArguments {
  bool should_write_probabilities = false;
  std::vector<double> quantiles;
  std::optional<double> coverage;
  bool is_plain = false;
  SurvivalCurveArguments curves;
  StandardErrorArguments standard_error;
};

void define_predict_flags(CLI::App& command, PredictArguments& arguments) {
  add_row_command_options(command, arguments);
  command.add_flag("--proba", arguments.should_write_probabilities,
                   "Add a column p_CLASS for each class");
  command
      .add_option("--quantiles", arguments.quantiles,
                  "Add a column q_LEVEL for each quantile, such as 0.05,0.95")
      ->delimiter(',')
      ->check(CLI::Number)
      ->allow_extra_args(false)
      ->type_name("A,B");
  add_optional_option(
      command, "--interval", arguments.coverage,
      "Add columns lower and upper for a prediction interval with this coverage, such as 0.9");
  command.add_flag("--plain", arguments.is_plain,
                   "Write uncorrected quantiles, and intervals of constant width");
  add_survival_curve_options(command, arguments.curves);
  add_standard_error_options(command, arguments.standard_error);
}

ColumnGroup make_prediction_columns(const Forest& forest, const PredictArguments& arguments) {
  const Schema& schema = forest.schema();
  const int thread_count = arguments.thread_count;
  if (schema.task == Task::anomaly) {
    if (arguments.should_write_probabilities)
      throw OptionError("--proba requires a classification model, got an anomaly forest");
    return make_anomaly_columns(forest, thread_count);
  }
  ColumnGroup group;
  for (std::size_t output_index = 0; output_index < schema.outputs.size(); ++output_index) {
    group.columns.push_back(
        {"prediction" + get_output_suffix(schema, output_index),
         schema.task == Task::classification ? &schema.outputs[output_index] : nullptr});
  }
  if (has_numeric_outputs(schema.task)) {
    if (arguments.should_write_probabilities)
      throw OptionError(fmt::format("--proba requires a classification model, got a {} model",
                                    get_task_name(schema.task)));
    group.values_per_row = schema.outputs.size();
    group.compute = [=](MatrixView x, std::span<double> values) {
      forest.predict(x, values, thread_count);
    };
    return group;
  }

  if (!arguments.should_write_probabilities) {
    group.values_per_row = schema.outputs.size();
    group.compute = [=](MatrixView x, std::span<double> values) {
      std::vector<std::uint32_t> class_ids(values.size());
      forest.predict_class(x, class_ids, thread_count);
      std::ranges::copy(class_ids, values.begin());
    };
    return group;
  }
  for (std::size_t output_index = 0; output_index < schema.outputs.size(); ++output_index) {
    for (const std::string& label : schema.outputs[output_index].classes)
      group.columns.push_back(
          {fmt::format("p{}_{}", get_output_suffix(schema, output_index), label)});
    group.values_per_row += schema.outputs[output_index].classes.size();
  }
  group.compute = [=](MatrixView x, std::span<double> values) {
    forest.predict_proba(x, values, thread_count);
  };
  group.convert = [&schema, &thresholds = forest.get_postprocessing().thresholds](
                      std::span<const double> probabilities, std::span<double> fields) {
    std::ranges::copy(probabilities, fields.subspan(schema.outputs.size()).begin());
    for_each_predicted_class(schema, thresholds, probabilities.data(),
                             [&](std::size_t output_index, std::uint32_t class_id, auto) {
                               fields[output_index] = class_id;
                             });
  };
  return group;
}

ColumnGroup make_quantile_columns(const Quantiles& quantiles, const PredictArguments& arguments) {
  ColumnGroup group{.columns = {}, .values_per_row = arguments.quantiles.size()};
  for (const double quantile : arguments.quantiles)
    group.columns.push_back({fmt::format("q_{}", quantile)});
  group.compute = [&arguments, quantiles](MatrixView x, std::span<double> values) {
    quantiles.predict(x, arguments.quantiles, values, arguments.thread_count);
  };
  return group;
}

ColumnGroup make_interval_columns(const Intervals& intervals, double coverage, int thread_count) {
  return {.columns = {{"lower"}, {"upper"}},
          .values_per_row = 2,
          .compute = [=](MatrixView x, std::span<double> bounds) {
            intervals.predict(x, coverage, bounds, thread_count);
          }};
}

/// Returns the columns of --quantiles and --interval.
std::vector<ColumnGroup> make_uncertainty_columns(const Forest& forest,
                                                  const PredictArguments& arguments) {
  if (!arguments.coverage && arguments.quantiles.empty()) {
    if (arguments.is_plain) throw OptionError("--plain requires --quantiles or --interval");
    return {};
  }
  if (forest.schema().task == Task::survival)
    throw OptionError("a survival model has no --quantiles or --interval; use --survival");
  if (!forest.options().quantiles) {
    require_labeled_bags(forest.model(), "compute quantiles or intervals");
    throw OptionError(
        "--quantiles and --interval require a regression model that was trained with --quantiles");
  }
  const int thread_count = arguments.thread_count;
  const auto method = arguments.is_plain ? UncertaintyMethod::plain : UncertaintyMethod::corrected;
  std::vector<ColumnGroup> groups;
  std::optional<Quantiles> quantiles;
  if (!arguments.quantiles.empty())
    groups.push_back(
        make_quantile_columns(quantiles.emplace(forest, method, thread_count), arguments));
  if (arguments.coverage) {
    groups.push_back(make_interval_columns(
        quantiles ? Intervals(*quantiles, thread_count) : Intervals(forest, method, thread_count),
        *arguments.coverage, thread_count));
  }
  // Compute zero rows, to reject an invalid probability before any data is read or written.
  for (const ColumnGroup& group : groups)
    group.compute(MatrixView::row_major<double>(nullptr, 0, forest.schema().features.size()), {});
  if (quantiles && !quantiles->get_warning().empty()) log_note("{}", quantiles->get_warning());
  return groups;
}

void run_predict(const PredictArguments& arguments) {
  const Forest forest = Forest::load(arguments.model.path, arguments.model.load_options);
  std::vector groups = make_uncertainty_columns(forest, arguments);
  groups.insert(groups.begin(), make_prediction_columns(forest, arguments));
  append_survival_columns(forest, arguments.curves, arguments.thread_count, groups);
  check_row_output(arguments.output, {.data_paths = arguments.standard_error.training_paths});
  append_standard_error_columns(forest, arguments.standard_error, arguments.input,
                                arguments.thread_count, groups);
  write_rows(forest, arguments, groups);
}

}  // namespace

void add_predict_command(CLI::App& app) {
  add_command(app,
              {.name = "predict",
               .summary = "Write a prediction for each row of a data file",
               .example = "weald predict iris.weald iris.csv --proba -o predictions.csv"},
              define_predict_flags, run_predict);
}

}  // namespace weald::cli
