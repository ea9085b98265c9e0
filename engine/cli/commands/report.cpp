#include <filesystem>

#include "cli/commands/commands.hpp"
#include "cli/input/model_loading.hpp"
#include "cli/memory_limit.hpp"
#include "cli/output/output_check.hpp"
#include "cli/output/terminal.hpp"
#include "cli/report/anomaly_sections.hpp"
#include "cli/report/page.hpp"

namespace weald::cli {
namespace {

struct ReportArguments {
  ModelArguments model;
  InputArguments input;
  std::string output_path;
  SamplingColumnArguments columns;
  ResourceArguments resources;
};

void define_report_flags(CLI::App& command, ReportArguments& arguments) {
  add_model_options(command, arguments.model);
  add_input_options(command, arguments.input);
  add_threads_option(command, arguments.resources.thread_count);
  command.get_option("DATA")->description("The training file, or other labelled data");
  add_output_option(command, arguments.output_path, "HTML file to write");
  add_sampling_column_options(command, arguments.columns);
  add_memory_options(command, arguments.resources);
}

Markup render_report(const Forest& forest, const ReportArguments& arguments) {
  const std::string model_name = std::filesystem::path(arguments.model.path).filename();
  if (forest.schema().task == Task::anomaly) {
    if (arguments.columns.weight_column || arguments.columns.group_column)
      throw OptionError("--weight and --group do not apply to the report of an anomaly forest");
    return render_page(
        forest, model_name,
        render_anomaly_sections(forest, arguments.input, arguments.resources.thread_count));
  }
  const DatasetSource source{arguments.input, to_column_arguments(arguments.columns),
                             arguments.resources, arguments.output_path};
  const ReportData report(forest, source);
  if (report.mode == EvaluationMode::training_rows) {
    log_note("the report shows training scores, not out-of-bag ones, because {}",
             report.oob_unavailable_reason);
  }
  return render_page(report, model_name);
}

void run_report(const ReportArguments& arguments) {
  enforce_memory_limit(arguments.resources.memory_limit.count);
  check_output(arguments.output_path, OutputFormat::html,
               {.model_paths = {arguments.model.path}, .data_paths = arguments.input.paths});
  const Markup page = render_report(
      load_resident_forest(arguments.model, arguments.resources.memory_limit), arguments);
  OutputFile file(arguments.output_path);
  file.write(page.source);
  file.commit();
}

}  // namespace

void add_report_command(CLI::App& app) {
  add_command(app,
              {.name = "report",
               .summary = "Write an HTML page on a model's scores and features",
               .example = "weald report iris.weald iris.csv -o report.html"},
              define_report_flags, run_report);
}

}  // namespace weald::cli
