#include "cli/report/feature_axis.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/output/summaries.hpp"

namespace weald::cli {
namespace {

std::vector<double> make_numeric_grid(std::vector<double> values, std::size_t max_points) {
  std::ranges::sort(values);
  std::vector<double> grid;
  std::ranges::unique_copy(values, std::back_inserter(grid));
  if (grid.size() <= max_points) return grid;
  std::size_t tail_count = values.size() / 100;
  if (values[tail_count] == values[values.size() - 1 - tail_count]) tail_count = 0;
  grid.resize(max_points);
  for (std::size_t i = 0; i < max_points; ++i)
    grid[i] = std::lerp(values[tail_count], values[values.size() - 1 - tail_count],
                        static_cast<double>(i) / static_cast<double>(max_points - 1));
  return grid;
}

}  // namespace

FeatureAxis::FeatureAxis(const ReportData& report, std::size_t column_index, std::size_t max_points,
                         std::size_t max_categories)
    : feature_index(column_index),
      name(get_feature_name(report.schema(), column_index)),
      is_categorical(report.schema().features[column_index].has_categories()) {
  const auto column_values =
      std::span(report.x.values).subspan(column_index * report.x.rows, report.x.rows);
  std::vector<double> values;
  std::ranges::copy_if(column_values, std::back_inserter(values),
                       [](double value) { return !std::isnan(value); });
  if (!is_categorical) {
    grid = make_numeric_grid(std::move(values), max_points);
    return;
  }
  const auto& categories = report.schema().features[column_index].categories;
  std::vector<double> counts(categories.size());
  for (const double value : values) ++counts[static_cast<std::size_t>(value)];
  std::vector<std::size_t> selected_codes = get_top_indices(counts, max_categories);
  if (report.schema().features[column_index].encoding == Encoding::ordinal)
    std::ranges::sort(selected_codes);
  for (const std::size_t code : selected_codes) {
    grid.push_back(static_cast<double>(code));
    labels.push_back(categories[code]);
  }
}

double FeatureAxis::get_coordinate(double value, double jitter) const {
  const std::size_t grid_index = std::ranges::find(grid, value) - grid.begin();
  if (grid_index == grid.size()) return is_categorical ? Metrics::none : value;
  return std::lerp(get_bin_edge(grid_index), get_bin_edge(grid_index + 1), 0.2 + 0.6 * jitter);
}

double FeatureAxis::get_bin_edge(std::size_t i) const {
  if (is_categorical) return static_cast<double>(i) - 0.5;
  const double margin = grid.size() == 1 ? 0.5
                                         : (grid.back() / 2 - grid.front() / 2) /
                                               static_cast<double>(grid.size() - 1);
  if (i == 0) return grid.front() - margin;
  return i == grid.size() ? grid.back() + margin : std::midpoint(grid[i - 1], grid[i]);
}

Axis FeatureAxis::make_axis() const {
  return is_categorical ? Axis::from_labels(name, labels)
                        : Axis::from_range(name, get_bin_edge(0), get_bin_edge(grid.size()));
}

}  // namespace weald::cli
