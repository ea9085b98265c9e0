// The report section that compares the observed survival of rows with different risk scores.

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/report/plot.hpp"
#include "cli/report/sections.hpp"
#include "data/time_axis.hpp"

namespace weald::cli {
namespace {

constexpr auto kRiskGroupNames =
    std::to_array<std::string_view>({"Lowest risk", "Low risk", "High risk", "Highest risk"});

/// The rows whose risk score is in one quartile.
struct RiskGroup {
  std::vector<double> times;
  std::vector<std::uint8_t> events;
  std::vector<double> weights;
};

/// Rows with equal scores share a group, so a group may be empty.
std::array<RiskGroup, kRiskGroupNames.size()> split_by_risk(const ReportData& report) {
  const auto is_scored = [&](std::size_t row) {
    return !std::isnan(report.predictions[row]) && report.get_weight(row) > 0;
  };
  std::vector<double> risks;
  for (std::size_t row = 0; row < report.x.rows; ++row) {
    if (is_scored(row)) risks.push_back(report.predictions[row]);
  }
  std::ranges::sort(risks);
  std::array<RiskGroup, kRiskGroupNames.size()> groups;
  for (std::size_t row = 0; row < report.x.rows; ++row) {
    if (!is_scored(row)) continue;
    const std::size_t rank =
        std::ranges::lower_bound(risks, report.predictions[row]) - risks.begin();
    RiskGroup& group = groups.at(rank * groups.size() / risks.size());
    group.times.push_back(report.actual_values[row]);
    group.events.push_back(report.events[row]);
    group.weights.push_back(report.get_weight(row));
  }
  return groups;
}

/// The corners of a step function that starts at 1. Steps too small to see are merged.
std::vector<Point> list_step_corners(std::span<const double> times,
                                     std::span<const double> survival) {
  constexpr double kMinStepHeight = 0.004;
  std::vector<Point> points{{0, 1}};
  for (std::size_t i = 0; i < times.size(); ++i) {
    const double previous_survival = points.back().y;
    if (previous_survival - survival[i] >= kMinStepHeight || i + 1 == times.size())
      points.insert(points.end(), {{times[i], previous_survival}, {times[i], survival[i]}});
  }
  return points;
}

std::string format_median_time(std::span<const double> times, std::span<const double> survival) {
  // A product that is exactly 1/2 may be rounded up.
  const auto median =
      std::ranges::find_if(survival, [](double value) { return value <= 0.5 + 1e-12; });
  return median == survival.end() ? "not reached"
                                  : format_chart_number(times[median - survival.begin()]);
}

}  // namespace

Markup render_survival_section(const ReportData& report) {
  const std::string& time_name = report.first_output().name;
  const double max_time = std::ranges::max(report.actual_values);
  Plot plot(
      Axis::from_range(time_name.empty() ? "Time" : time_name, 0, max_time > 0 ? max_time : 1),
      Axis::from_range("Fraction without an event", 0, 1));
  Markup table =
      format_markup("<tr><th>Quartile</th><th>Rows</th><th>Events</th><th>Median time</th></tr>");
  const auto groups = split_by_risk(report);
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const auto& [times, events, weights] = groups.at(index);
    if (times.empty()) continue;
    const TimeAxis axis(times, events, weights);
    const std::vector<double> survival = axis.estimate_survival(weights);
    plot.add_line(list_step_corners(axis.get_times(), survival), get_series_color(index));
    plot.add_to_legend(get_series_color(index), kRiskGroupNames.at(index));
    table += format_markup(R"(<tr><th scope="row">{}</th><td>{}</td><td>{}</td><td>{}</td></tr>)",
                           kRiskGroupNames.at(index), times.size(), std::ranges::count(events, 1),
                           format_median_time(axis.get_times(), survival));
  }
  return format_markup(
      R"(<section id="survival"><h2>Survival by predicted risk, {}</h2><p>The Kaplan-Meier curve of the rows in each quartile of the risk score. The further apart the curves, the better the score separates the rows.</p>{}<div class="scroll"><table>{}</table></div></section>)",
      get_mode_label(report.mode), plot.render_figure(), table);
}

}  // namespace weald::cli
