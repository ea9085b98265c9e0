#include "model/schema_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "model/model.hpp"
#include "schema/labels.hpp"
#include "weald/error.hpp"
#include "weald/limits.hpp"

namespace weald {
namespace {

void check_schema_count(std::string_view name, std::size_t count, std::size_t min_count,
                        std::size_t max_count) {
  if (count >= min_count && count <= max_count) return;
  throw DataError(
      fmt::format("{} is {}, expected a value in [{}, {}]", name, count, min_count, max_count));
}

void check_feature_categories(const Feature& feature, std::size_t feature_index) {
  const std::size_t max_category_count = feature.has_categories() ? limits::categories : 0;
  if (feature.categories.size() > max_category_count) {
    throw DataError(fmt::format("feature {}: the category count is {}, expected at most {}",
                                feature_index, feature.categories.size(), max_category_count));
  }
  if (!feature.categorical) return;
  if (feature.encoding != Encoding::plain) {
    throw DataError(
        fmt::format("feature {}: the encoding is {}, expected plain for a categorical feature",
                    feature_index, get_encoding_name(feature.encoding)));
  }
  const auto first_unordered = std::ranges::adjacent_find(feature.categories, std::greater_equal());
  if (first_unordered == feature.categories.end()) return;
  throw DataError(
      fmt::format("feature {}: category '{}' follows '{}', expected strictly ascending order",
                  feature_index, first_unordered[1], first_unordered[0]));
}

}  // namespace

void check_schema(const Schema& schema) {
  check_schema_count("the feature count", schema.features.size(), 0, limits::columns);
  check_schema_count("the number of features that are not ignored",
                     count_active_features(schema.features), 1, limits::columns);
  for (std::size_t feature_index = 0; feature_index < schema.features.size(); ++feature_index)
    check_feature_categories(schema.features[feature_index], feature_index);
  if (schema.rounds_to_float32 && !schema.missing_values.sentinels().empty()) {
    throw DataError(
        fmt::format("the missing tokens include the number {}, expected none with "
                    "rounds_to_float32, which would round other values to it",
                    schema.missing_values.sentinels().front()));
  }
  if (schema.outputs.empty()) throw DataError("the output count is 0, expected at least 1");
  if (schema.task == Task::survival)
    check_schema_count("a survival forest's output count", schema.outputs.size(), 1, 1);
  check_schema_count("the total class count", get_class_count(schema), 0, limits::classes);
  const bool is_regression = has_numeric_outputs(schema.task);
  for (const Output& output : schema.outputs) {
    check_schema_count("an output's class count", output.classes.size(), is_regression ? 0 : 1,
                       is_regression ? 0 : limits::classes);
    if (has_sorted_labels(output)) continue;
    throw DataError(
        fmt::format("output '{}' has unordered or invalid class labels, expected strictly "
                    "ascending labels of type {}",
                    output.name, static_cast<int>(output.label_type)));
  }
}

}  // namespace weald
