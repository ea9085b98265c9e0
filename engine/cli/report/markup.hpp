#pragma once

// A distinct type for HTML. Every string that is formatted into it is escaped.

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "cli/output/terminal.hpp"

namespace weald::cli {

struct Markup {
  Markup& operator+=(const Markup& other) {
    source += other.source;
    return *this;
  }

  std::string source;
};

inline std::string_view escape_html(const Markup& markup) {
  return markup.source;
}

inline std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char c : escape_control_characters(text)) {
    const bool is_special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    escaped += is_special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

template <class Number>
requires std::is_arithmetic_v<Number> Number escape_html(Number number) {
  return number;
}

/// Like fmt::format, but escapes string arguments.
template <class... Arguments>
Markup format_markup(
    fmt::format_string<decltype(escape_html(std::declval<Arguments>()))...> pattern,
    const Arguments&... arguments) {
  return {fmt::format(pattern, escape_html(arguments)...)};
}

}  // namespace weald::cli
