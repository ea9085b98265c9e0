#include "cli/output/metric_tables.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/output/terminal.hpp"

namespace weald::cli {
namespace {

using TextRows = std::vector<std::vector<std::string>>;

/// Aligns the first column left, and the others right.
void print_aligned_rows(const TextRows& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], escape_control_characters(row[i]).size());
  }
  for (const auto& row : rows) {
    std::string line = fmt::format("  {:<{}}", escape_control_characters(row[0]), widths[0]);
    for (std::size_t i = 1; i < row.size(); ++i) line += fmt::format("  {:>{}}", row[i], widths[i]);
    print_line("{}", line);
  }
}

std::string describe_constant_prediction(const Schema& schema, const Metrics& metrics) {
  if (schema.task == Task::regression) return "the mean";
  if (schema.outputs.size() > 1) return "the most frequent classes";
  const auto& classes = metrics.classes.front();
  const auto majority_class = std::ranges::max_element(classes, {}, &ClassMetrics::prevalence);
  return fmt::format("'{}'", schema.outputs[0].classes[majority_class - classes.begin()]);
}

}  // namespace

std::string format_score(double value) {
  return std::isnan(value) ? "none" : fmt::format("{:.4f}", value);
}

std::string format_metric_value(Metric metric, double value) {
  if (std::isnan(value)) return format_score(value);
  if (metric == Metric::error) return fmt::format("{:.2f}%", 100 * value);
  if (metric == Metric::rmse || metric == Metric::mae) return fmt::format("{:.6g}", value);
  return format_score(value);
}

std::string format_headline(const Schema& schema, const Metrics& metrics) {
  if (schema.task == Task::survival) {
    return std::isnan(metrics.concordance_index)
               ? "no concordance index, because no row outlasts an event"
               : fmt::format("concordance index {}, against {} for a constant risk",
                             format_score(metrics.concordance_index),
                             format_score(metrics.baseline.concordance_index));
  }
  const bool is_regression = schema.task == Task::regression;
  const MetricDescription& headline = describe_metric(is_regression ? Metric::rmse : Metric::error);
  return fmt::format("{} {}, against {} for always predicting {}",
                     is_regression ? headline.title : headline.name,
                     format_metric_value(headline.metric, headline.get_value(metrics)),
                     format_metric_value(headline.metric, headline.get_value(metrics.baseline)),
                     describe_constant_prediction(schema, metrics));
}

void print_metric_table(Task task, const Metrics& metrics) {
  TextRows rows{{"Metric", "Forest", "Constant"}};
  for (const MetricDescription& description : list_metrics(task)) {
    rows.push_back(
        {std::string(description.title),
         format_metric_value(description.metric, description.get_value(metrics)),
         format_metric_value(description.metric, description.get_value(metrics.baseline))});
  }
  print_aligned_rows(rows);
}

std::vector<std::size_t> find_lowest_recall_classes(std::span<const ClassMetrics> classes,
                                                    std::size_t max_count) {
  std::vector<std::size_t> class_ids(classes.size());
  std::iota(class_ids.begin(), class_ids.end(), 0);
  std::erase_if(class_ids, [&](std::size_t id) { return std::isnan(classes[id].recall); });
  std::ranges::stable_sort(class_ids, {}, [&](std::size_t id) { return classes[id].recall; });
  class_ids.resize(std::min(class_ids.size(), max_count));
  return class_ids;
}

void print_class_table(const Output& output, std::span<const ClassMetrics> classes) {
  constexpr std::size_t kMaxClasses = 12;
  constexpr std::size_t kLowestRecallClasses = 5;
  const bool is_complete = classes.size() <= kMaxClasses;
  std::vector<std::size_t> class_ids(classes.size());
  std::iota(class_ids.begin(), class_ids.end(), 0);
  if (!is_complete) class_ids = find_lowest_recall_classes(classes, kLowestRecallClasses);
  print_line("Classes of {}{}:", output.name.empty() ? "the target" : output.name,
             is_complete ? "" : " with the lowest recall");
  TextRows rows{{"Class"}};
  for (const std::size_t class_id : class_ids) rows.push_back({output.classes[class_id]});
  for (const ClassMetricDescription& description : list_class_metrics()) {
    rows[0].emplace_back(description.title);
    for (std::size_t i = 0; i < class_ids.size(); ++i)
      rows[i + 1].push_back(format_score(classes[class_ids[i]].*description.field));
  }
  print_aligned_rows(rows);
}

Json make_classes_json(const Schema& schema, const Metrics& metrics) {
  const std::vector<ClassMetricDescription> descriptions = list_class_metrics();
  Json classes = Json::array();
  for (std::size_t output_index = 0; output_index < metrics.classes.size(); ++output_index) {
    const Output& output = schema.outputs[output_index];
    for (std::size_t class_id = 0; class_id < output.classes.size(); ++class_id) {
      Json& entry =
          classes.emplace_back(Json{{"target", output.name}, {"class", output.classes[class_id]}});
      for (const ClassMetricDescription& description : descriptions)
        entry[std::string(description.name)] =
            metrics.classes[output_index][class_id].*description.field;
    }
  }
  return classes;
}

}  // namespace weald::cli
