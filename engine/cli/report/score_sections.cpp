// The report sections on predictive performance.

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/output/metric_tables.hpp"
#include "cli/output/summaries.hpp"
#include "cli/report/plot.hpp"
#include "cli/report/sections.hpp"

namespace weald::cli {
namespace {

Markup render_mode_note(const ReportData& report) {
  const std::string row_count_text = format_count(report.metrics.rows, "row");
  if (report.mode == EvaluationMode::training_rows) {
    return format_markup(
        R"(<p class="warning"><bdi>{}</bdi> contains the rows that the forest was trained on, so these are training scores. )"
        "They overestimate the accuracy on new rows. There are no out-of-bag scores, "
        "because {}.</p>",
        report.file_name, report.oob_unavailable_reason);
  }
  if (report.mode == EvaluationMode::other_rows) {
    return format_markup(
        R"(<p class="warning">All trees predict the {} of <bdi>{}</bdi>. The model does not store its training rows: )"
        "if any of these were among them, the scores are optimistic. {}</p>",
        row_count_text, report.file_name,
        report.forest.is_imported()
            ? "An imported model has no out-of-bag scores."
            : "A report on the training file itself gives out-of-bag scores.");
  }
  const std::size_t unscored_count = report.x.rows - report.metrics.rows;
  const std::string& group_column = report.group_column;
  return format_markup(
      "<p><bdi>{}</bdi> is the training data. Each of {} is predicted by the trees that were not "
      "trained on it{}. The scores assume {}.</p>",
      report.file_name, row_count_text,
      unscored_count == 0 ? ""
                          : fmt::format(", excluding {} with no out-of-bag prediction",
                                        format_count(unscored_count, "row")),
      group_column.empty()
          ? format_markup("independent rows")
          : format_markup("independent groups, bagged by <bdi>{}</bdi>", group_column));
}

Markup render_score_tile(std::string_view name, std::string_view value) {
  return format_markup("<div><dt>{}</dt><dd>{}</dd></div>", name, value);
}

Markup render_survival_scores(const ReportData& report) {
  Markup tiles =
      render_score_tile("Concordance index", format_score(report.metrics.concordance_index));
  tiles += render_score_tile("A constant's index",
                             format_score(report.metrics.baseline.concordance_index));
  const auto event_count = static_cast<std::size_t>(std::ranges::count(report.events, 1));
  tiles += render_score_tile("Events", fmt::to_string(event_count));
  tiles += render_score_tile("Censored rows", fmt::to_string(report.events.size() - event_count));
  return format_markup(
      R"(<section id="scores" class="wide"><h2>Scores {}</h2>{}<dl>{}</dl><p>The concordance index is the fraction of comparable pairs of rows in which the earlier event has the higher risk score.{}</p></section>)",
      get_mode_label(report.mode), render_mode_note(report), tiles,
      report.weights.empty() ? "" : " A pair has the product of its rows' weights.");
}

/// Converts a point of the error curve to a percentage or an RMSE.
double to_display_error(const ReportData& report, double error) {
  return report.is_classification() ? 100 * error : std::sqrt(error);
}

Markup render_confusion_matrix(const Output& output, const Confusion& confusion) {
  const auto class_count = static_cast<std::uint32_t>(output.classes.size());
  Markup table = format_markup("<tr><td></td>");
  for (const std::string& label : output.classes)
    table += format_markup(R"(<th scope="col"><bdi>{}</bdi></th>)", label);
  for (std::uint32_t actual = 0; actual < class_count; ++actual) {
    double row_total = 0;
    for (std::uint32_t predicted = 0; predicted < class_count; ++predicted)
      row_total += static_cast<double>(confusion.at(actual, predicted));
    table +=
        format_markup(R"(</tr><tr><th scope="row"><bdi>{}</bdi></th>)", output.classes[actual]);
    for (std::uint32_t predicted = 0; predicted < class_count; ++predicted) {
      const std::size_t row_count = confusion.at(actual, predicted);
      table +=
          render_shaded_cell(fmt::to_string(row_count),
                             std::sqrt(static_cast<double>(row_count) / std::max(row_total, 1.0)));
    }
  }
  return format_markup(
      R"(<p>Rows are actual classes, and columns are predicted classes.</p><div class="scroll"><table>{}</tr></table></div>)",
      table);
}

Markup render_top_misclassifications(const Output& output, const Confusion& confusion) {
  constexpr std::size_t kMaxPairs = 20;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> pairs;
  std::vector<double> counts;
  for (const auto& [class_pair, row_count] : confusion.counts) {
    if (class_pair.first == class_pair.second) continue;
    pairs.push_back(class_pair);
    counts.push_back(static_cast<double>(row_count));
  }
  Markup table = format_markup("<tr><th>Actual</th><th>Predicted</th><th>Rows</th></tr>");
  for (const std::size_t i : get_top_indices(counts, kMaxPairs)) {
    table +=
        format_markup("<tr><td><bdi>{}</bdi></td><td><bdi>{}</bdi></td><td>{:.0f}</td></tr>",
                      output.classes[pairs[i].first], output.classes[pairs[i].second], counts[i]);
  }
  return format_markup(
      R"(<p>The most frequent misclassifications among {} classes.</p><div class="scroll"><table>{}</table></div>)",
      output.classes.size(), table);
}

}  // namespace

std::string_view get_mode_label(EvaluationMode mode) {
  return mode == EvaluationMode::out_of_bag      ? "out of bag"
         : mode == EvaluationMode::training_rows ? "on training rows"
                                                 : "on the given rows";
}

Markup render_scores_section(const ReportData& report) {
  if (report.schema().task == Task::survival) return render_survival_scores(report);
  const Metrics& metrics = report.metrics;
  const double single_tree_error = to_display_error(report, report.error_curve.front());
  Markup tiles;
  if (report.is_classification()) {
    tiles += render_score_tile("The forest's error", fmt::format("{:.2f}%", 100 * metrics.error));
    tiles += render_score_tile(
        "A single tree's error",
        std::isnan(single_tree_error) ? "none" : fmt::format("{:.2f}%", single_tree_error));
    tiles += render_score_tile("A constant's error",
                               format_metric_value(Metric::error, metrics.baseline.error));
    tiles += render_score_tile("Log-loss", fmt::format("{:.4f}", metrics.log_loss));
    tiles += render_score_tile("ROC AUC", format_score(metrics.roc_auc));
  } else {
    tiles += render_score_tile("The forest's RMSE", format_chart_number(metrics.rmse));
    tiles += render_score_tile("A single tree's RMSE", format_chart_number(single_tree_error));
    tiles += render_score_tile("A constant's RMSE", format_chart_number(metrics.baseline.rmse));
    tiles += render_score_tile("R²", fmt::format("{:.4f}", metrics.r2));
  }
  std::string footnote =
      fmt::format("The single tree is the forest's first. The constant is {} of these rows.",
                  report.is_classification() ? "the class frequencies"
                                             : "the mean, and for the MAE the median,");
  if (!report.weights.empty()) footnote += " Scores are weighted by the row weights.";
  if (metrics.unknown_labels > 0)
    footnote += fmt::format(" {} counted as misclassified: not among the model's classes.",
                            format_count(metrics.unknown_labels, "label"));
  if (report.schema().outputs.size() > 1)
    footnote += " Scores are means over the targets, and the other charts show the first target.";
  return format_markup(
      R"(<section id="scores" class="wide"><h2>Scores {}</h2>{}<dl>{}</dl>{}<p>{}</p></section>)",
      get_mode_label(report.mode), render_mode_note(report), tiles, render_metric_table(report),
      footnote);
}

Markup render_error_curve_section(const ReportData& report) {
  constexpr std::size_t kMaxPoints = 400;
  const std::size_t tree_count = report.error_curve.size();
  const std::size_t point_count = std::min(tree_count, kMaxPoints);
  std::vector<Point> points;
  std::vector<double> errors;
  for (std::size_t i = 0; i < point_count; ++i) {
    const std::size_t tree_index = i * (tree_count - 1) / std::max<std::size_t>(point_count - 1, 1);
    points.push_back(
        {static_cast<double>(tree_index + 1),
         errors.emplace_back(to_display_error(report, report.error_curve[tree_index]))});
  }
  Plot plot(Axis::from_range("Trees", 0, static_cast<double>(std::max<std::size_t>(tree_count, 5))),
            Axis::from_values(report.is_classification() ? "Error, %" : "RMSE", errors));
  plot.add_line(points, get_series_color(0));
  for (const Point endpoint : {points.front(), points.back()})
    plot.add_dot(endpoint, get_series_color(0), 3.5, format_chart_number(endpoint.y));
  return format_markup(
      R"(<section id="curve"><h2>Error by number of trees, {}</h2><p>There are enough trees once the curve is flat.{}</p>{}</section>)",
      get_mode_label(report.mode),
      report.forest.get_postprocessing().thresholds.empty()
          ? ""
          : " The curve does not use the decision threshold.",
      plot.render_figure());
}

Markup render_confusion_section(const ReportData& report) {
  constexpr std::size_t kMaxMatrixClasses = 30;
  constexpr std::size_t kMaxHalfWidthClasses = 7;
  const std::size_t class_count = report.first_output().classes.size();
  const auto render_table =
      class_count <= kMaxMatrixClasses ? render_confusion_matrix : render_top_misclassifications;
  return format_markup(
      R"(<section id="confusion" class="{}"><h2>Confusion matrix, {}</h2>{}</section>)",
      class_count > kMaxHalfWidthClasses && class_count <= kMaxMatrixClasses ? "wide" : "",
      get_mode_label(report.mode),
      render_table(report.first_output(), report.metrics.confusion.front()));
}

Markup render_calibration_section(const ReportData& report) {
  struct Bin {
    std::size_t row_count = 0;
    double total_weight = 0;
    double weighted_probability_sum = 0;
    double positive_weight = 0;
  };
  std::array<Bin, 10> bins;
  const auto& classes = report.first_output().classes;
  for (std::size_t row = 0; row < report.x.rows; ++row) {
    const double probability = report.predictions[row];
    if (std::isnan(probability)) continue;
    Bin& bin =
        bins.at(std::min(static_cast<std::size_t>(probability * bins.size()), bins.size() - 1));
    ++bin.row_count;
    bin.total_weight += report.get_weight(row);
    bin.weighted_probability_sum += report.get_weight(row) * probability;
    bin.positive_weight += report.is_calibration_class[row] ? report.get_weight(row) : 0;
  }
  const std::string class_label =
      classes.size() == 2 ? report.format_class_label(1) : "the most probable class";
  Plot plot(Axis::from_range("Predicted probability of " + class_label, 0, 1),
            Axis::from_range("Observed frequency", 0, 1));
  plot.add_reference_line({0, 0}, {1, 1});
  std::vector<Point> points;
  for (const Bin& bin : bins) {
    if (bin.total_weight == 0) continue;
    const Point point = points.emplace_back(Point{bin.weighted_probability_sum / bin.total_weight,
                                                  bin.positive_weight / bin.total_weight});
    plot.add_dot(point, get_series_color(0),
                 2.5 + 7 * std::sqrt(static_cast<double>(bin.row_count) /
                                     static_cast<double>(report.x.rows)),
                 format_count(bin.row_count, "row"));
  }
  plot.add_line(points, get_series_color(0));
  return format_markup(
      R"(<section id="calibration"><h2>Calibration, {}</h2><p>On the dashed line, the observed frequency equals the predicted probability. Larger dots represent more rows.</p>{}</section>)",
      get_mode_label(report.mode), plot.render_figure());
}

Markup render_residuals_section(const ReportData& report) {
  constexpr std::size_t kMaxDots = 1500;
  std::vector<double> predicted;
  std::vector<double> residuals{0};
  for (const std::size_t row : report.sample_rows(kMaxDots)) {
    if (std::isnan(report.predictions[row])) continue;
    residuals.push_back(report.actual_values[row] -
                        predicted.emplace_back(report.predictions[row]));
  }
  const Axis x_axis = Axis::from_values("Prediction", predicted);
  Plot plot(x_axis, Axis::from_values("Actual minus prediction", residuals));
  for (std::size_t i = 0; i < predicted.size(); ++i)
    plot.add_dot({predicted[i], residuals[i + 1]}, "#0072b280", 2);
  plot.add_reference_line({x_axis.lower, 0}, {x_axis.upper, 0});
  return format_markup(
      R"(<section id="residuals"><h2>Residuals, {}</h2><p>A dot for each of {}, sampled evenly from the file.</p>{}</section>)",
      get_mode_label(report.mode), format_count(predicted.size(), "row"), plot.render_figure());
}

}  // namespace weald::cli
