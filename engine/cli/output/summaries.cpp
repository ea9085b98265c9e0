#include "cli/output/summaries.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "cli/output/metric_tables.hpp"
#include "cli/output/terminal.hpp"
#include "model/anomaly.hpp"
#include "tables/column_roles.hpp"

namespace weald::cli {
namespace {

Json make_confusion_json(const Output& output, const Confusion& confusion) {
  Json cells = Json::array();
  for (const auto& [class_pair, row_count] : confusion.counts) {
    cells.push_back({{"actual", output.classes[class_pair.first]},
                     {"predicted", output.classes[class_pair.second]},
                     {"rows", row_count}});
  }
  return cells;
}

}  // namespace

std::string_view get_loss_name(Task task) {
  if (task == Task::survival) return "discordance";
  return task == Task::regression ? "mean squared error" : "error";
}

std::string get_feature_name(const Schema& schema, std::size_t feature_index) {
  const std::string& name = schema.features[feature_index].name;
  return name.empty() ? fmt::to_string(feature_index + 1) : name;
}

std::vector<std::size_t> get_top_indices(std::span<const double> scores, std::size_t max_count) {
  std::vector<std::size_t> indices(scores.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::stable_sort(indices, std::greater(), [&](std::size_t i) { return scores[i]; });
  indices.resize(std::min(indices.size(), max_count));
  return indices;
}

void print_json(const Json& json) {
  write_output(json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n');
}

Json make_scores_json(Task task, const MetricValues& values) {
  Json json;
  for (const MetricDescription& description : list_metrics(task))
    json[std::string(description.name)] = description.get_value(values);
  return json;
}

Json make_metrics_json(const Schema& schema, const Metrics& metrics) {
  Json json = make_scores_json(schema.task, metrics);
  json["baseline"] = make_scores_json(schema.task, metrics.baseline);
  if (!metrics.classes.empty()) json["classes"] = make_classes_json(schema, metrics);
  if (metrics.confusion.size() == 1)
    json["confusion"] = make_confusion_json(schema.outputs[0], metrics.confusion[0]);
  return json;
}

Json make_forest_json(const Forest& forest, const std::optional<OutOfBag>& oob,
                      double elapsed_seconds) {
  const Schema& schema = forest.schema();
  Json json{{"task", get_task_name(schema.task)},
            {"rows", forest.training_rows()},
            {"features", schema.features.size()},
            {"trees", forest.tree_count()},
            {"seconds", elapsed_seconds},
            {"simd", simd_name()},
            {"oob", nullptr}};
  if (forest.is_imported()) json["rows"] = nullptr;
  if (oob && oob->metrics) json["oob"] = make_metrics_json(schema, *oob->metrics);
  if (oob && !oob->curve.empty()) json["oob_curve"] = oob->curve;
  if (oob) json["oob_unscored_rows"] = oob->unscored_rows;
  if (oob && !oob->metrics) json["why_no_oob"] = oob->metrics_unavailable_reason;
  return json;
}

std::string format_metrics(Task task, const Metrics& metrics) {
  if (task == Task::survival) return "concordance index " + format_score(metrics.concordance_index);
  if (task == Task::regression)
    return fmt::format("RMSE {:.6g}, R² {:.4f}", metrics.rmse, metrics.r2);
  return fmt::format("error {:.2f}%, log-loss {:.4f}", 100 * metrics.error, metrics.log_loss);
}

void print_confusion(const Output& output, const Confusion& confusion) {
  constexpr std::size_t kMaxClasses = 12;
  if (output.classes.size() > kMaxClasses) return;
  std::vector<std::string> labels;
  std::size_t column_width = 6;
  for (const std::string& label : output.classes)
    column_width =
        std::max(column_width, labels.emplace_back(escape_control_characters(label)).size());
  for (const auto& [class_pair, row_count] : confusion.counts)
    column_width = std::max(column_width, fmt::formatted_size("{}", row_count));
  const auto print_row = [&](std::string_view row_label, const auto& cells) {
    std::string line = fmt::format("  {:<{}}", row_label, column_width);
    for (const auto& cell : cells) line += fmt::format("  {:>{}}", cell, column_width);
    print_line("{}", line);
  };
  print_line("Confusion matrix of {} (rows: actual, columns: predicted):",
             output.name.empty() ? "the target" : output.name);
  print_row("", labels);
  for (std::uint32_t actual = 0; actual < labels.size(); ++actual) {
    std::vector<std::size_t> counts(labels.size());
    for (std::uint32_t predicted = 0; predicted < labels.size(); ++predicted)
      counts[predicted] = confusion.at(actual, predicted);
    print_row(labels[actual], counts);
  }
}

std::string format_forest_summary(const Forest& forest) {
  const Schema& schema = forest.schema();
  std::vector<std::string> output_descriptions;
  for (const Output& output : schema.outputs) {
    const std::string class_count_suffix =
        output.classes.empty()
            ? ""
            : fmt::format(" ({})", format_count(output.classes.size(), "class", "classes"));
    output_descriptions.push_back(
        (output.name.empty() ? "a target" : output.name) + class_count_suffix +
        (output.event_name.empty() ? "" : " (event " + output.event_name + ")"));
  }
  const std::size_t categorical_count =
      std::ranges::count_if(schema.features, &Feature::has_categories);
  return fmt::format(
      "{} for {}, {} {}{}", format_count(forest.tree_count(), "tree"),
      schema.task == Task::anomaly ? "anomaly detection"
                                   : fmt::format("{} of {}", get_task_name(schema.task),
                                                 fmt::join(output_descriptions, ", ")),
      forest.is_imported()
          ? "imported, with"
          : fmt::format("from {} and", format_count(forest.training_rows(), "row")),
      format_count(schema.features.size(), "feature"),
      categorical_count == 0 ? "" : fmt::format(" ({} categorical)", categorical_count));
}

std::vector<OptionDescription> describe_training(const Forest& forest) {
  if (forest.is_imported()) return {{"source", forest.get_import_source(), {}}};
  std::vector<OptionDescription> options = forest.options().describe();
  std::erase_if(options, [&](const OptionDescription& option) {
    if (forest.schema().task == Task::anomaly)
      return std::ranges::count(kAnomalyModelOptions, option.name) == 0;
    const bool is_postprocessing =
        option.name == "calibration" || option.name == "decision_threshold";
    return is_postprocessing ? option.value == "none" : !option.affects_model;
  });
  return options;
}

void print_oob(const Forest& forest, const OutOfBag& oob) {
  if (!oob.metrics)
    return print_line("Out of bag: no score, because {}.", oob.metrics_unavailable_reason);
  print_line("Out of bag: {}", format_headline(forest.schema(), *oob.metrics));
  print_metric_table(forest.schema().task, *oob.metrics);
  const std::string group_column =
      tables::find_metadata(forest.schema(), tables::kGroupColumnKey).value_or("");
  if (group_column.empty()) {
    print_line(
        "  These scores assume independent rows. If rows share a game, person or day, pass "
        "--group.");
  } else {
    print_line("  These scores assume independent groups, bagged by {}.", group_column);
  }
  if (oob.unscored_rows > 0)
    print_line("  They exclude {} with no out-of-bag prediction.",
               format_count(oob.unscored_rows, "row"));
  if (oob.metrics->classes.size() == 1)
    print_class_table(forest.schema().outputs[0], oob.metrics->classes[0]);
}

}  // namespace weald::cli
