#include "cli/output/diagnostic_log.hpp"

#include <map>
#include <tuple>

#include "cli/output/terminal.hpp"

namespace weald::cli {
namespace {

std::string format_advice(const Diagnostic& diagnostic) {
  using Kind = Diagnostic::Kind;
  switch (diagnostic.kind) {
    case Kind::identifier_column:
      return " (--categorical keeps it)";
    case Kind::date_column:
      return "; pass --numeric to read ISO 8601 dates as timestamps, or --categorical if new rows "
             "will have the same dates";
    case Kind::date_like_categories:
      return "; convert them to numbers, or pass --ignore";
    case Kind::row_number_column:
      return fmt::format("; pass --numeric {} to keep it", diagnostic.column_name);
    case Kind::empty_line:
      return "; write NA in a data row to keep it";
    case Kind::totals_row:
      return "; if it is, pass its number to --skip-lines";
    default:
      return {};
  }
}

}  // namespace

DiagnosticLog::~DiagnosticLog() {
  try {
    for (Diagnostic& entry : entries) {
      // The command line numbers columns from 1; the library indexes features from 0.
      if (entry.column_name.empty()) ++entry.column;
      print_diagnostic(entry.kind == Diagnostic::Kind::unseen_category ? "warning" : "note",
                       entry.format_message() + format_advice(entry));
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weald: warning: cannot print the diagnostics: %s\n", error.what());
  }
}

void DiagnosticLog::merge_entries() {
  std::map<std::tuple<Diagnostic::Kind, std::size_t, std::string>, std::size_t> index_by_key;
  Diagnostics merged;
  for (const Diagnostic& entry : entries) {
    const auto [existing, is_new] =
        index_by_key.try_emplace({entry.kind, entry.column, entry.column_name}, merged.size());
    is_new ? merged.push_back(entry) : void(merged[existing->second].row_count += entry.row_count);
  }
  entries = std::move(merged);
}

}  // namespace weald::cli
