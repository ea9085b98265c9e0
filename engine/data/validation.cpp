#include "data/validation.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "model/model.hpp"
#include "util/message_format.hpp"
#include "weald/limits.hpp"

namespace weald {
namespace {

void check_target_shapes(const Targets& targets, std::size_t row_count) {
  if (targets.size() > 1 && std::ranges::count(targets, Task::survival, &Target::task) > 0)
    throw DataError("there are " + format_number(targets.size()) +
                    " targets, but a survival forest takes exactly 1");
  std::size_t total_class_count = 0;
  for (const Target& target : targets) {
    if (target.task() != targets.front().task()) {
      throw DataError("the targets mix classification and regression");
    }
    check_length("the target", target.rows(), row_count);
    total_class_count += target.output().classes.size();
  }
  check_limit("classes", total_class_count, limits::classes);
}

}  // namespace

void check_length(std::string_view subject, std::size_t length, std::size_t row_count) {
  if (length == row_count) return;
  throw DataError(std::string(subject) + " has " + format_number(length) +
                  " entries, but the data has " + format_number(row_count) + " rows");
}

void check_limit(std::string_view subject, std::size_t count, std::size_t limit) {
  if (count <= limit) return;
  throw DataError("there are " + format_number(count) + " " + std::string(subject) +
                  ", maximum is " + format_number(limit));
}

void check_each_weight(std::span<const double> weights, std::size_t row_count) {
  if (weights.empty()) return;
  check_length("weights", weights.size(), row_count);
  for (std::size_t row = 0; row < row_count; ++row) {
    if (!(weights[row] >= 0 && weights[row] <= limits::weight)) {
      throw DataError({.row = row, .role = DataLocation::Role::weight},
                      "the weight is " + format_number(weights[row]) +
                          ", expected a value in [0, " + format_number(limits::weight) + "]");
    }
  }
}

void check_weights(std::span<const double> weights, std::size_t row_count) {
  check_each_weight(weights, row_count);
  if (!weights.empty() && std::ranges::all_of(weights, std::logical_not()))
    throw DataError("all weights are zero");
}

void check_feature_hints(std::size_t column_count, const DatasetOptions& options) {
  if (options.feature_hints.empty() || options.feature_hints.size() == column_count) return;
  throw OptionError("feature_hints", "has " + format_number(options.feature_hints.size()) +
                                         " entries, expected " + format_number(column_count));
}

void check_features(std::span<const Feature> features) {
  if (count_active_features(features) == 0) {
    throw DataError("no feature columns remain: each contains identifiers or dates as strings",
                    DataError::Cause::no_features);
  }
  std::unordered_set<std::string_view> seen_names;
  for (const Feature& feature : features) {
    if (!feature.name.empty() && !seen_names.insert(feature.name).second) {
      throw DataError("two columns are named " + quote_string(feature.name));
    }
  }
}

void check_row_inputs(std::size_t row_count, const Targets& targets,
                      const DatasetOptions& options) {
  check_target_shapes(targets, row_count);
  check_weights(options.weights, row_count);
  if (!options.groups.empty()) check_length("groups", options.groups.size(), row_count);
}

void check_feature_shape(std::size_t column_count, std::size_t row_count) {
  if (column_count == 0) throw DataError("the data has no feature columns");
  if (row_count == 0) throw DataError("the data has no rows");
  check_limit("rows", row_count, limits::rows);
  check_limit("columns", column_count, limits::columns);
}

void check_training_shape(std::size_t column_count, std::size_t row_count, const Targets& targets,
                          const DatasetOptions& options) {
  check_feature_shape(column_count, row_count);
  if (targets.empty()) throw DataError("there is no target");
  check_row_inputs(row_count, targets, options);
}

}  // namespace weald
