#include "cli/input/read_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "weald/error.hpp"

namespace weald::cli {
namespace {

/// Parses --skip-lines, a list such as 1-3,sales.csv:250.
std::vector<tables::LineRange> parse_line_ranges(const InputArguments& input) {
  std::vector<tables::LineRange> ranges;
  std::istringstream items(input.skipped_lines);
  for (std::string item; std::getline(items >> std::ws, item, ',');) {
    const auto parse_line_number = [&](const std::string& text) {
      const double number = parse_decimal(text).value_or(0);
      if (number >= 1 && number < 0x1p53 && std::trunc(number) == number)
        return static_cast<std::size_t>(number);
      throw OptionError(fmt::format(
          "--skip-lines expects 1-based line numbers, such as 1-3,250, got '{}'", item));
    };
    const std::size_t colon_offset = item.rfind(':');
    const std::string path = item.substr(0, colon_offset == std::string::npos ? 0 : colon_offset);
    if (!path.empty() && std::ranges::count(input.paths, path) == 0)
      throw OptionError(
          fmt::format("--skip-lines names '{}', which is not among the data files", path));
    item.erase(0, colon_offset + 1);
    const std::size_t dash_offset = item.find('-');
    const auto [first_line, last_line] =
        std::minmax({parse_line_number(item.substr(0, dash_offset)),
                     parse_line_number(item.substr(dash_offset + 1))});
    ranges.push_back({first_line, last_line, path});
  }
  return ranges;
}

NumberFormat parse_number_format(const InputArguments& input) {
  const std::string thousands =
      input.thousands_separator == "space" ? " " : input.thousands_separator;
  const std::string decimal = input.decimal_separator.empty() ? "." : input.decimal_separator;
  if (decimal != "." && decimal != ",")
    throw OptionError(fmt::format("--decimal must be '.' or ',', not '{}'", decimal));
  if (thousands.size() > 1 || thousands.find_first_not_of(",.' ") != std::string::npos ||
      thousands == decimal)
    throw OptionError(fmt::format(
        "--thousands must be one of , . ' and space, and differ from --decimal '{}'; got '{}'",
        decimal, input.thousands_separator));
  return {decimal.front(), thousands.empty() ? '\0' : thousands.front()};
}

tables::ReadOptions make_read_options(const InputArguments& input) {
  tables::ReadOptions options{.has_header = input.has_header.value_or(true),
                              .is_header_declared = input.has_header.has_value(),
                              .encoding = input.encoding,
                              .skipped_lines = parse_line_ranges(input),
                              .number_format = parse_number_format(input)};
  if (input.delimiter == "tab" || input.delimiter == "\\t") {
    options.delimiter = '\t';
  } else if (input.delimiter == "space") {
    options.is_whitespace_aligned = true;
  } else if (input.delimiter.size() == 1 &&
             input.delimiter.find_first_of("\"\r\n") == std::string::npos) {
    options.delimiter = input.delimiter.front();
  } else if (!input.delimiter.empty()) {
    throw OptionError(
        fmt::format("--delimiter must be one character other than a quote or newline, 'tab' or "
                    "'space'; got '{}'",
                    input.delimiter));
  }
  return options;
}

}  // namespace

tables::InputTable open_input(const InputArguments& input, const Schema* schema, int thread_count,
                              tables::InputTable::LoadMode load_mode,
                              const tables::MemoryLimits& memory_limits) {
  if (schema != nullptr && schema->dot_groups_thousands && input.decimal_separator.empty()) {
    throw OptionError(
        "the model was trained on numbers written like 1.234,5, so 1.234 is ambiguous; "
        "pass --decimal , --thousands . if this file has the same format, or else --decimal .");
  }
  MissingValues missing_values = input.missing_tokens ? parse_missing_values(*input.missing_tokens)
                                 : schema == nullptr  ? MissingValues()
                                                      : schema->missing_values;
  return {
      input.paths,  make_read_options(input), std::move(missing_values), thread_count, load_mode,
      memory_limits};
}

}  // namespace weald::cli
