#pragma once

// Renders charts as inline SVG. Titles and legends are HTML outside the SVG element, so that long
// names wrap.

#include <span>
#include <string>
#include <vector>

#include "cli/report/markup.hpp"

namespace weald::cli {

struct Point {
  double x;
  double y;
};

struct Tick {
  double value;
  std::string label;
  std::string tooltip{};
};

struct Axis {
  /// Spans the range of `values` plus a margin, with ticks at round numbers. Ignores NaN.
  static Axis from_values(std::string title, std::span<const double> values);
  /// Spans exactly [lower, upper].
  static Axis from_range(std::string title, double lower, double upper);
  /// Puts a tick with labels[i] at coordinate i.
  static Axis from_labels(std::string title, std::span<const std::string> labels);

  std::string title;
  double lower;
  double upper;
  std::vector<Tick> ticks{};
};

std::string get_series_color(std::size_t series_index);
/// Formats `number` with four significant digits, or more if needed to distinguish values within
/// `range`.
std::string format_chart_number(double number, double range = 0);

/// A chart whose marks are positioned in data coordinates. Dots outside the axis ranges are
/// omitted.
class Plot {
 public:
  Plot(Axis x, Axis y) : x_(std::move(x)), y_(std::move(y)) {}

  void add_line(std::span<const Point> points, std::string_view color);
  /// Adds a dashed reference line.
  void add_reference_line(Point from, Point to);
  /// Adds a dot, which shows `tooltip` on hover.
  void add_dot(Point center, std::string_view color, double radius, std::string_view tooltip = {});
  void add_rectangle(Point lower, Point upper, std::string_view color, double opacity);
  void add_to_legend(std::string_view color, std::string_view name);

  Markup render_figure() const;

 private:
  Point to_svg_coordinates(Point values) const;

  Axis x_;
  Axis y_;
  Markup marks_;
  Markup legend_;
};

}  // namespace weald::cli
