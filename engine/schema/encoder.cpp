#include "schema/encoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "schema/column_builder.hpp"
#include "schema/column_matcher.hpp"
#include "schema/column_tasks.hpp"
#include "schema/number_parser.hpp"
#include "schema/string_profile.hpp"
#include "schema/text.hpp"

namespace weald {
namespace {

std::string_view get_type_name(ColumnType type) {
  if (type == ColumnType::timestamp) return "timestamps";
  return type == ColumnType::duration ? "durations" : "numbers";
}

void check_value_type(const Column& column, std::size_t feature_index, const NumberParser& parser,
                      std::span<const double> values) {
  if (parser.is_compatible_type(column.type()) ||
      std::ranges::all_of(values, [](double value) { return std::isnan(value); }))
    return;
  throw DataError(
      {.column = feature_index, .column_name = column.name()},
      fmt::format("the column contains {}, but the model was trained on {}",
                  get_type_name(column.type()), get_type_name(parser.get_result_type())));
}

/// Throws DataError for a string such as 1.234, which training parsed as 1234. A ColumnType::text
/// column is exempt, because it declares its number format.
void reject_ambiguous_dots(const Column& column, std::size_t feature_index) {
  if (column.type() == ColumnType::text) return;
  const auto codes = column.codes();
  for (std::size_t row = 0; row < codes.size(); ++row) {
    if (codes[row] < 0) continue;
    const std::string_view text = trim_whitespace(column.dictionary()[codes[row]]);
    if (text.find('.') == std::string_view::npos || !parse_decimal(text, {',', '.'})) continue;
    throw DataError({row, feature_index, column.name()},
                    quote_text(text) +
                        " is ambiguous, because the model was trained on numbers written like "
                        "1.234,5; convert the column to numbers");
  }
}

/// Throws DataError if `column` has a floating-point value too large for exact integers, and
/// rounding would map an integer category of `feature` onto another value.
void reject_rounded_identifiers(const Feature& feature, std::size_t feature_index,
                                const Column& column) {
  if (column.type() != ColumnType::number || !column.rounding_errors().empty()) return;
  const MatrixView values = column.values();
  values.visit([&]<class T>(const T* data) {
    const T max_exact_integer = std::ldexp(T(1), std::numeric_limits<T>::digits);
    std::size_t row = 0;
    while (row < values.rows() && !(std::abs(data[values.offset(row, 0)]) >= max_exact_integer))
      ++row;
    const auto is_rounded = [&](const std::string& category) {
      const long double exact_value = parse_exact_number(category).value_or(0);
      return std::abs(exact_value) >= max_exact_integer && std::abs(exact_value) < 0x1p64L &&
             static_cast<T>(exact_value) != exact_value;
    };
    if (row == values.rows() || std::ranges::none_of(feature.categories, is_rounded)) return;
    throw DataError({row, feature_index, column.name()},
                    "the value is a floating-point number, which cannot represent the integer "
                    "categories of this feature exactly; pass integers or strings");
  });
}

}  // namespace

std::string_view get_task_name(Task task) {
  constexpr auto kTaskNames =
      std::to_array<std::string_view>({"classification", "regression", "survival", "anomaly"});
  return kTaskNames.at(static_cast<std::size_t>(task));
}

std::string_view get_encoding_name(Encoding encoding) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"plain", "ordinal", "timestamp", "duration", "ignored"});
  return kNames.at(static_cast<std::size_t>(encoding));
}

std::vector<const Column*> select_columns(std::span<const Feature> features, const Table& table,
                                          std::size_t row_count) {
  std::vector<const Column*> columns(features.size());
  if (std::ranges::equal(features, table, {}, &Feature::name, &Column::name)) {
    for (std::size_t feature_index = 0; feature_index < features.size(); ++feature_index) {
      if (features[feature_index].encoding != Encoding::ignored)
        columns[feature_index] = &table[feature_index];
    }
  } else {
    std::vector<std::string> names(table.size());
    std::ranges::transform(table, names.begin(), &Column::name);
    std::ranges::transform(ColumnMatcher(std::move(names)).match_features(features),
                           columns.begin(),
                           [&](auto column) { return column ? &table[*column] : nullptr; });
  }
  for (const Column* column : columns) {
    if (column == nullptr || column->rows() == row_count) continue;
    throw DataError({.column_name = column->name()},
                    fmt::format("the column has {} rows, expected {}", column->rows(), row_count));
  }
  return columns;
}

template <Real T>
void encode_categories(const Feature& feature, std::size_t feature_index,
                       const CategoryIndex& category_index, const MissingValues& missing_values,
                       const Column& column, std::span<T> values, Diagnostics& diagnostics) {
  reject_rounded_identifiers(feature, feature_index, column);
  std::optional<Column> converted_column;
  const Column& source =
      column.has_dictionary() ? column : converted_column.emplace(convert_to_categories(column));
  // An inexact match is reported only if the input was a string, not a typed value.
  const bool has_source_strings =
      source.type() == ColumnType::string || source.type() == ColumnType::text;
  Diagnostic unseen_diagnostic{Diagnostic::Kind::unseen_category, feature_index};
  Diagnostic normalized_diagnostic{Diagnostic::Kind::normalized_value, feature_index};
  const std::vector<std::size_t> row_counts = count_rows_by_code(source);
  constexpr T kMissing = std::numeric_limits<T>::quiet_NaN();
  std::vector<T> value_by_code(row_counts.size(), kMissing);
  for (std::size_t code = 0; code < row_counts.size(); ++code) {
    if (row_counts[code] == 0) continue;
    const std::string& text = source.dictionary()[code];
    const CategoryIndex::Match match =
        category_index.find(text, missing_values, source.number_format());
    if (match.index >= 0) value_by_code[code] = static_cast<T>(match.index);
    if (match.index != CategoryIndex::kUnseen && !(match.is_inexact && has_source_strings))
      continue;
    Diagnostic& diagnostic = match.index >= 0 ? normalized_diagnostic : unseen_diagnostic;
    diagnostic.row_count += row_counts[code];
    if (diagnostic.distinct_count++ > 0) continue;
    diagnostic.column_name = feature.name;
    diagnostic.value = trim_whitespace(text);
    if (match.index >= 0) diagnostic.match = feature.categories[match.index];
  }
  std::ranges::transform(source.codes(), values.begin(), [&](std::int32_t code) {
    return code < 0 ? kMissing : value_by_code[code];
  });
  if (normalized_diagnostic.row_count > 0) diagnostics.push_back(std::move(normalized_diagnostic));
  if (unseen_diagnostic.row_count > 0) diagnostics.push_back(std::move(unseen_diagnostic));
}

template void encode_categories(const Feature&, std::size_t, const CategoryIndex&,
                                const MissingValues&, const Column&, std::span<float>,
                                Diagnostics&);

void encode_numbers(const Feature& feature, std::size_t feature_index, const Schema& input_rules,
                    const Column& column, std::span<double> values) {
  const NumberParser parser(feature, input_rules.missing_values, column.number_format());
  parser.convert_column(column, values);
  if (!column.has_dictionary()) return check_value_type(column, feature_index, parser, values);
  if (input_rules.dot_groups_thousands) reject_ambiguous_dots(column, feature_index);
  const std::size_t row = std::ranges::find(values, kParseFailure) - values.begin();
  if (row < values.size())
    parser.throw_parse_error({row, feature_index, column.name()},
                             column.dictionary()[column.codes()[row]]);
}

void Encoder::build_category_indexes() const {
  category_indexes_.resize(schema_.features.size());
  for (std::size_t feature_index = 0; feature_index < category_indexes_.size(); ++feature_index) {
    const Feature& feature = schema_.features[feature_index];
    if (feature.has_categories())
      category_indexes_[feature_index] = std::make_unique<CategoryIndex>(feature.categories);
  }
}

Matrix Encoder::encode(const Table& table, Diagnostics* diagnostics, int thread_count) const {
  std::call_once(category_indexes_flag_, [this] { build_category_indexes(); });
  const std::size_t row_count = table.empty() ? 0 : table.front().rows();
  const std::vector<const Column*> columns = select_columns(schema_.features, table, row_count);
  Matrix matrix{row_count, columns.size(), std::vector<double>(row_count * columns.size())};
  process_columns(matrix.columns, matrix.rows, thread_count, diagnostics,
                  [&](std::size_t i, Diagnostics& output) {
                    const Feature& feature = schema_.features[i];
                    const auto values = std::span(matrix.values).subspan(i * row_count, row_count);
                    if (columns[i] == nullptr) {
                      std::ranges::fill(values, kMissingValue);
                    } else if (feature.has_categories()) {
                      encode_categories(feature, i, *category_indexes_[i], schema_.missing_values,
                                        *columns[i], values, output);
                    } else {
                      encode_numbers(feature, i, schema_, *columns[i], values);
                    }
                  });
  return matrix;
}

}  // namespace weald
