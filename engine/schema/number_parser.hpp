#pragma once

// Converts values to the numbers of a numeric feature. The encoder applies it to a column, and the
// CSV reader to each field, so that numeric columns need no dictionary.

#include <span>

#include "schema/missing_values.hpp"
#include "schema/number_text.hpp"
#include "weald/error.hpp"

namespace weald {

/// The result for a string that is neither missing nor a finite number.
inline constexpr double kParseFailure = std::numeric_limits<double>::infinity();

/// Parses strings as the values of a numeric feature. The `feature` and `missing_values` arguments
/// of the constructors must outlive this object.
class WEALD_API NumberParser {
 public:
  /// Accepts only plain numbers, as type inference needs.
  NumberParser(const MissingValues& missing_values, NumberFormat format)
      : missing_values_(&missing_values),
        format_(format),
        has_fast_path_(format == NumberFormat()) {}
  /// Also accepts booleans, or numbers with the unit of `feature`. For a timestamp or duration
  /// feature, accepts only values of that type.
  NumberParser(const Feature& feature, const MissingValues& missing_values, NumberFormat format);

  /// The column type of the parsed values.
  ColumnType get_result_type() const;

  /// Whether a column of `type`, which must have no dictionary, can supply the values. Numbers and
  /// times are incompatible, because the time unit of a number is unknown.
  bool is_compatible_type(ColumnType type) const {
    return (type == ColumnType::boolean ? ColumnType::number : type) == get_result_type();
  }

  /// Returns the number, NaN if `text` is missing, or kParseFailure.
  double parse(std::string_view text) const {
    if (const auto number = has_fast_path_ ? parse_decimal(text) : std::nullopt)
      return mask_number(*number);
    return parse_general(text);
  }

  /// Writes a number for each row of `column`. Sentinels become NaN, and invalid strings
  /// kParseFailure.
  void convert_column(const Column& column, std::span<double> values) const;

  /// Throws the DataError that explains why parse(text) failed.
  [[noreturn]] void throw_parse_error(DataLocation location, std::string_view text) const;

 private:
  double mask_number(double number) const {
    if (is_sentinel(*missing_values_, number)) return kMissingValue;
    return std::isinf(number) ? kParseFailure : number;
  }
  double parse_general(std::string_view text) const;

  const Feature* feature_ = nullptr;
  const MissingValues* missing_values_;
  NumberFormat format_;
  bool has_fast_path_;
};

}  // namespace weald
