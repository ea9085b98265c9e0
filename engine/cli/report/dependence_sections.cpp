// The report sections on partial dependence.

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "cli/output/progress_bar.hpp"
#include "cli/output/summaries.hpp"
#include "cli/report/feature_axis.hpp"
#include "cli/report/sections.hpp"

namespace weald::cli {
namespace {

/// Returns axes for the `max_axis_count` most important features that have a non-missing value in
/// the file.
std::vector<FeatureAxis> make_top_feature_axes(const ReportData& report, std::size_t max_axis_count,
                                               std::size_t max_points, std::size_t max_categories) {
  std::vector<FeatureAxis> axes;
  for (const std::size_t feature_index : get_top_indices(report.ranking.scores, limits::columns)) {
    if (axes.size() == max_axis_count) break;
    if (axes.emplace_back(report, feature_index, max_points, max_categories).grid.empty())
      axes.pop_back();
  }
  return axes;
}

/// Samples up to `max_rows` rows for partial dependence to average over. The row count is reduced
/// if there are many features.
Matrix sample_background(const ReportData& report, std::size_t max_rows) {
  constexpr std::size_t kMaxBackgroundValues = 1 << 16;
  constexpr std::size_t kMinBackgroundRows = 10;
  const auto row_indices = report.sample_rows(
      std::clamp(kMaxBackgroundValues / report.x.columns, kMinBackgroundRows, max_rows));
  Matrix background{row_indices.size(), report.x.columns, {}};
  for (std::size_t column = 0; column < background.columns; ++column) {
    for (const std::size_t row : row_indices)
      background.values.push_back(MatrixView(report.x)(row, column));
  }
  return background;
}

std::string format_prediction_title(const ReportData& report) {
  if (report.is_classification()) return "Mean probability";
  if (report.schema().task == Task::survival) return "Mean risk score";
  return "Mean predicted " +
         (report.first_output().name.empty() ? "value" : report.first_output().name);
}

/// The partial dependence of a class's probability, or of the prediction.
struct Series {
  std::size_t class_id;
  std::string name;
  std::vector<double> means;
};

/// Returns one series per class, or only the series of class 1 in binary classification. Keeps at
/// most the `kMaxSeries` series with the largest value range.
std::vector<Series> compute_dependence_series(const ReportData& report, const FeatureAxis& axis,
                                              MatrixView background) {
  constexpr std::size_t kMaxSeries = 6;
  const auto grid = MatrixView::column_major(axis.grid.data(), axis.grid.size(), 1);
  const auto means = partial_dependence(report.forest, background, std::array{axis.feature_index},
                                        grid, report.thread_count);
  const auto& classes = report.first_output().classes;
  std::vector<Series> all_series;
  std::vector<double> ranges;
  for (std::size_t class_id = classes.size() == 2 ? 1 : 0;
       class_id < std::max<std::size_t>(classes.size(), 1); ++class_id) {
    Series& series = all_series.emplace_back(
        Series{class_id, classes.empty() ? "" : report.format_class_label(class_id), {}});
    for (std::size_t i = class_id; i < means.size(); i += means.size() / grid.rows())
      series.means.push_back(means[i]);
    ranges.push_back(std::ranges::max(series.means) - std::ranges::min(series.means));
  }
  std::vector<Series> selected_series;
  for (const std::size_t i : get_top_indices(ranges, kMaxSeries))
    selected_series.push_back(all_series[i]);
  std::ranges::sort(selected_series, {}, &Series::class_id);
  return selected_series;
}

Markup render_category_table(const FeatureAxis& axis, std::span<const Series> selected_series,
                             const Axis& value_axis, std::string_view title) {
  Markup table = format_markup("<tr><th><bdi>{}</bdi></th>", axis.name);
  for (const Series& series : selected_series)
    table += format_markup(R"(<th scope="col"><bdi>{}</bdi></th>)", series.name);
  for (std::size_t i = 0; i < axis.grid.size(); ++i) {
    table += format_markup(R"(</tr><tr><th scope="row"><bdi>{}</bdi></th>)", axis.labels[i]);
    for (const Series& series : selected_series)
      table += render_shaded_cell(
          format_chart_number(series.means[i], value_axis.upper - value_axis.lower),
          (series.means[i] - value_axis.lower) / (value_axis.upper - value_axis.lower));
  }
  return format_markup(
      R"(<figure><div class="y-title"><bdi>{}</bdi></div><div class="scroll"><table>{}</tr></table></div></figure>)",
      title, table);
}

Markup render_dependence_plot(const FeatureAxis& axis, std::span<const Series> selected_series,
                              const Axis& value_axis) {
  constexpr std::size_t kMaxDots = 12;
  Plot plot(axis.make_axis(), value_axis);
  for (const auto& [class_id, name, means] : selected_series) {
    std::vector<Point> points;
    points.reserve(means.size());
    for (std::size_t i = 0; i < means.size(); ++i) points.push_back({axis.grid[i], means[i]});
    plot.add_line(points, get_series_color(class_id));
    for (const Point point : std::span(points).first(points.size() <= kMaxDots ? points.size() : 0))
      plot.add_dot(point, get_series_color(class_id), 3);
    if (!name.empty()) plot.add_to_legend(get_series_color(class_id), name);
  }
  return plot.render_figure();
}

/// Shades each grid cell by the predicted class and its probability, or by the prediction.
void shade_cells(Plot& plot, const ReportData& report, std::span<const FeatureAxis> axes,
                 std::span<const double> means) {
  const std::size_t column_count = axes[0].grid.size();
  const std::size_t cell_count = column_count * axes[1].grid.size();
  const std::size_t values_per_cell = means.size() / cell_count;
  const auto& classes = report.first_output().classes;
  const auto& thresholds = report.forest.get_postprocessing().thresholds;
  std::vector<std::size_t> predicted_classes(cell_count);
  std::vector<double> max_values;
  for (std::size_t cell_index = 0; cell_index < cell_count; ++cell_index) {
    const auto cell_means =
        means.subspan(cell_index * values_per_cell, std::max<std::size_t>(classes.size(), 1));
    predicted_classes[cell_index] = thresholds.empty()
                                        ? std::ranges::max_element(cell_means) - cell_means.begin()
                                        : static_cast<int>(cell_means[1] >= thresholds.front());
    max_values.push_back(cell_means[predicted_classes[cell_index]]);
  }
  const auto [min_value, max_value] = std::ranges::minmax(max_values);
  const double min_opacity = classes.empty() ? 0.05 : 0.2;
  const double max_opacity = classes.empty() ? 1 : 0.6;
  for (std::size_t cell_index = 0; cell_index < cell_count; ++cell_index) {
    const double intensity =
        max_value > min_value ? (max_values[cell_index] - min_value) / (max_value - min_value) : 1;
    plot.add_rectangle({axes[0].get_bin_edge(cell_index % column_count),
                        axes[1].get_bin_edge(cell_index / column_count)},
                       {axes[0].get_bin_edge(cell_index % column_count + 1),
                        axes[1].get_bin_edge(cell_index / column_count + 1)},
                       get_series_color(predicted_classes[cell_index]),
                       std::lerp(min_opacity, max_opacity, intensity));
  }
  if (classes.empty()) {
    plot.add_to_legend("#0072b20d", format_chart_number(min_value, max_value - min_value));
    plot.add_to_legend(get_series_color(0), format_chart_number(max_value, max_value - min_value));
  }
  // With more than `kMaxLegendClasses` classes, the legend lists only the classes in
  // `predicted_classes`.
  constexpr std::size_t kMaxLegendClasses = 30;
  for (std::size_t class_id = 0; class_id < classes.size(); ++class_id) {
    if (classes.size() <= kMaxLegendClasses || std::ranges::count(predicted_classes, class_id) > 0)
      plot.add_to_legend(get_series_color(class_id), report.format_class_label(class_id));
  }
}

}  // namespace

Markup render_dependence_section(const ReportData& report) {
  const std::vector<FeatureAxis> axes = make_top_feature_axes(report, 6, 40, 12);
  const Matrix background = sample_background(report, 500);
  std::vector<std::vector<Series>> selected_series;
  std::vector<double> all_means;
  ProgressBar progress_bar("partial dependence plots");
  for (const FeatureAxis& axis : axes) {
    progress_bar.update({selected_series.size(), axes.size()});
    for (const Series& series :
         selected_series.emplace_back(compute_dependence_series(report, axis, background)))
      all_means.insert(all_means.end(), series.means.begin(), series.means.end());
  }
  const Axis value_axis = Axis::from_values(format_prediction_title(report), all_means);
  Markup figures;
  for (std::size_t i = 0; i < axes.size(); ++i)
    figures += axes[i].is_categorical
                   ? render_category_table(axes[i], selected_series[i], value_axis,
                                           format_prediction_title(report))
                   : render_dependence_plot(axes[i], selected_series[i], value_axis);
  return format_markup(
      R"(<section id="dependence" class="wide"><h2>Partial dependence of the top features</h2>)"
      R"(<p>The mean prediction for {} of the file, as one feature is set to each value. A categorical feature shows its most frequent categories.</p><div class="figures">{}</div></section>)",
      format_count(background.rows, "row"), figures);
}

Markup render_boundary_section(const ReportData& report) {
  constexpr std::size_t kMaxDots = 300;
  const std::vector<FeatureAxis> axes = make_top_feature_axes(report, 2, 40, 6);
  if (axes.size() < 2) return {};
  ProgressBar progress_bar("plots of the top two features");
  progress_bar.start(1);
  std::vector<double> points;
  for (const double y_value : axes[1].grid) {
    for (const double x_value : axes[0].grid) points.insert(points.end(), {x_value, y_value});
  }
  const Matrix background = sample_background(report, 100);
  const auto means = partial_dependence(
      report.forest, background, std::array{axes[0].feature_index, axes[1].feature_index},
      MatrixView::row_major(points.data(), points.size() / 2, 2), report.thread_count);
  Plot plot(axes[0].make_axis(), axes[1].make_axis());
  shade_cells(plot, report, axes, means);
  std::mt19937 jitter_rng;
  for (const std::size_t row : report.sample_rows(kMaxDots)) {
    const auto get_coordinate = [&](const FeatureAxis& axis) {
      return axis.get_coordinate(MatrixView(report.x)(row, axis.feature_index),
                                 std::generate_canonical<double, 24>(jitter_rng));
    };
    const bool has_color = report.is_classification() && !std::isnan(report.actual_values[row]);
    plot.add_dot({get_coordinate(axes[0]), get_coordinate(axes[1])},
                 has_color ? get_series_color(static_cast<std::size_t>(report.actual_values[row]))
                           : "currentColor",
                 report.is_classification() ? 2.4 : 1.2);
  }
  return format_markup(
      R"(<section id="boundary"><h2>{} over the top two features</h2><p>{}, with any other features averaged over {}. Dots are a sample of the file's rows{}, jittered where values repeat.</p>{}</section>)",
      report.is_classification() ? "Decision boundary" : "Prediction",
      report.is_classification() ? "The predicted class" : "The prediction",
      format_count(background.rows, "row"),
      report.is_classification() ? ", in the colour of their actual class" : "",
      plot.render_figure());
}

}  // namespace weald::cli
