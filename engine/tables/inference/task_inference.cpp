#include "tables/inference/task_inference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "schema/string_profile.hpp"
#include "schema/text.hpp"

namespace weald::tables {
namespace {

/// Returns the task that a numeric target implies.
Task infer_task_from_numbers(InputTable& table, std::size_t column) {
  constexpr std::size_t kMaxClassIds = 5000;
  constexpr double kMinRangeDensity = 0.75;
  std::unordered_set<double> distinct_values;
  std::size_t value_count = 0;
  for (const double value : table.store().get_values(column)) {
    if (std::isnan(value)) continue;
    ++value_count;
    distinct_values.insert(value);
    if (distinct_values.size() > kMaxClassIds) return Task::regression;
  }
  if (distinct_values.size() == 2) return Task::classification;
  const auto is_integer = [](double value) { return std::trunc(value) == value; };
  if (distinct_values.empty() || !std::ranges::all_of(distinct_values, is_integer))
    return Task::regression;
  const auto [min_value, max_value] = std::ranges::minmax(distinct_values);
  const bool is_dense_range =
      static_cast<double>(distinct_values.size()) >= kMinRangeDensity * (max_value - min_value + 1);
  const bool has_repeats = 2 * value_count >= 3 * distinct_values.size();
  if (!is_dense_range || !has_repeats) return Task::regression;
  throw OptionError(
      fmt::format("cannot infer the task: target '{}' has integer values in [{}, {}]; pass "
                  "--task classification or --task regression",
                  table.get_column_name(column), min_value, max_value));
}

Task infer_column_task(InputTable& table, std::size_t column) {
  if (table.store().get_parse_failures(column).count == 0)
    return infer_task_from_numbers(table, column);
  if (table.store().get_categories(column).size() <= 2) return Task::classification;
  const StringProfile profile(table.get_column(column), table.missing_values());
  if (const std::string unit = profile.infer_unit(); !unit.empty()) {
    throw OptionError(fmt::format(
        "target '{}' contains numbers with the unit {}; remove the unit for regression, or "
        "pass --task classification",
        table.get_column_name(column), quote_text(unit)));
  }
  if (profile.is_mostly_numeric()) {
    table.check_parsed(table.make_number_request(column),
                       "correct it, add it to --missing, or pass --task classification");
  }
  return Task::classification;
}

}  // namespace

Task infer_task(InputTable& table, const ColumnIndices& targets) {
  const Task task = infer_column_task(table, targets.front());
  for (const std::size_t other_target : std::span(targets).subspan(1)) {
    if (infer_column_task(table, other_target) == task) continue;
    throw OptionError(
        fmt::format("cannot infer the task: of the targets '{}' and '{}', one looks categorical "
                    "and one continuous; pass --task",
                    table.get_column_name(targets.front()), table.get_column_name(other_target)));
  }
  return task;
}

}  // namespace weald::tables
