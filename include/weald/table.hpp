#pragma once

// Typed columns: the input of type inference and of the encoder.

#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weald/export.hpp"
#include "weald/matrix.hpp"

namespace weald {

enum class ColumnType : std::uint8_t {
  // Stored as floating-point values, with NaN for a missing value.
  number,
  boolean,    ///< 0 or 1.
  timestamp,  ///< Seconds since 1970-01-01 00:00 UTC.
  duration,   ///< Seconds.
  // Stored as codes into a dictionary of strings, with a negative code for a missing value.
  string,    ///< Training infers whether the strings are numbers, categories or identifiers.
  text,      ///< Strings from a text file, where padding and missing tokens are not data.
  category,  ///< Unordered categories.
  ordinal,   ///< Categories in the order of the dictionary.
};

/// The separators in numbers that are written as strings.
struct NumberFormat {
  bool operator==(const NumberFormat&) const = default;

  char decimal = '.';
  /// The thousands separator, or 0 for none. A space or an apostrophe also matches its typographic
  /// variants.
  char thousands = 0;
};

/// A named, typed column. It views the values or codes it is given; the caller keeps them alive.
class WEALD_API Column {
 public:
  /// Floats or doubles, with NaN for a missing value.
  template <std::ranges::contiguous_range Numbers>
  static Column numbers(std::string name, const Numbers& values,
                        ColumnType type = ColumnType::number) {
    return numbers(
        std::move(name),
        MatrixView::column_major(std::ranges::data(values), std::ranges::size(values), 1), type);
  }
  /// Views the first column of `values`. `type` is number, boolean, timestamp or duration.
  static Column numbers(std::string name, MatrixView values, ColumnType type = ColumnType::number);

  /// Each code is an index into `dictionary`, and negative codes are missing. `type` is category,
  /// ordinal, string or text; only for ordinal does the order of `dictionary` matter.
  static Column categories(std::string name, std::span<const std::int32_t> codes,
                           std::vector<std::string> dictionary,
                           ColumnType type = ColumnType::category, NumberFormat format = {});

  /// A copy of one string for each row. A blank string is missing.
  template <std::ranges::common_range Strings>
  static Column strings(const std::string& name, const Strings& values) {
    return copy_strings(name, {std::ranges::begin(values), std::ranges::end(values)});
  }

  const std::string& name() const { return name_; }
  ColumnType type() const { return type_; }
  /// Whether the column has codes() and dictionary(), and not values().
  bool has_dictionary() const { return type_ >= ColumnType::string; }
  std::size_t rows() const { return has_dictionary() ? codes_.size() : values_.rows(); }
  MatrixView values() const { return values_; }
  std::span<const std::int32_t> codes() const { return codes_; }
  const std::vector<std::string>& dictionary() const { return dictionary_; }
  NumberFormat number_format() const { return number_format_; }

  // Internal.

  /// For each row, the original 64-bit integer minus its value as a double. Empty if all values are
  /// exact.
  std::span<const std::int16_t> rounding_errors() const { return rounding_errors_; }
  /// `storage` owns the memory that the column views.
  void set_storage(std::shared_ptr<const void> storage,
                   std::span<const std::int16_t> rounding_errors = {}) {
    storage_ = std::move(storage);
    rounding_errors_ = rounding_errors;
  }

 private:
  Column(std::string name, ColumnType type, MatrixView values)
      : name_(std::move(name)), type_(type), values_(values) {}
  static Column copy_strings(std::string name, const std::vector<std::string_view>& values);

  std::string name_;
  ColumnType type_;
  NumberFormat number_format_;
  MatrixView values_;
  std::span<const std::int16_t> rounding_errors_;
  std::span<const std::int32_t> codes_;
  std::vector<std::string> dictionary_;
  std::shared_ptr<const void> storage_;
};

/// Columns of equal length.
using Table = std::vector<Column>;

}  // namespace weald
