#pragma once

// Output to standard output and standard error.

#include <fmt/format.h>

#include <cstdio>
#include <string>
#include <string_view>

#include "schema/text.hpp"

namespace weald::cli {

inline constexpr const char* kClearLine = "\r\x1b[K";

bool is_terminal(std::FILE* stream);

/// Writes `text` to standard output unchanged. Throws FileError.
void write_output(std::string_view text);

/// Prints one line on standard output, with control characters escaped.
template <class... Arguments>
void print_line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write_output(
      escape_control_characters(fmt::format(format, std::forward<Arguments>(arguments)...)) + '\n');
}

/// Prints "weald: SEVERITY: MESSAGE" on standard error.
void print_diagnostic(std::string_view severity, std::string_view message);

template <class... Arguments>
void log_note(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  print_diagnostic("note", fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Installs SIGINT and SIGTERM handlers that print `message` and then re-raise the signal with its
/// default action.
void install_termination_handlers(std::string_view message);

/// Formats a count with its noun: "1 row", "12,345 rows".
std::string format_count(std::size_t count, std::string_view singular,
                         std::string_view plural = {});

}  // namespace weald::cli
