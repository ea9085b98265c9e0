#include "cli/report/plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace weald::cli {
namespace {

// The image size and the edges of the plot area, in SVG user units.
constexpr double kSvgWidth = 400;
constexpr double kSvgHeight = 260;
constexpr double kPlotLeft = 68;
constexpr double kPlotRight = kSvgWidth - 24;
constexpr double kPlotTop = 10;
constexpr double kPlotBottom = kSvgHeight - 26;

/// Replaces the middle of a long `label` with an ellipsis. A prefix and a suffix together
/// distinguish labels better than a prefix alone.
std::string elide_label(const std::string& label) {
  constexpr std::size_t kCharsPerEnd = 4;
  std::vector<std::size_t> char_offsets;
  for (std::size_t i = 0; i < label.size(); ++i) {
    if ((label[i] & 0xc0) != 0x80) char_offsets.push_back(i);
  }
  if (char_offsets.size() <= 2 * kCharsPerEnd) return label;
  return label.substr(0, char_offsets[kCharsPerEnd - 1]) + "…" +
         label.substr(char_offsets[char_offsets.size() - kCharsPerEnd]);
}

/// Formats a tick label, with the suffix k, M or G if it is large. Requires |value| <= 1000 * step.
std::string format_tick(double value, double step) {
  if (std::abs(value) < step / 2) return "0";
  for (const auto& [unit, suffix] :
       {std::pair(1e9, "G"), std::pair(1e6, "M"), std::pair(1e3, "k")}) {
    if (10 * step >= unit && std::abs(value) >= unit && std::abs(value) < 1e3 * unit)
      return fmt::format("{:g}{}", value / unit, suffix);
  }
  return fmt::format("{:g}", value);
}

}  // namespace

Axis Axis::from_values(std::string title, std::span<const double> values) {
  double lower = std::numeric_limits<double>::infinity();
  double upper = -lower;
  for (const double value : values) {
    lower = std::fmin(lower, value);
    upper = std::fmax(upper, value);
  }
  if (!(lower <= upper)) lower = upper = 0;
  const double margin = upper / 25 - lower / 25;
  return from_range(std::move(title), lower - margin, upper + margin);
}

Axis Axis::from_range(std::string title, double lower, double upper) {
  constexpr double kMaxTickIntervals = 6;
  const double magnitude = std::max(std::abs(lower), std::abs(upper));
  if (!(upper - lower > std::max(magnitude * 1e-12, 1e-300))) {
    const double margin = magnitude > 1e-290 ? magnitude / 10 : 1;
    lower -= margin;
    upper += margin;
  }
  const double min_step = upper / kMaxTickIntervals - lower / kMaxTickIntervals;
  const double power_of_ten = std::pow(10.0, std::floor(std::log10(min_step)));
  const double step = power_of_ten * (min_step <= power_of_ten       ? 1
                                      : min_step <= 2 * power_of_ten ? 2
                                      : min_step <= 5 * power_of_ten ? 5
                                                                     : 10);
  Axis axis{std::move(title), lower, upper};
  const double first_tick = std::ceil(lower / step);
  // Ticks far from zero would need too many digits, so they are labeled relative to the first tick.
  const double origin = magnitude > 1e3 * step ? first_tick : 0;
  if (origin != 0) axis.title += fmt::format(", offset from {:.15g}", origin * step);
  for (int i = 0; i <= kMaxTickIntervals && (first_tick + i) * step <= upper; ++i)
    axis.ticks.push_back(
        {(first_tick + i) * step, format_tick((first_tick + i - origin) * step, step)});
  return axis;
}

Axis Axis::from_labels(std::string title, std::span<const std::string> labels) {
  Axis axis{std::move(title), -0.5, static_cast<double>(labels.size()) - 0.5};
  for (const std::string& label : labels)
    axis.ticks.push_back({static_cast<double>(axis.ticks.size()), elide_label(label), label});
  return axis;
}

std::string get_series_color(std::size_t series_index) {
  // From the Okabe-Ito palette, which is colorblind-safe.
  constexpr std::array kPalette{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"};
  constexpr std::size_t kGoldenAngle = 137;
  if (series_index < kPalette.size()) return kPalette[series_index];
  return fmt::format("hsl({} 65% {}%)", series_index * kGoldenAngle % 360,
                     35 + series_index % 3 * 12);
}

std::string format_chart_number(double number, double range) {
  if (std::isnan(number)) return "none";
  const double magnitude = std::abs(number);
  const double extra_digit_count =
      range > 0 && magnitude > range ? std::log10(magnitude / range) : 0;
  const double integer_digit_count =
      magnitude >= 1 && magnitude < 1e9 ? std::log10(magnitude) + 1 : 0;
  return fmt::format(
      "{:.{}g}", number,
      static_cast<int>(std::min(std::max(4 + extra_digit_count, integer_digit_count), 16.0)));
}

Point Plot::to_svg_coordinates(Point values) const {
  const auto normalize = [](double value, const Axis& axis) {
    return (value / 2 - axis.lower / 2) / (axis.upper / 2 - axis.lower / 2);
  };
  return {std::lerp(kPlotLeft, kPlotRight, normalize(values.x, x_)),
          std::lerp(kPlotBottom, kPlotTop, normalize(values.y, y_))};
}

void Plot::add_line(std::span<const Point> points, std::string_view color) {
  std::string path;
  for (const Point point : points) {
    if (!std::isnan(point.y))
      path +=
          fmt::format("{:.1f},{:.1f} ", to_svg_coordinates(point).x, to_svg_coordinates(point).y);
  }
  marks_ += format_markup(R"(<polyline points="{}" stroke="{}"/>)", path, color);
}

void Plot::add_reference_line(Point from, Point to) {
  marks_ += format_markup(R"(<path class="reference-line" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)",
                          to_svg_coordinates(from).x, to_svg_coordinates(from).y,
                          to_svg_coordinates(to).x, to_svg_coordinates(to).y);
}

void Plot::add_dot(Point center, std::string_view color, double radius, std::string_view tooltip) {
  if (!(center.x >= x_.lower && center.x <= x_.upper && center.y >= y_.lower &&
        center.y <= y_.upper))
    return;
  marks_ += format_markup(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}" fill="{}">{}</circle>)",
                          to_svg_coordinates(center).x, to_svg_coordinates(center).y, radius, color,
                          tooltip.empty() ? Markup() : format_markup("<title>{}</title>", tooltip));
}

void Plot::add_rectangle(Point lower, Point upper, std::string_view color, double opacity) {
  marks_ += format_markup(
      R"(<path class="box" d="M{0:.1f} {1:.1f}H{2:.1f}V{3:.1f}H{0:.1f}z" fill="{4}" opacity="{5:.2f}"/>)",
      to_svg_coordinates(lower).x, to_svg_coordinates(lower).y, to_svg_coordinates(upper).x,
      to_svg_coordinates(upper).y, color, opacity);
}

void Plot::add_to_legend(std::string_view color, std::string_view name) {
  legend_ += format_markup(R"(<li><i style="background:{}"></i><bdi>{}</bdi></li>)", color, name);
}

Markup Plot::render_figure() const {
  Markup frame;
  for (const auto& [value, label, tooltip] : x_.ticks) {
    frame += format_markup(
        R"(<path class="gridline" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4}<title>{5}</title></text>)",
        to_svg_coordinates({value, y_.lower}).x, kPlotTop, kPlotBottom + 4, kPlotBottom + 19, label,
        tooltip);
  }
  for (const auto& [value, label, tooltip] : y_.ticks) {
    frame += format_markup(
        R"(<path class="gridline" d="M{1} {0:.1f}H{2}"/><text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4}<title>{5}</title></text>)",
        to_svg_coordinates({x_.lower, value}).y, kPlotLeft - 4, kPlotRight, kPlotLeft - 7, label,
        tooltip);
  }
  return format_markup(
      R"(<figure><div class="y-title"><bdi>{0}</bdi></div><svg role="img" aria-label="{0} by {1}" viewBox="0 0 {2} {3}">{4}{5}</svg>)"
      R"(<div class="x-title"><bdi>{1}</bdi></div><ul class="legend">{6}</ul></figure>)",
      y_.title, x_.title, kSvgWidth, kSvgHeight, frame, marks_, legend_);
}

}  // namespace weald::cli
