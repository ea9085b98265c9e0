#pragma once

// Warnings from type inference and encoding. The library returns them and never prints.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "weald/export.hpp"

namespace weald {

struct WEALD_API Diagnostic {
  enum class Kind : std::uint8_t {
    unseen_category,       ///< `row_count` values, such as `value`, were encoded as missing.
    normalized_value,      ///< `row_count` values matched inexactly: `value` matched `match`.
    identifier_column,     ///< Ignored: `distinct_count` of its `row_count` strings are distinct.
    date_column,           ///< Ignored: its strings are dates.
    unit_column,           ///< Numeric: all of its strings have the unit `value`.
    date_like_categories,  ///< Categorical, although its strings resemble dates.
    similar_categories,    ///< `distinct_count` pairs, such as `value` and `match`, are similar.
    row_number_column,     ///< Ignored: the column holds sequential row numbers.
    // Only the reader of data files reports the following kinds.
    unnamed_column,  ///< Ignored: its header field is empty.
    missing_target,  ///< `row_count` rows were dropped.
    empty_line,      ///< `row_count` lines were skipped.
    totals_row,      ///< The last row appears to hold the sum of the column.
  };

  std::string format_message() const;

  Kind kind;
  std::size_t column = 0;     ///< The index of the feature, or of an unnamed column in its file.
  std::string column_name{};  ///< Empty if the column has no name.
  std::size_t row_count = 0;
  std::size_t distinct_count = 0;
  std::string value{};
  std::string match{};
};

using Diagnostics = std::vector<Diagnostic>;

}  // namespace weald
