#include "schema/survival_target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "schema/number_text.hpp"
#include "schema/text.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

[[noreturn]] void throw_invalid_survival_row(const std::string& column_name, std::size_t row,
                                             const std::string& reason) {
  throw DataError({.row = row, .column_name = column_name, .role = DataLocation::Role::target},
                  reason);
}

std::string describe_invalid_event(double value) {
  if (std::isnan(value)) return "the event indicator is missing";
  return fmt::format("the event indicator is {}, expected 1 for an event or 0 for a censored row{}",
                     value,
                     value == 2 ? "; codes 1 and 2 can mean censored and event, the reverse, or "
                                  "two kinds of event, so recode the column"
                                : "");
}

std::optional<double> parse_event_indicator(std::string_view text) {
  text = trim_whitespace(text);
  if (text.empty()) return NAN;
  if (const std::optional<bool> value = parse_boolean(text)) return *value ? 1 : 0;
  if (equals_ignoring_case(text, "yes")) return 1;
  if (equals_ignoring_case(text, "no")) return 0;
  return parse_decimal(text);
}

}  // namespace

void Target::set_survival_times(std::vector<double> times, std::span<const double> events,
                                std::string event_name) {
  if (events.size() != times.size()) {
    throw DataError(fmt::format("there are {} event indicators, expected {} (one per time)",
                                events.size(), times.size()));
  }
  events_.reserve(events.size());
  for (std::size_t row = 0; row < events.size(); ++row) {
    if (events[row] != 0 && events[row] != 1)
      throw_invalid_survival_row(event_name, row, describe_invalid_event(events[row]));
    if (times[row] < 0)
      throw_invalid_survival_row(output_.name, row,
                                 fmt::format("the time is {}, expected at least 0", times[row]));
    events_.push_back(events[row] == 1 ? 1 : 0);
  }
  set_values(std::move(times));
  output_.event_name = std::move(event_name);
}

Target make_survival_target(std::span<const double> times, std::string time_name,
                            const Column& events) {
  std::vector<std::optional<double>> values_by_code(events.dictionary().size());
  std::ranges::transform(events.dictionary(), values_by_code.begin(), parse_event_indicator);
  const auto get_value = [&](std::size_t row) -> double {
    if (!events.has_dictionary()) return events.values()(row, 0);
    const std::int32_t code = events.codes()[row];
    if (code < 0) return NAN;
    if (const std::optional<double> value = values_by_code[code]) return *value;
    throw_invalid_survival_row(
        events.name(), row,
        fmt::format("the event indicator is {}, which does not say whether the event occurred; "
                    "recode the column as 1, true or yes for an event, and 0, false or no for a "
                    "censored row",
                    quote_text(events.dictionary()[code])));
  };
  std::vector<double> values(events.rows());
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = get_value(row);
  return SurvivalTimes(times, values, std::move(time_name), events.name());
}

}  // namespace weald
