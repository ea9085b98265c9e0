// The messages of diagnostics and data errors, formatted from their fields.

#include "weald/diagnostics.hpp"

#include <fmt/format.h>

#include "schema/text.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

std::string format_count(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Returns a message prefix that ends in a colon and a space, or an empty string if no field of
/// `location` is set.
std::string format_location(const DataLocation& location) {
  const auto& [row, column, name, role] = location;
  std::string subject;
  if (role == DataLocation::Role::target) {
    subject = name.empty() ? "the target" : "target " + quote_text(name);
  } else if (column && row && !name.empty()) {
    subject = fmt::format("column {} ({})", *column, quote_text(name));
  } else if (!name.empty()) {
    subject = "column " + quote_text(name);
  } else if (column) {
    subject = fmt::format("column {}", *column);
  }
  if (!row) return subject.empty() ? subject : subject + ": ";
  const char* const separator = role == DataLocation::Role::target ? " of " : ", ";
  return fmt::format("row {}{}{}: ", *row, subject.empty() ? "" : separator, subject);
}

}  // namespace

DataError::DataError(DataLocation location, const std::string& reason, Cause cause)
    : Error(format_location(location) + reason),
      location_(std::move(location)),
      reason_(reason),
      cause_(cause) {}

std::string Diagnostic::format_message() const {
  const std::string subject =
      "column " + (column_name.empty() ? fmt::to_string(column) : quote_text(column_name));
  switch (kind) {
    case Kind::unseen_category:
      return fmt::format("{} has {} not seen in training, such as {}; treated as missing", subject,
                         format_count(row_count, "value"), quote_text(value));
    case Kind::normalized_value:
      return fmt::format("{} has {} spelled differently than in training: {} is treated as {}",
                         subject, format_count(row_count, "value"), quote_text(value),
                         quote_text(match));
    case Kind::identifier_column:
      return fmt::format("ignored text {}: {} of the {} read are distinct", subject, distinct_count,
                         format_count(row_count, "value"));
    case Kind::date_column:
      return fmt::format("ignored {}, which contains dates as strings", subject);
    case Kind::unit_column:
      return fmt::format("{} is read as numbers with the unit {}", subject, quote_text(value));
    case Kind::date_like_categories:
      return fmt::format(
          "{} looks like dates but is read as categories, so a new date will be treated as missing",
          subject);
    case Kind::similar_categories:
      return fmt::format("{} contains both {} and {}, which are treated as different values{}",
                         subject, quote_text(value), quote_text(match),
                         distinct_count > 1 ? fmt::format(" ({} such pairs)", distinct_count) : "");
    case Kind::row_number_column:
      return fmt::format("ignored {}, which is a sequential row number", subject);
    case Kind::unnamed_column:
      return fmt::format("ignored {}, which has no name", subject);
    case Kind::missing_target:
      return fmt::format("skipped {} with no target", format_count(row_count, "row"));
    case Kind::empty_line:
      return fmt::format("skipped {} with only empty cells", format_count(row_count, "line"));
    case Kind::totals_row:
      return fmt::format("the last line looks like a totals row, based on {}", subject);
  }
  return {};
}

}  // namespace weald
