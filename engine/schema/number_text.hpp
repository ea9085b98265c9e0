#pragma once

// The syntax of numbers, booleans and quantities in strings. Arguments must be trimmed.

#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "weald/export.hpp"
#include "weald/table.hpp"

namespace weald {

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

/// Removes `prefix` from `text`, or returns false if `text` does not start with it.
inline bool consume_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Removes the leading digits from `text`, and returns them.
inline std::string_view consume_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

/// Parses all of `text` as a decimal number. The result may be an infinity, but never NaN.
inline std::optional<double> parse_decimal(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || std::isnan(value)) return {};
  return value;
}

/// Parses with the separators of `format`. Thousands separators must delimit groups of three.
std::optional<double> parse_decimal(std::string_view text, NumberFormat format);

/// Parses a finite number. Unlike a double, the result holds every 64-bit integer exactly.
std::optional<long double> parse_exact_number(std::string_view text);

/// Parses "true" or "false" in any letter case.
WEALD_API std::optional<bool> parse_boolean(std::string_view text);

/// Whether `text` becomes a number only once separators or symbols are removed: 1,5 or $3 or (20).
bool is_formatted_number(std::string_view text);

/// A number with a unit, such as 765 kg, 21°C, 8.9% or $3.
struct Quantity {
  std::string number;            ///< With its sign and separators, not yet validated.
  std::string unit;              ///< The prefix and then the suffix: "$M" for $1.2M.
  bool is_alphanumeric = false;  ///< An integer and then letters, as in the codes 4G and 12A.
};

std::optional<Quantity> split_quantity(std::string_view text);

}  // namespace weald
