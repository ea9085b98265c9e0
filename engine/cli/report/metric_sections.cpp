// The report's table of metrics, its per-class scores, and its ROC and precision-recall curves.

#include <numeric>

#include "cli/output/metric_tables.hpp"
#include "cli/report/plot.hpp"
#include "cli/report/sections.hpp"

namespace weald::cli {
namespace {

/// Returns the ids of the first output's classes to show: all, or the `max_count` with the lowest
/// recall.
std::vector<std::size_t> select_classes(const ReportData& report, std::size_t max_count) {
  const auto& classes = report.metrics.classes.front();
  if (classes.size() > max_count) return find_lowest_recall_classes(classes, max_count);
  std::vector<std::size_t> class_ids(classes.size());
  std::iota(class_ids.begin(), class_ids.end(), 0);
  return class_ids;
}

std::vector<Point> list_roc_points(const ClassMetrics& metrics) {
  std::vector<Point> points{{0, 0}};
  for (const CurvePoint& point : metrics.curve)
    points.push_back({point.false_positive_rate, point.recall});
  return points;
}

/// Returns steps, whose area is the average precision. Interpolating would overstate it.
std::vector<Point> list_precision_recall_points(const ClassMetrics& metrics) {
  std::vector<Point> points;
  for (const CurvePoint& point : metrics.curve) {
    points.push_back({points.empty() ? 0 : points.back().x, point.precision});
    points.push_back({point.recall, point.precision});
  }
  return points;
}

}  // namespace

Markup render_metric_table(const ReportData& report) {
  Markup table = format_markup(
      R"(<tr><td></td><th scope="col">The forest</th><th scope="col">A constant</th></tr>)");
  for (const MetricDescription& description : list_metrics(report.schema().task)) {
    table += format_markup(
        R"(<tr><th scope="row">{}</th><td>{}</td><td>{}</td></tr>)", description.title,
        format_metric_value(description.metric, description.get_value(report.metrics)),
        format_metric_value(description.metric, description.get_value(report.metrics.baseline)));
  }
  return format_markup(R"(<div class="scroll"><table>{}</table></div>)", table);
}

Markup render_class_scores_section(const ReportData& report) {
  constexpr std::size_t kMaxClasses = 30;
  const auto& classes = report.metrics.classes.front();
  Markup table = format_markup("<tr><td></td>");
  for (const ClassMetricDescription& description : list_class_metrics())
    table += format_markup(R"(<th scope="col">{}</th>)", description.title);
  for (const std::size_t class_id : select_classes(report, kMaxClasses)) {
    table += format_markup(R"(</tr><tr><th scope="row"><bdi>{}</bdi></th>)",
                           report.first_output().classes[class_id]);
    for (const ClassMetricDescription& description : list_class_metrics())
      table += format_markup("<td>{}</td>", format_score(classes[class_id].*description.field));
  }
  return format_markup(
      R"(<section id="classes"><h2>Scores by class, {}</h2><p>{}A constant prediction's average precision equals the prevalence.</p>)"
      R"(<div class="scroll"><table>{}</tr></table></div></section>)",
      get_mode_label(report.mode),
      classes.size() > kMaxClasses ? "The classes with the lowest recall. " : "", table);
}

Markup render_threshold_sections(const ReportData& report) {
  constexpr std::size_t kMaxCurves = 7;
  const auto& classes = report.metrics.classes.front();
  std::vector<std::size_t> class_ids = select_classes(report, kMaxCurves);
  std::erase_if(class_ids, [&](std::size_t id) { return classes[id].curve.empty(); });
  if (class_ids.empty()) return {};
  Plot roc_plot(Axis::from_range("False positive rate", 0, 1), Axis::from_range("Recall", 0, 1));
  Plot precision_plot(Axis::from_range("Recall", 0, 1), Axis::from_range("Precision", 0, 1));
  roc_plot.add_reference_line({0, 0}, {1, 1});
  for (std::size_t series_index = 0; const std::size_t class_id : class_ids) {
    const ClassMetrics& metrics = classes[class_id];
    const std::string color = get_series_color(series_index++);
    const std::string label = report.format_class_label(class_id);
    // The ROC curves of two classes are mirror images.
    if (classes.size() != 2 || class_id == 1) {
      roc_plot.add_line(list_roc_points(metrics), color);
      roc_plot.add_to_legend(color, label + ": " + format_score(metrics.roc_auc));
    }
    precision_plot.add_reference_line({0, metrics.prevalence}, {1, metrics.prevalence});
    precision_plot.add_line(list_precision_recall_points(metrics), color);
    precision_plot.add_to_legend(color, label + ": " + format_score(metrics.average_precision));
  }
  const auto render_section = [&](std::string_view id, std::string_view title, const Plot& plot) {
    return format_markup(
        R"(<section id="{}"><h2>{}, {}</h2><p>{}Dashed lines show a constant prediction, and the legend gives the area under each curve.</p>{}</section>)",
        id, title, get_mode_label(report.mode),
        classes.size() > kMaxCurves ? "The classes with the lowest recall. " : "",
        plot.render_figure());
  };
  Markup sections = render_section("roc", "ROC curve", roc_plot);
  return sections += render_section("precision-recall", "Precision and recall", precision_plot);
}

}  // namespace weald::cli
