#pragma once

// The grid of feature values for partial dependence charts.

#include "cli/report/plot.hpp"
#include "cli/report/report_data.hpp"

namespace weald::cli {

/// The values of one feature at which a chart evaluates the forest, and their axis coordinates.
struct FeatureAxis {
  /// For a categorical feature, uses the `max_categories` most frequent categories. For a numeric
  /// one, uses all distinct values if there are at most `max_points`, or else `max_points` evenly
  /// spaced values from the 1st to the 99th percentile.
  FeatureAxis(const ReportData& report, std::size_t column_index, std::size_t max_points,
              std::size_t max_categories);

  /// Returns the axis coordinate of `value`; NaN if it is missing or a category outside `grid`.
  /// `jitter` in [0, 1] offsets the coordinate within its bin, to separate rows with equal values.
  double get_coordinate(double value, double jitter) const;
  /// Returns the lower edge of the bin of grid[i], or for i == grid.size() the upper edge of the
  /// last bin.
  double get_bin_edge(std::size_t i) const;
  Axis make_axis() const;

  std::size_t feature_index;
  std::string name;
  bool is_categorical;
  std::vector<double> grid;         ///< Empty if every value is missing.
  std::vector<std::string> labels;  ///< Category names, parallel to `grid`.
};

}  // namespace weald::cli
