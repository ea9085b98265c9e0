#pragma once

// Statistics of a string column, for type inference.

#include <string>
#include <vector>

#include "weald/schema.hpp"
#include "weald/table.hpp"

namespace weald {

/// The number of rows that have each dictionary entry of `column`.
std::vector<std::size_t> count_rows_by_code(const Column& column);

/// Counts the kinds of values in a string column. A non-numeric value is a string that is neither
/// missing nor a finite number. All counts exclude missing values.
class WEALD_API StringProfile {
 public:
  StringProfile(const Column& column, const MissingValues& missing_values);

  std::size_t get_row_count() const { return number_row_count_ + non_numeric_row_count_; }
  std::size_t get_distinct_count() const {
    return distinct_number_count_ + distinct_non_numeric_count_;
  }
  bool has_non_numeric_values() const { return distinct_non_numeric_count_ > 0; }
  bool has_numbers() const { return distinct_number_count_ > 0; }

  /// Whether the non-numeric values are more likely errors or undeclared missing tokens than
  /// categories.
  bool is_mostly_numeric() const;
  /// Whether over a tenth of the distinct numbers are long integers that round to the same double
  /// as another number in the column.
  bool has_colliding_numbers() const { return 10 * collision_count_ > distinct_number_count_; }
  /// Whether more than half of the values are distinct.
  bool is_identifier() const { return 2 * get_distinct_count() > get_row_count(); }
  bool is_mostly_dates() const { return is_majority(date_count_); }
  bool is_mostly_date_like() const { return is_majority(date_like_count_); }
  /// The most frequent unit if the non-numeric values are quantities, or else an empty string.
  std::string infer_unit() const;
  /// Encoding::timestamp or duration if most values parse as such, or else Encoding::plain.
  Encoding infer_time_encoding() const;

 private:
  void examine_non_numeric(std::string_view text);
  bool is_majority(std::size_t match_count) const;

  std::size_t number_row_count_ = 0;
  std::size_t non_numeric_row_count_ = 0;
  std::size_t distinct_number_count_ = 0;
  std::size_t distinct_non_numeric_count_ = 0;
  std::size_t collision_count_ = 0;

  // These counts cover only the first `examined_count_` distinct non-numeric values.
  std::size_t examined_count_ = 0;
  std::size_t formatted_number_count_ = 0;
  std::size_t date_count_ = 0;
  std::size_t date_like_count_ = 0;
  std::size_t timestamp_count_ = 0;
  std::size_t duration_count_ = 0;
  std::size_t quantity_count_ = 0;
  std::size_t alphanumeric_count_ = 0;
  std::map<std::string, std::size_t> count_by_unit_;
};

}  // namespace weald
