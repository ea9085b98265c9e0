#pragma once

// Quoting and escaping for CSV and TSV output.

#include <optional>
#include <string>

#include "cli/arguments.hpp"

namespace weald::cli {

/// Formats the output fields of predict and explain: TSV if the file extension is .tsv, otherwise
/// CSV.
class FieldFormatter {
 public:
  explicit FieldFormatter(const RowOutputArguments& output);

  char separator() const { return separator_; }
  /// Formats `text` as a field, escaping spreadsheet formulas and terminal control characters.
  std::string format_text(std::string_view text);
  /// Appends `number` and a separator.
  void append_number(std::string& line, double number) const;
  /// Prints a warning if format_text() has escaped a formula.
  void warn_about_escaping() const;

 private:
  char separator_;
  bool should_escape_formulas_;
  bool is_terminal_output_;
  std::optional<std::string> first_formula_;
};

}  // namespace weald::cli
