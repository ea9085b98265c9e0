#pragma once

// Builds columns that own their values, for the adapters of Arrow, NumPy and pandas.

#include <cmath>
#include <concepts>

#include "schema/missing_values.hpp"
#include "schema/string_dictionary.hpp"
#include "weald/table.hpp"

namespace weald {

template <Real T>
class NumberColumnBuilder {
 public:
  void reserve(std::size_t row_count) { arrays_.values.reserve(row_count); }
  void add(T value) { arrays_.values.push_back(value); }
  void add_missing() { add(std::numeric_limits<T>::quiet_NaN()); }

  /// Appends `value` as a double and records its rounding error, so that identifiers above 2^53
  /// stay distinct as categories.
  template <std::integral Integer>
  void add_integer(Integer value) requires std::same_as<T, double> {
    const auto rounded = static_cast<double>(value);
    add(rounded);
    if (sizeof(Integer) < sizeof(double) || std::abs(rounded) < 0x1p53) return;
    arrays_.rounding_errors.resize(arrays_.values.size());
    arrays_.rounding_errors.back() =
        static_cast<std::int16_t>(static_cast<long double>(value) - rounded);
  }

  Column build(std::string name, ColumnType type) && {
    if (!arrays_.rounding_errors.empty()) arrays_.rounding_errors.resize(arrays_.values.size());
    const auto arrays = std::make_shared<const Arrays>(std::move(arrays_));
    Column column = Column::numbers(std::move(name), arrays->values, type);
    column.set_storage(arrays, arrays->rounding_errors);
    return column;
  }

 private:
  struct Arrays {
    std::vector<T> values;
    std::vector<std::int16_t> rounding_errors;
  };

  Arrays arrays_;
};

WEALD_API Column make_dictionary_column(std::string name, std::vector<std::int32_t> codes,
                                        std::vector<std::string> categories, ColumnType type);

class StringColumnBuilder {
 public:
  void reserve(std::size_t row_count) { codes_.reserve(row_count); }
  void add(std::string_view text) { codes_.push_back(dictionary_.intern(text)); }
  void add_missing() { codes_.push_back(-1); }

  Column build(std::string name, ColumnType type) && {
    return make_dictionary_column(std::move(name), std::move(codes_),
                                  std::move(dictionary_).release_values(), type);
  }

 private:
  StringDictionary dictionary_;
  std::vector<std::int32_t> codes_;
};

/// Formats a number as a category name, in its shortest form. 2.0 is "2", as it is in an integer
/// column.
WEALD_API std::string format_category(double value);

/// Converts a column without a dictionary to categories, in order of first appearance.
WEALD_API Column convert_to_categories(const Column& column);

/// A column of type category or ordinal, whose row i has the value of row `entry_indices[i]` of
/// `entries`, or is missing if that index is negative.
WEALD_API Column gather_categories(std::string name, std::vector<std::int32_t> entry_indices,
                                   const Column& entries, bool is_ordered);

/// A column of `row_count` missing values, which takes no memory.
WEALD_API Column make_missing_column(std::string name, std::size_t row_count);

}  // namespace weald
