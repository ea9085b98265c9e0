#include "cli/output/field_formatter.hpp"

#include <fmt/compile.h>

#include "cli/output/output_check.hpp"
#include "cli/output/terminal.hpp"
#include "tables/csv/csv_output.hpp"

namespace weald::cli {

FieldFormatter::FieldFormatter(const RowOutputArguments& output)
    : separator_(get_format_extension(output.path) == ".tsv" ? '\t' : ','),
      should_escape_formulas_(output.should_escape_formulas),
      is_terminal_output_(output.path.empty() && is_terminal(stdout)) {}

std::string FieldFormatter::format_text(std::string_view text) {
  std::string field = is_terminal_output_ ? escape_control_characters(text) : std::string(text);
  if (should_escape_formulas_ && tables::is_formula(field)) {
    if (!first_formula_) first_formula_ = field;
    field.insert(0, 1, '\'');
  }
  return tables::format_csv_field(field);
}

void FieldFormatter::append_number(std::string& line, double number) const {
  fmt::format_to(std::back_inserter(line), FMT_COMPILE("{}{}"), number, separator_);
}

void FieldFormatter::warn_about_escaping() const {
  if (!first_formula_) return;
  print_diagnostic(
      "warning",
      fmt::format(
          "values such as {} are written with a leading apostrophe, because a spreadsheet "
          "would evaluate them as formulas; pass --no-escape-formulas to write them unchanged",
          quote_text(*first_formula_)));
}

}  // namespace weald::cli
