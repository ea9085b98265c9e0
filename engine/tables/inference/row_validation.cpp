#include "tables/inference/row_validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace weald::tables {
namespace {

bool matches_any_label(std::string_view text, std::initializer_list<std::string_view> labels) {
  text = trim_whitespace(text);
  if (text.ends_with(':')) text.remove_suffix(1);
  return std::ranges::any_of(
      labels, [&](std::string_view label) { return equals_ignoring_case(label, text); });
}

bool is_total_label(std::string_view text) {
  return matches_any_label(text, {"total", "totals", "grand total", "subtotal", "sum"});
}

bool is_average_label(std::string_view text) {
  return matches_any_label(text, {"average", "mean"});
}

/// True if the numeric entries of `names` are consecutive integers, such as indices or years.
bool has_consecutive_numbers(std::span<const std::string> names) {
  std::vector<double> numbers;
  for (const std::string& name : names) {
    if (const auto number = parse_decimal(name)) numbers.push_back(*number);
  }
  const auto is_gap = [](double a, double b) { return b != a + 1; };
  return std::ranges::adjacent_find(numbers, is_gap) == numbers.end() &&
         std::trunc(numbers.front()) == numbers.front();
}

/// Returns whether the last value is the sum of the others, or nullopt if it is missing or there
/// are too few terms.
std::optional<bool> is_last_value_sum(std::span<const double> values) {
  constexpr std::size_t kMinTerms = 5;
  // The relative tolerance allows for sums that are displayed rounded.
  constexpr double kTolerance = 1e-3;
  // This limit excludes a doubling sequence, whose last value is also the sum of the others, but
  // with one term equal to half of the sum.
  constexpr double kMaxTermFraction = 0.45;
  double sum = 0;
  double max_term = 0;
  std::size_t term_count = 0;
  for (const double value : values.first(values.size() - 1)) {
    if (std::isnan(value) || value == 0) continue;
    sum += value;
    max_term = std::max(max_term, std::abs(value));
    ++term_count;
  }
  if (term_count < kMinTerms || std::isnan(values.back())) return {};
  const double magnitude = std::abs(values.back());
  return std::abs(sum - values.back()) <= kTolerance * magnitude &&
         max_term < kMaxTermFraction * magnitude;
}

std::string format_totals_advice(const InputTable& table) {
  return fmt::format("looks like part of a totals row; pass the line's number to --skip-lines{}",
                     table.reader().file_count() > 1 ? " as FILE:LINE" : "");
}

bool is_category_or_class(const Schema& schema, std::string_view text) {
  const auto contains_text = [&](const std::vector<std::string>& values) {
    return std::ranges::count(values, trim_whitespace(text), trim_whitespace) > 0;
  };
  return std::ranges::any_of(schema.features, contains_text, &Feature::categories) ||
         std::ranges::any_of(schema.outputs, contains_text, &Output::classes);
}

}  // namespace

void check_header_is_not_data(const InputTable& table, std::span<const std::size_t> columns) {
  if (table.reader().options().is_header_declared) return;
  const auto is_number = [&](std::size_t column) {
    return parse_decimal(table.get_column_name(column)).has_value();
  };
  auto data_like_column = std::ranges::find_if(columns, is_number);
  if (data_like_column != columns.end() && has_consecutive_numbers(table.names())) return;
  const bool has_numbers = std::ranges::any_of(
      table.names(), [](const std::string& name) { return parse_decimal(name).has_value(); });
  if (data_like_column == columns.end() && has_numbers) {
    const std::vector<StringColumn> string_columns =
        table.peek_strings({columns.begin(), columns.end()});
    for (data_like_column = columns.begin();
         data_like_column != columns.end() &&
         std::ranges::count(string_columns[data_like_column - columns.begin()].categories,
                            table.get_column_name(*data_like_column), normalize_text) == 0;)
      ++data_like_column;
  }
  if (data_like_column == columns.end()) return;
  throw DataError(fmt::format(
      "{}: the first line looks like data, with {} in column {}; pass --no-header if "
      "it is, or --header if it is a header",
      table.path(), quote_text(table.get_column_name(*data_like_column)), *data_like_column + 1));
}

std::optional<std::size_t> find_totals_column(InputTable& table, const ColumnRoles& roles,
                                              const Schema& model_schema) {
  // Stop testing numeric columns once mismatches outnumber matches by this many.
  constexpr int kMaxMismatches = 4;
  if (table.row_count() == 0) return {};
  std::optional<std::size_t> sum_column;
  int match_balance = 0;
  for (const auto& columns : {roles.targets, roles.get_feature_columns()}) {
    for (const std::size_t column : columns) {
      table.store().unload();
      if (table.store().has_strings(column)) {
        const auto& categories = table.store().get_categories(column);
        if (categories.size() < 2 ||
            !(is_total_label(categories.back()) || is_average_label(categories.back())) ||
            is_category_or_class(model_schema, categories.back()) ||
            table.store().is_truncated(column))
          continue;
        const auto codes = table.store().get_codes(column);
        if (std::ranges::find(codes, std::ssize(categories) - 1) == codes.end() - 1) return column;
      } else if (const auto is_sum = match_balance > -kMaxMismatches
                                         ? is_last_value_sum(table.store().get_values(column))
                                         : std::nullopt) {
        match_balance += *is_sum ? 1 : -1;
        if (*is_sum) sum_column = column;
      }
    }
  }
  return match_balance >= 0 ? sum_column : std::nullopt;
}

void check_no_totals_row(InputTable& table, const ColumnRoles& roles, const Schema& model_schema) {
  const auto column = find_totals_column(table, roles, model_schema);
  if (!column) return;
  table.throw_invalid_cell(
      table.row_count() - 1, *column,
      format_totals_advice(table) + ", or, if it is data, move it before the last line");
}

void check_no_summary_rows(InputTable& table, std::size_t column, bool is_identifier) {
  const auto& categories = table.store().get_categories(column);
  for (std::int32_t code = 0; code < std::ssize(categories); ++code) {
    if (!is_total_label(categories[code]) && !(is_identifier && is_average_label(categories[code])))
      continue;
    const auto codes = table.store().get_codes(column);
    // A label that occurs more often than once per file is a category.
    const std::size_t occurrence_count = std::ranges::count(codes, code);
    if (occurrence_count == 0 || occurrence_count > table.reader().file_count()) continue;
    table.throw_invalid_cell(
        std::ranges::find(codes, code) - codes.begin(), column,
        format_totals_advice(table) +
            ", or, if it is data, pass the column to --categorical or --ignore");
  }
}

void check_no_repeated_header(InputTable& table, const ColumnIndices& targets,
                              const ColumnIndices& features) {
  ColumnStore& store = table.store();
  const auto contains_header_name = [&](std::size_t column) {
    return store.has_strings(column) &&
           std::ranges::count(store.get_categories(column), table.get_column_name(column)) > 0;
  };
  if (!std::ranges::all_of(targets, contains_header_name) ||
      !std::ranges::all_of(features, contains_header_name) || features.empty() ||
      table.reader().options().is_header_declared)
    return;
  const std::size_t target_column = targets.empty() ? features.front() : targets.front();
  const auto& labels = store.get_categories(target_column);
  const auto codes = store.get_codes(target_column);
  table.throw_invalid_cell(
      std::ranges::find(
          codes, std::ranges::find(labels, table.get_column_name(target_column)) - labels.begin()) -
          codes.begin(),
      target_column,
      "looks like part of a second header; pass the line's number to --skip-lines, or --header if "
      "it is data");
}

}  // namespace weald::tables
