#include "cli/commands/commands.hpp"
#include "cli/output/progress_bar.hpp"
#include "cli/output/row_output.hpp"
#include "cli/output/summaries.hpp"
#include "cli/output/terminal.hpp"
#include "util/thread_arena.hpp"

namespace weald::cli {
namespace {

struct ExplainArguments : RowCommandArguments {
  std::optional<std::string> explained_class;
};

void define_explain_flags(CLI::App& command, ExplainArguments& arguments) {
  add_row_command_options(command, arguments);
  add_optional_option(command, "--class", arguments.explained_class,
                      "Explain only the probability of this class");
}

/// A class or regression output to explain. `index` is its offset in the prediction vector.
struct ExplainedOutput {
  std::size_t index;
  std::string suffix;
};

std::vector<ExplainedOutput> select_explained_outputs(
    const Schema& schema, const std::optional<std::string>& selected_class) {
  std::vector<ExplainedOutput> explained_outputs;
  std::size_t prediction_index = 0;
  for (std::size_t output_index = 0; output_index < schema.outputs.size(); ++output_index) {
    const std::string suffix = get_output_suffix(schema, output_index);
    if (has_numeric_outputs(schema.task) && !selected_class)
      explained_outputs.push_back({output_index, suffix});
    for (const std::string& label : schema.outputs[output_index].classes) {
      if (!selected_class || schema.outputs[output_index].class_id(*selected_class) ==
                                 schema.outputs[output_index].class_id(label))
        explained_outputs.push_back({prediction_index, fmt::format("{}_{}", suffix, label)});
      ++prediction_index;
    }
  }
  if (explained_outputs.empty())
    throw OptionError(fmt::format("the model has no class '{}'; weald inspect lists its classes",
                                  selected_class.value_or("")));
  return explained_outputs;
}

/// Computes SHAP values in slices of rows, and shows how many of the loaded rows are done.
class ShapProgress {
 public:
  explicit ShapProgress(const ExplainArguments& arguments)
      : thread_count_(arguments.thread_count),
        min_slice_row_count_(kSliceRowsPerThread * ThreadArena(thread_count_).size()),
        is_shown_(!arguments.output.path.empty() || !is_terminal(stdout)) {}

  void add_loaded_rows(std::size_t row_count) {
    progress_.trees += row_count;
    if (is_shown_) progress_bar_.update(progress_);
  }

  void compute_values(const Explainer& explainer, MatrixView x, std::span<double> values) {
    const std::size_t values_per_row = x.columns() * explainer.base_values().size();
    for (std::size_t first_row = 0, row_count = 0; first_row < x.rows(); first_row += row_count) {
      // The last slice includes the remainder, because very few rows are rounded differently.
      row_count = x.rows() - first_row;
      if (row_count >= 2 * min_slice_row_count_) row_count = min_slice_row_count_;
      explainer.shap_values(x.slice(first_row, row_count),
                            values.subspan(first_row * values_per_row, row_count * values_per_row),
                            thread_count_);
      progress_.trees_done += row_count;
      if (is_shown_) progress_bar_.update(progress_);
    }
  }

 private:
  static constexpr std::size_t kSliceRowsPerThread = 256;

  int thread_count_;
  std::size_t min_slice_row_count_;
  bool is_shown_;  ///< False if the rows are written to the terminal, where the bar would mix with
                   ///< them.
  ProgressBar progress_bar_{"loaded rows"};
  Progress progress_;
};

void run_explain(const ExplainArguments& arguments) {
  const Forest forest = Forest::load(arguments.model.path, arguments.model.load_options);
  const Schema& schema = forest.schema();
  const std::vector<ExplainedOutput> explained_outputs =
      select_explained_outputs(schema, arguments.explained_class);
  const Explainer explainer(forest, arguments.thread_count);
  const std::span<const double> base_values = explainer.base_values();
  ColumnGroup group{.columns = {}, .values_per_row = schema.features.size() * base_values.size()};
  for (const ExplainedOutput& explained : explained_outputs) {
    group.columns.push_back({"base" + explained.suffix});
    for (std::size_t feature_index = 0; feature_index < schema.features.size(); ++feature_index)
      group.columns.push_back(
          {fmt::format("shap_{}{}", get_feature_name(schema, feature_index), explained.suffix)});
  }
  ShapProgress progress(arguments);
  group.compute = [&](MatrixView x, std::span<double> values) {
    progress.compute_values(explainer, x, values);
  };
  group.convert = [&](std::span<const double> values, std::span<double> fields) {
    for (auto field = fields.begin(); const ExplainedOutput& explained : explained_outputs) {
      *field++ = base_values[explained.index];
      for (std::size_t i = explained.index; i < values.size(); i += base_values.size())
        *field++ = values[i];
    }
  };
  write_rows(forest, arguments, std::span(&group, 1),
             [&](std::size_t row_count) { progress.add_loaded_rows(row_count); });
}

}  // namespace

void add_explain_command(CLI::App& app) {
  add_command(app,
              {.name = "explain",
               .summary = "Write SHAP values for each row of a data file",
               .example = "weald explain iris.weald iris.csv --class setosa -o shap.csv"},
              define_explain_flags, run_explain);
}

}  // namespace weald::cli
