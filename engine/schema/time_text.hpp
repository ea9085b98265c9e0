#pragma once

// Timestamps and durations as seconds, and their syntax in strings. Arguments must be trimmed.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "weald/export.hpp"

namespace weald {

/// The length of one tick. At least one of the two fields is 1.
struct TimeUnit {
  std::int64_t seconds_per_tick = 1;
  std::int64_t ticks_per_second = 1;  ///< A divisor of 10^9.
};

/// Converts `ticks` to seconds. Equal times give the same double for every `unit`, and the same
/// double as parse_timestamp() and parse_duration().
inline double convert_to_seconds(std::int64_t ticks, TimeUnit unit) {
  std::int64_t seconds = ticks / unit.ticks_per_second;
  std::int64_t remainder = ticks % unit.ticks_per_second;
  if (remainder < 0) {
    remainder += unit.ticks_per_second;
    --seconds;
  }
  return static_cast<double>(seconds) * static_cast<double>(unit.seconds_per_tick) +
         static_cast<double>(remainder) / static_cast<double>(unit.ticks_per_second);
}

/// Parses ISO 8601: 2024-01-31, or 2024-01-31T09:30[:00[.5]][Z or +01:00], with a space or T. A
/// time without an offset is in UTC.
WEALD_API std::optional<double> parse_timestamp(std::string_view text);

/// Parses the forms that Python and pandas print: 9:30:00, "5 days" or "-1 day, 23:30:00.5".
WEALD_API std::optional<double> parse_duration(std::string_view text);

/// The inverses of parse_timestamp() and parse_duration(), rounded to microseconds.
std::string format_timestamp(double seconds);
std::string format_duration(double seconds);

/// Whether `text` is a full date in any common form: 2024-01-31, 1/31/24 9:30 or 31 Jan 2024.
bool is_date(std::string_view text);

/// Whether `text` has two of a year, a month and a small number: 2024-01, Jan-24 or 1. Mai 2024.
bool resembles_date(std::string_view text);

}  // namespace weald
