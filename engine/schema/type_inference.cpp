#include "schema/type_inference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "schema/category_index.hpp"
#include "schema/column_builder.hpp"
#include "schema/number_parser.hpp"
#include "schema/string_profile.hpp"
#include "schema/text.hpp"
#include "weald/limits.hpp"

namespace weald {
namespace {

/// Removes a missing token from `categories` if it is the column's only representation of a missing
/// value. Otherwise the token stays a category: in a column with empty fields, NA may be a country
/// code.
void remove_sole_missing_token(const Column& column, const MissingValues& missing_values,
                               bool has_blank_string, std::vector<std::string>& categories) {
  const auto is_token = [&](const std::string& text) {
    return is_missing_category(missing_values, text);
  };
  if (std::ranges::count_if(categories, is_token) != 1 || has_blank_string ||
      std::ranges::any_of(column.codes(), [](std::int32_t code) { return code < 0; }))
    return;
  std::erase_if(categories, is_token);
}

std::vector<std::string> collect_dictionary_entries(const Column& column,
                                                    const MissingValues& missing_values) {
  const bool is_ordinal = column.type() == ColumnType::ordinal;
  const bool is_text = column.type() == ColumnType::text;
  const std::vector<std::size_t> row_counts = count_rows_by_code(column);
  StringDictionary distinct_entries;
  bool has_blank_string = false;
  for (std::size_t code = 0; code < row_counts.size(); ++code) {
    // An ordinal category without training rows is kept, to preserve its rank among the others.
    if (row_counts[code] == 0 && !is_ordinal) continue;
    const std::string& entry = column.dictionary()[code];
    const std::string normalized_entry = normalize_text(entry);
    has_blank_string |= normalized_entry.empty();
    if (normalized_entry.empty() ||
        (!missing_values.is_default() && is_missing_category(missing_values, normalized_entry)))
      continue;
    distinct_entries.intern(is_text ? normalized_entry : entry);
  }
  std::vector<std::string> categories = std::move(distinct_entries).release_values();
  if (is_text) remove_sole_missing_token(column, missing_values, has_blank_string, categories);
  if (!is_ordinal) std::ranges::sort(categories);
  return categories;
}

class FeatureInference {
 public:
  FeatureInference(const Column& column, std::size_t column_index,
                   const MissingValues& missing_values, Diagnostics& diagnostics)
      : column_(column),
        column_index_(column_index),
        missing_values_(missing_values),
        diagnostics_(diagnostics) {}

  Feature make_categorical() const {
    const bool is_ordinal = column_.type() == ColumnType::ordinal;
    Feature feature{.name = column_.name(),
                    .categorical = !is_ordinal,
                    .categories = collect_categories(column_, missing_values_),
                    .encoding = is_ordinal ? Encoding::ordinal : Encoding::plain};
    if (feature.categories.size() > limits::categories) {
      throw DataError({.column = column_index_, .column_name = column_.name()},
                      fmt::format("there are {} categories, maximum is {}",
                                  feature.categories.size(), limits::categories));
    }
    if (column_.type() == ColumnType::string || column_.type() == ColumnType::text)
      report_similar_categories(feature.categories, column_index_, column_.name(), diagnostics_);
    return feature;
  }

  Feature make_numeric(const StringProfile& profile) const {
    Feature feature{.name = column_.name(), .unit = profile.infer_unit()};
    if (feature.unit.empty()) {
      feature.encoding = profile.infer_time_encoding();
      return feature;
    }
    if (profile.has_numbers()) throw_missing_unit(feature.unit);
    add_diagnostic(Diagnostic::Kind::unit_column).value = feature.unit;
    return feature;
  }

  Feature infer_from_strings(const StringProfile& profile) const {
    if (profile.has_colliding_numbers()) return infer_categorical_or_ignored(profile);
    if (!profile.has_non_numeric_values()) {
      if (profile.has_numbers()) return make_numeric(profile);
      // The column holds only missing tokens, which may be categories.
      Feature feature = make_categorical();
      feature.categorical = !feature.categories.empty() || column_.type() == ColumnType::string;
      return feature;
    }
    if (profile.is_mostly_dates()) return make_ignored(Diagnostic::Kind::date_column, profile);
    if (!profile.infer_unit().empty()) return make_numeric(profile);
    if (profile.is_mostly_numeric()) throw_first_non_numeric();
    return infer_categorical_or_ignored(profile);
  }

 private:
  Feature infer_categorical_or_ignored(const StringProfile& profile) const {
    // In a small example table, most values may be distinct by chance.
    constexpr std::size_t kMaxExampleCategories = 10;
    if (profile.is_identifier() && (column_.type() == ColumnType::text ||
                                    profile.get_distinct_count() > kMaxExampleCategories))
      return make_ignored(Diagnostic::Kind::identifier_column, profile);
    if (profile.is_mostly_date_like()) add_diagnostic(Diagnostic::Kind::date_like_categories);
    return make_categorical();
  }

  Diagnostic& add_diagnostic(Diagnostic::Kind kind) const {
    return diagnostics_.emplace_back(Diagnostic{kind, column_index_, column_.name()});
  }

  Feature make_ignored(Diagnostic::Kind reason, const StringProfile& profile) const {
    Diagnostic& diagnostic = add_diagnostic(reason);
    diagnostic.row_count = profile.get_row_count();
    diagnostic.distinct_count = profile.get_distinct_count();
    return {.name = column_.name(), .encoding = Encoding::ignored};
  }

  /// Returns the location of the first row whose value, as parsed by `parser`, satisfies
  /// `predicate`. Such a row must exist.
  DataLocation find_row(const NumberParser& parser, auto predicate) const {
    std::vector<double> values(column_.rows());
    parser.convert_column(column_, values);
    const std::size_t row = std::ranges::find_if(values, predicate) - values.begin();
    return {row, column_index_, column_.name()};
  }

  const std::string& get_text(const DataLocation& location) const {
    return column_.dictionary()[column_.codes()[location.row.value()]];
  }

  [[noreturn]] void throw_first_non_numeric() const {
    const NumberParser parser(missing_values_, column_.number_format());
    const DataLocation location = find_row(parser, [](double x) { return x == kParseFailure; });
    parser.throw_parse_error(location, get_text(location));
  }

  [[noreturn]] void throw_missing_unit(const std::string& unit) const {
    const DataLocation location = find_row(NumberParser(missing_values_, column_.number_format()),
                                           [](double x) { return std::isfinite(x); });
    throw DataError(location,
                    fmt::format("{} has no unit, but other values have the unit {}",
                                quote_text(get_text(location)), quote_text(unit)),
                    DataError::Cause::unit);
  }

  const Column& column_;
  std::size_t column_index_;
  const MissingValues& missing_values_;
  Diagnostics& diagnostics_;
};

}  // namespace

Feature infer_feature(const Column& column, std::size_t column_index, FeatureHint hint,
                      const MissingValues& missing_values, Diagnostics& diagnostics) {
  // Ignore __index_level_N columns, in which PyArrow stores the unnamed index of a pandas frame.
  if (hint != FeatureHint::categorical && column.name().starts_with("__index_level_")) {
    diagnostics.push_back({Diagnostic::Kind::row_number_column, column_index, column.name()});
    return {.name = column.name(), .encoding = Encoding::ignored};
  }
  const FeatureInference inference(column, column_index, missing_values, diagnostics);
  const ColumnType type = column.type();
  const bool is_declared_categorical = type == ColumnType::category || type == ColumnType::ordinal;
  if (hint == FeatureHint::categorical ||
      (hint == FeatureHint::automatic && is_declared_categorical))
    return inference.make_categorical();
  if (!column.has_dictionary()) {
    return {.name = column.name(),
            .encoding = type == ColumnType::timestamp  ? Encoding::timestamp
                        : type == ColumnType::duration ? Encoding::duration
                                                       : Encoding::plain};
  }
  const StringProfile profile(column, missing_values);
  return hint == FeatureHint::numeric ? inference.make_numeric(profile)
                                      : inference.infer_from_strings(profile);
}

std::vector<std::string> collect_categories(const Column& column,
                                            const MissingValues& missing_values) {
  if (column.has_dictionary()) return collect_dictionary_entries(column, missing_values);
  return collect_dictionary_entries(convert_to_categories(column), missing_values);
}

void report_similar_categories(std::span<const std::string> categories, std::size_t column_index,
                               const std::string& name, Diagnostics& diagnostics) {
  Diagnostic diagnostic{Diagnostic::Kind::similar_categories, column_index, name};
  std::unordered_map<std::string, std::string_view> first_by_key;
  for (const std::string& category : categories) {
    const auto [entry, is_new] = first_by_key.try_emplace(make_label_key(category), category);
    if (is_new || diagnostic.distinct_count++ > 0) continue;
    diagnostic.value = entry->second;
    diagnostic.match = category;
  }
  if (diagnostic.distinct_count > 0) diagnostics.push_back(std::move(diagnostic));
}

}  // namespace weald
