#include "tables/inference/leakage_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

namespace weald::tables {
namespace {

constexpr std::size_t kMinKeyCategories = 50;
// A key may determine the target only jointly with a conditioning column, such as a game id with a
// team column. These limits bound the search for the conditioning column.
constexpr std::size_t kMaxConditioningCategories = 40;
constexpr std::size_t kMaxConditioningColumns = 32;
constexpr std::size_t kMaxSearchedColumns = 256;

// This many rows suffice to detect a key, and bound the time and memory of the check.
constexpr std::size_t kMaxLeakageCheckRows = 1 << 20;

template <class T>
std::span<T> get_leading_rows(std::span<T> values) {
  return values.first(std::min(values.size(), kMaxLeakageCheckRows));
}

/// A column encoded as integers in [0, code_count), with 0 for missing.
struct CodedColumn {
  std::size_t column = 0;
  std::vector<std::uint32_t> codes;
  std::size_t code_count = 0;
};

/// Encodes a numeric column with codes that preserve the order of `values`. Returns nullopt if
/// there are more than `max_categories` distinct values.
std::optional<CodedColumn> encode_numeric_column(std::size_t column, std::span<const double> values,
                                                 std::size_t max_categories) {
  std::unordered_map<double, std::uint32_t> code_by_value;
  for (const double value : values) {
    if (!std::isnan(value) && code_by_value.try_emplace(value).second &&
        code_by_value.size() > max_categories)
      return {};
  }
  std::vector<double> sorted_values;
  sorted_values.reserve(code_by_value.size());
  for (const auto& [value, code] : code_by_value) sorted_values.push_back(value);
  std::ranges::sort(sorted_values);
  for (std::uint32_t i = 0; i < sorted_values.size(); ++i) code_by_value[sorted_values[i]] = i + 1;
  CodedColumn encoded{column, {}, sorted_values.size() + 1};
  for (const double value : values)
    encoded.codes.push_back(std::isnan(value) ? 0 : code_by_value[value]);
  return encoded;
}

/// Encodes a string column with shuffled codes, because strings are unordered and categories that
/// are adjacent in the file may be correlated. Returns nullopt if there are more than
/// `max_categories` categories.
std::optional<CodedColumn> encode_string_column(InputTable& table, std::size_t column,
                                                std::size_t max_categories) {
  const auto stored_codes = get_leading_rows(table.store().get_codes(column));
  // Codes are assigned in order of first appearance.
  const std::size_t category_count = std::ranges::max(stored_codes) + 1;
  if (category_count > max_categories) return {};
  std::vector<std::uint32_t> codes(category_count);
  std::iota(codes.begin(), codes.end(), 1);
  std::ranges::sort(codes, {}, [](std::uint32_t code) { return code * code * 0x9e3779b1U; });
  for (std::size_t code = 0; code < category_count; ++code) {
    if (is_missing_category(table.missing_values(), table.store().get_categories(column)[code]))
      codes[code] = 0;
  }
  CodedColumn encoded{column, {}, codes.size() + 1};
  for (const std::int32_t code : stored_codes) encoded.codes.push_back(code < 0 ? 0 : codes[code]);
  return encoded;
}

std::optional<CodedColumn> encode_column(InputTable& table, std::size_t column,
                                         std::size_t max_categories) {
  table.store().unload();
  return table.store().has_strings(column)
             ? encode_string_column(table, column, max_categories)
             : encode_numeric_column(column, get_leading_rows(table.store().get_values(column)),
                                     max_categories);
}

/// An integer column is a key candidate only if `name` ends in "id" or equal values are contiguous.
bool is_numeric_key_candidate(const std::string& name, std::span<const double> values) {
  if (std::ranges::any_of(values,
                          [](double value) { return std::abs(value - std::trunc(value)) > 0; }))
    return false;
  const std::string_view suffix =
      std::string_view(name).substr(std::max<std::size_t>(name.size(), 2) - 2);
  if (equals_ignoring_case(suffix, "id")) return true;
  std::vector<double> run_values;
  std::ranges::unique_copy(values, std::back_inserter(run_values));
  if (2 * run_values.size() > values.size() ||
      std::ranges::any_of(run_values, [](double value) { return std::isnan(value); }))
    return false;
  std::ranges::sort(run_values);
  return std::ranges::adjacent_find(run_values) == run_values.end();
}

/// Mean target distance over pairs of rows: the mismatch rate for classes, or the mean squared
/// difference for values.
class TargetDistance {
 public:
  TargetDistance(InputTable& table, std::size_t target_column) {
    if (table.store().has_strings(target_column)) {
      classes_ = table.store().get_codes(target_column);
    } else {
      values_ = table.store().get_values(target_column);
    }
  }

  void add_pair(std::size_t row_a, std::size_t row_b) {
    sum_ += values_.empty() ? static_cast<double>(classes_[row_a] != classes_[row_b])
                            : std::pow(values_[row_a] - values_[row_b], 2);
    ++pair_count_;
  }

  std::size_t pair_count() const { return pair_count_; }
  double get_mean() const { return pair_count_ == 0 ? 0 : sum_ / static_cast<double>(pair_count_); }

 private:
  std::span<const std::int32_t> classes_;
  std::span<const double> values_;
  double sum_ = 0;
  std::size_t pair_count_ = 0;
};

/// True if rows with equal `key` and `conditioning_column` have similar targets, while rows with
/// adjacent keys do not. The second condition excludes a feature with a smooth effect on the
/// target, and a conditioning column that determines the target alone.
bool determines_target(InputTable& table, std::size_t target_column, const CodedColumn& key,
                       const CodedColumn& conditioning_column) {
  constexpr std::uint32_t kNoRow = ~0U;
  const std::size_t row_count = key.codes.size();
  std::vector<std::uint32_t> first_row_by_key(key.code_count * conditioning_column.code_count,
                                              kNoRow);
  TargetDistance within_key_distance(table, target_column);
  TargetDistance random_pair_distance(table, target_column);
  for (std::uint32_t row = 0; row < row_count; ++row) {
    random_pair_distance.add_pair(row, std::size_t{row} * 0x9e3779b1U % row_count);
    if (key.codes[row] == 0) continue;
    std::uint32_t& first_row =
        first_row_by_key[conditioning_column.codes[row] * key.code_count + key.codes[row]];
    if (first_row != kNoRow) within_key_distance.add_pair(first_row, row);
    first_row = std::min(first_row, row);
  }
  TargetDistance between_key_distance(table, target_column);
  for (std::size_t offset = 0; offset < first_row_by_key.size(); offset += key.code_count) {
    std::uint32_t previous_row = kNoRow;
    for (const std::uint32_t row : std::span(first_row_by_key).subspan(offset, key.code_count)) {
      if (row != kNoRow && previous_row != kNoRow) between_key_distance.add_pair(previous_row, row);
      if (row != kNoRow) previous_row = row;
    }
  }
  return 4 * within_key_distance.pair_count() >= row_count &&
         10 * within_key_distance.get_mean() < between_key_distance.get_mean() &&
         2 * between_key_distance.get_mean() > random_pair_distance.get_mean();
}

std::vector<CodedColumn> find_key_candidates(InputTable& table, const ColumnRoles& roles,
                                             const ColumnIndices& exempt_columns) {
  std::vector<CodedColumn> keys;
  for (const std::size_t column : roles.get_feature_columns()) {
    if (std::ranges::count(exempt_columns, column) > 0) continue;
    table.store().unload();
    if (!table.store().has_strings(column) &&
        !is_numeric_key_candidate(table.get_column_name(column),
                                  get_leading_rows(table.store().get_values(column))))
      continue;
    auto key = encode_column(table, column, std::min(table.row_count(), kMaxLeakageCheckRows) / 2);
    if (key && key->code_count > kMinKeyCategories) keys.push_back(std::move(*key));
  }
  return keys;
}

/// Returns the feature columns with few distinct values. The first entry is a constant column,
/// which tests a key without conditioning.
std::vector<CodedColumn> find_conditioning_columns(InputTable& table, const ColumnRoles& roles) {
  std::vector<CodedColumn> conditioning_columns{
      {0, std::vector<std::uint32_t>(std::min(table.row_count(), kMaxLeakageCheckRows)), 1}};
  ColumnIndices columns = roles.get_feature_columns();
  columns.resize(std::min(columns.size(), kMaxSearchedColumns));
  for (const std::size_t column : columns) {
    auto conditioning_column = encode_column(table, column, kMaxConditioningCategories);
    if (conditioning_column && conditioning_column->code_count > 2)
      conditioning_columns.push_back(std::move(*conditioning_column));
    if (conditioning_columns.size() > kMaxConditioningColumns) break;
  }
  return conditioning_columns;
}

}  // namespace

void check_target_leakage(InputTable& table, const ColumnRoles& roles,
                          const ColumnIndices& exempt_columns) {
  const auto keys = find_key_candidates(table, roles, exempt_columns);
  if (keys.empty()) return;
  for (const CodedColumn& conditioning_column : find_conditioning_columns(table, roles)) {
    for (const CodedColumn& key : keys) {
      for (const std::size_t target_column : roles.targets) {
        if (!determines_target(table, target_column, key, conditioning_column)) continue;
        throw OptionError(
            fmt::format("possible target leakage: column '{0}' ({1} distinct values){2} almost "
                        "determines target '{3}', which would bias out-of-bag scores; pass --group "
                        "{0} to keep its rows together, --ignore {0} to exclude it, "
                        "or --categorical {0} if new data will have the same values",
                        table.get_column_name(key.column), key.code_count - 1,
                        conditioning_column.code_count == 1
                            ? ""
                            : fmt::format(", combined with '{}',",
                                          table.get_column_name(conditioning_column.column)),
                        table.get_column_name(target_column)));
      }
    }
  }
}

}  // namespace weald::tables
