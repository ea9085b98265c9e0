#pragma once

// Metrics beside their baselines, and per-class metrics, as text and as JSON.

#include <string>

#include "cli/output/summaries.hpp"

namespace weald::cli {

/// Formats `value` in the metric's unit, or as "none" if it is NaN.
std::string format_metric_value(Metric metric, double value);
/// Formats a fraction with 4 decimals, or as "none" if it is NaN.
std::string format_score(double value);

/// Formats the error or the RMSE, and that of the constant prediction, on one line.
std::string format_headline(const Schema& schema, const Metrics& metrics);
/// Prints every metric of `task` beside its baseline.
void print_metric_table(Task task, const Metrics& metrics);
/// Prints a line for each class. Of more than 12 classes, prints the 5 with the lowest recall.
void print_class_table(const Output& output, std::span<const ClassMetrics> classes);

/// Returns the ids of up to `max_count` classes that occur, in ascending order of recall.
std::vector<std::size_t> find_lowest_recall_classes(std::span<const ClassMetrics> classes,
                                                    std::size_t max_count);

/// Returns an array with an object for each class of each output.
Json make_classes_json(const Schema& schema, const Metrics& metrics);

}  // namespace weald::cli
