#include "cli/commands/commands.hpp"
#include "cli/input/read_options.hpp"
#include "cli/output/coverage.hpp"
#include "cli/output/diagnostic_log.hpp"
#include "cli/output/metric_tables.hpp"
#include "cli/output/summaries.hpp"
#include "cli/output/terminal.hpp"
#include "model/anomaly.hpp"
#include "tables/dataset_conversion.hpp"
#include "tables/schema_binding.hpp"

namespace weald::cli {
namespace {

struct EvaluateArguments {
  ModelArguments model;
  InputArguments input;
  int thread_count = 0;
  std::optional<std::string> weight_column;
  bool should_print_json = false;
};

void define_evaluate_flags(CLI::App& command, EvaluateArguments& arguments) {
  add_model_options(command, arguments.model);
  add_input_options(command, arguments.input);
  add_threads_option(command, arguments.thread_count);
  add_optional_option(command, "--weight", arguments.weight_column, "Column of row weights");
  add_json_flag(command, arguments.should_print_json);
}

/// Also adds the rows to `coverage`, if it has a value.
Metrics evaluate_files(const Forest& forest, const EvaluateArguments& arguments,
                       std::optional<CoverageEvaluation>& coverage) {
  const int thread_count = arguments.thread_count;
  DiagnosticLog log;
  tables::InputTable table = open_input(arguments.input, &forest.schema(), thread_count,
                                        tables::InputTable::LoadMode::one_batch);
  tables::ColumnRoles roles = bind_columns(table, forest.schema(), /*needs_targets=*/true);
  if (arguments.weight_column)
    roles.weight = table.find_column<OptionError>(*arguments.weight_column, "--weight names");
  Evaluation evaluation(forest);
  std::size_t row_count = 0;
  do {
    load_with_schema(table, roles, forest.schema(), log.entries);
    row_count += table.row_count();
    const Matrix x = encode_features(table, roles, forest, log.entries);
    const Targets targets = make_targets(table, roles, log.entries);
    call_with_file_location(
        table, roles, [&] { evaluation.add(x, targets, get_weights(table, roles), thread_count); });
    if (coverage)
      coverage->add_rows(x, targets[0].values(), get_weights(table, roles), thread_count);
    log.merge_entries();
  } while (table.advance_batch());
  if (row_count == 0) throw DataError(table.path() + ": no row has a value for the target");
  return evaluation.metrics();
}

void run_evaluate(const EvaluateArguments& arguments) {
  const Forest forest = Forest::load(arguments.model.path, arguments.model.load_options);
  require_targets(forest.model(), "evaluate");
  const Schema& schema = forest.schema();
  std::optional coverage = make_coverage_evaluation(forest, arguments.thread_count);
  const Metrics metrics = evaluate_files(forest, arguments, coverage);
  if (metrics.unknown_labels > 0) {
    log_note("{} in the file counted as misclassified: not among the model's classes",
             format_count(metrics.unknown_labels, "label"));
  }
  if (arguments.should_print_json) {
    Json json{{"rows", metrics.rows}, {"metrics", make_metrics_json(schema, metrics)}};
    if (coverage) json["coverage"] = make_coverage_json(coverage->compute_coverages());
    return print_json(json);
  }
  print_line("{}: {}", format_count(metrics.rows, "row"), format_headline(schema, metrics));
  print_metric_table(schema.task, metrics);
  for (std::size_t output_index = 0; output_index < metrics.confusion.size(); ++output_index) {
    print_class_table(schema.outputs[output_index], metrics.classes[output_index]);
    print_confusion(schema.outputs[output_index], metrics.confusion[output_index]);
  }
  if (coverage) print_coverage(coverage->compute_coverages());
}

}  // namespace

void add_evaluate_command(CLI::App& app) {
  add_command(app,
              {.name = "evaluate",
               .summary = "Score a model on labelled data",
               .example = "weald evaluate iris.weald iris.csv"},
              define_evaluate_flags, run_evaluate);
}

}  // namespace weald::cli
