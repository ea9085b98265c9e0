#pragma once

// Detects missing values in strings and numbers.

#include <algorithm>
#include <limits>
#include <string_view>

#include "weald/matrix.hpp"
#include "weald/schema.hpp"

namespace weald {

inline constexpr double kMissingValue = std::numeric_limits<double>::quiet_NaN();

/// Splits a comma-separated list of tokens.
WEALD_API MissingValues parse_missing_values(std::string_view list);

/// Whether `value` is a sentinel of `missing_values`. Compares in the precision of `value`, so that
/// the float nearest to -999.9 matches -999.9.
template <Real T>
bool is_sentinel(const MissingValues& missing_values, T value) {
  for (const double sentinel : missing_values.sentinels()) {
    if (static_cast<T>(sentinel) == value) return true;
  }
  return false;
}

/// Whether `text`, a trimmed string of a categorical column, is a missing value. Case-sensitive,
/// since Na may be a category.
WEALD_API bool is_missing_category(const MissingValues& missing_values, std::string_view text);

/// Whether `text`, a trimmed, non-numeric string of a numeric column, is a missing value.
/// Case-insensitive.
bool is_missing_number(const MissingValues& missing_values, std::string_view text);

/// The index into `feature.categories` that the matrix element `value` encodes, or -1 if it is not
/// a valid index.
inline int get_category_index(const Feature& feature, double value) {
  if (!(value >= 0 && value < static_cast<double>(feature.categories.size()))) return -1;
  const int index = static_cast<int>(value);
  return index == value ? index : -1;
}

/// Whether `feature` holds plain numbers. Sentinels never apply to category indices or times.
inline bool is_plain_numeric(const Feature& feature) {
  return feature.encoding == Encoding::plain && !feature.categorical;
}

/// Whether a matrix value other than NaN is missing in a feature that trees split by threshold.
template <Real T>
bool is_masked_value(const Feature& feature, const MissingValues& missing_values, T value) {
  if (feature.encoding == Encoding::ordinal) return get_category_index(feature, value) < 0;
  return is_sentinel(missing_values, value) && is_plain_numeric(feature);
}

/// Whether is_masked_value() can be true for some feature of `schema`.
inline bool has_masked_values(const Schema& schema) {
  return !schema.missing_values.sentinels().empty() ||
         std::ranges::count(schema.features, Encoding::ordinal, &Feature::encoding) > 0;
}

}  // namespace weald
