#include "schema/time_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "schema/number_text.hpp"
#include "schema/text.hpp"

namespace weald {
namespace {

constexpr std::int64_t kSecondsPerDay = 86'400;
constexpr std::int64_t kNanosecondsPerSecond = 1'000'000'000;
// The limit is slightly below year 32767, the maximum of std::chrono::year.
constexpr double kMaxFormattedSeconds = 9e11;

/// Consumes a run of `min_digits` to `max_digits` digits into `value`, or returns false.
bool consume_integer(std::string_view& text, std::size_t min_digits, std::size_t max_digits,
                     std::int64_t& value) {
  const std::size_t digit_count = std::ranges::find_if_not(text, is_digit) - text.begin();
  if (digit_count < min_digits) return false;
  const std::size_t consumed_count = std::min(digit_count, max_digits);
  std::from_chars(text.data(), text.data() + consumed_count, value);
  text.remove_prefix(consumed_count);
  return true;
}

struct ClockTime {
  std::int64_t seconds = 0;
  std::int64_t nanoseconds = 0;

  double to_seconds(std::int64_t offset_seconds) const {
    return static_cast<double>(offset_seconds + seconds) +
           static_cast<double>(nanoseconds) / kNanosecondsPerSecond;
  }
};

/// Consumes H:MM[:SS[.fraction]].
bool consume_clock_time(std::string_view& text, ClockTime& time) {
  std::int64_t hours = 0;
  std::int64_t minutes = 0;
  std::int64_t seconds = 0;
  if (!consume_integer(text, 1, 6, hours) || !consume_prefix(text, ":") ||
      !consume_integer(text, 2, 2, minutes) ||
      (consume_prefix(text, ":") && !consume_integer(text, 2, 2, seconds)))
    return false;
  time.seconds = (hours * 60 + minutes) * 60 + seconds;
  if (consume_prefix(text, ".")) {
    std::int64_t scale = kNanosecondsPerSecond;
    for (const char digit : consume_digits(text)) time.nanoseconds += (digit - '0') * (scale /= 10);
  }
  return minutes < 60 && seconds <= 60;
}

/// Parses all of `text` as a UTC offset (empty, Z, UTC, +HH, +HHMM or +HH:MM), and returns the
/// offset in seconds.
std::optional<std::int64_t> parse_utc_offset(std::string_view text) {
  consume_prefix(text, " ");
  if (text.empty() || text == "Z" || text == "UTC") return 0;
  const std::int64_t sign = consume_prefix(text, "-") ? -1 : consume_prefix(text, "+") ? 1 : 0;
  std::int64_t hours = 0;
  std::int64_t minutes = 0;
  if (sign == 0 || !consume_integer(text, 2, 2, hours)) return {};
  consume_prefix(text, ":");
  consume_integer(text, 2, 2, minutes);
  if (!text.empty()) return {};
  return sign * (hours * 60 + minutes) * 60;
}

struct DayAndTime {
  std::int64_t days;
  std::string time;  ///< HH:MM:SS[.ffffff]
};

DayAndTime split_into_days(double seconds) {
  constexpr std::int64_t kMicrosecondsPerSecond = 1'000'000;
  const double integer_part = std::floor(seconds);
  const std::chrono::microseconds total_microseconds(
      static_cast<std::int64_t>(integer_part) * kMicrosecondsPerSecond +
      std::llround((seconds - integer_part) * kMicrosecondsPerSecond));
  const auto days = std::chrono::floor<std::chrono::days>(total_microseconds);
  const std::chrono::hh_mm_ss clock(total_microseconds - days);
  std::string time = fmt::format("{:02}:{:02}:{:02}", clock.hours().count(),
                                 clock.minutes().count(), clock.seconds().count());
  if (clock.subseconds().count() != 0) time += fmt::format(".{:06}", clock.subseconds().count());
  return {days.count(), std::move(time)};
}

bool is_month_name(std::string_view word) {
  constexpr auto kMonths = std::to_array<std::string_view>(
      {"january", "february", "march", "april", "may", "june", "july", "august", "september",
       "october", "november", "december"});
  return word.size() >= 3 && std::ranges::any_of(kMonths, [&](std::string_view month) {
           return equals_ignoring_case(word, month.substr(0, word.size()));
         });
}

/// Consumes a run of digits or letters. Returns '2' for 1 or 2 digits, '4' for 4 digits, 'M' for a
/// month name, and otherwise 0.
char consume_date_part(std::string_view& text) {
  const std::size_t digit_count = consume_digits(text).size();
  if (digit_count > 0) return digit_count <= 2 ? '2' : digit_count == 4 ? '4' : 0;
  const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_letter));
  text.remove_prefix(word.size());
  return is_month_name(word) ? 'M' : 0;
}

}  // namespace

std::optional<double> parse_timestamp(std::string_view text) {
  std::int64_t year = 0;
  std::int64_t month = 0;
  std::int64_t day = 0;
  if (!consume_integer(text, 4, 4, year) || !consume_prefix(text, "-") ||
      !consume_integer(text, 2, 2, month) || !consume_prefix(text, "-") ||
      !consume_integer(text, 2, 2, day))
    return {};
  const std::chrono::year_month_day date =
      std::chrono::year(static_cast<int>(year)) / static_cast<int>(month) / static_cast<int>(day);
  ClockTime time;
  if (!text.empty() &&
      !((consume_prefix(text, "T") || consume_prefix(text, " ")) && consume_clock_time(text, time)))
    return {};
  const auto offset = parse_utc_offset(text);
  if (!date.ok() || !offset || time.seconds > kSecondsPerDay) return {};
  return time.to_seconds(std::chrono::sys_days(date).time_since_epoch().count() * kSecondsPerDay -
                         *offset);
}

std::optional<double> parse_duration(std::string_view text) {
  const bool is_negative = consume_prefix(text, "-");
  ClockTime time;
  std::int64_t days = 0;
  if (std::string_view remaining = text;
      consume_integer(remaining, 1, 9, days) && consume_prefix(remaining, " day")) {
    for (const char* const separator : {"s", ",", " ", "+"}) consume_prefix(remaining, separator);
    if (!remaining.empty() && (!consume_clock_time(remaining, time) || !remaining.empty()))
      return {};
    // The sign applies to the days alone.
    return time.to_seconds((is_negative ? -days : days) * kSecondsPerDay);
  }
  if (!consume_clock_time(text, time) || !text.empty()) return {};
  return is_negative ? -time.to_seconds(0) : time.to_seconds(0);
}

std::string format_timestamp(double seconds) {
  if (std::abs(seconds) > kMaxFormattedSeconds) return fmt::to_string(seconds);
  const auto [days, time] = split_into_days(seconds);
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  return fmt::format("{:04}-{:02}-{:02}{}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     time == "00:00:00" ? "" : ' ' + time);
}

std::string format_duration(double seconds) {
  if (std::abs(seconds) > kMaxFormattedSeconds) return fmt::to_string(seconds);
  const auto [days, time] = split_into_days(seconds);
  return fmt::format("{} days {}{}", days, days < 0 ? "+" : "", time);
}

bool is_date(std::string_view text) {
  std::string pattern(1, consume_date_part(text));
  while (pattern.size() < 3 && text.size() > 1 &&
         text.find_first_of(pattern.find('M') == std::string::npos ? "-/. " : "-/., ") == 0) {
    text.remove_prefix(text[1] == ' ' ? 2 : 1);
    pattern += consume_date_part(text);
  }
  constexpr auto kDatePatterns =
      std::to_array<std::string_view>({"422", "224", "222", "2M4", "2M2", "M24", "4M2"});
  return std::ranges::count(kDatePatterns, pattern) > 0 &&
         (text.empty() || text.find_first_of(" T,") == 0);
}

bool resembles_date(std::string_view text) {
  bool has_month = false;
  bool has_year = false;
  bool has_small_number = false;
  while (!text.empty()) {
    const std::string_view previous_text = text;
    const char part = consume_date_part(text);
    has_month |= part == 'M';
    has_year |= part == '4' && (previous_text.starts_with("19") || previous_text.starts_with("20"));
    has_small_number |= part == '2';
    if (text.size() == previous_text.size()) text.remove_prefix(1);
  }
  return has_month ? has_year || has_small_number : has_year && has_small_number;
}

}  // namespace weald
