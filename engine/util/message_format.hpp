#pragma once

// Number formatting and parsing, and helpers for error messages.

#include <array>
#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>

#include "weald/error.hpp"
#include "weald/schema.hpp"

namespace weald {

/// The shortest string that round-trips to `number`. Locale-independent.
template <class Number>
std::string format_number(Number number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number).ptr};
}

/// Parses all of `text` into `number`. Returns false on failure.
template <class Number>
bool parse_number(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

inline std::string quote_string(std::string_view text) {
  return std::string("'").append(text).append("'");
}

[[noreturn]] inline void throw_infinite_value(std::size_t row, std::size_t column,
                                              const Feature& feature) {
  throw DataError({row, column, feature.name}, "the value is infinite; use NaN if it is missing");
}

}  // namespace weald
