#include "schema/number_parser.hpp"

#include <fmt/format.h>

#include "schema/text.hpp"
#include "schema/time_text.hpp"

namespace weald {

NumberParser::NumberParser(const Feature& feature, const MissingValues& missing_values,
                           NumberFormat format)
    : NumberParser(missing_values, format) {
  feature_ = &feature;
  has_fast_path_ &= get_result_type() == ColumnType::number;
}

ColumnType NumberParser::get_result_type() const {
  const Encoding encoding = feature_ == nullptr ? Encoding::plain : feature_->encoding;
  if (encoding == Encoding::timestamp) return ColumnType::timestamp;
  return encoding == Encoding::duration ? ColumnType::duration : ColumnType::number;
}

double NumberParser::parse_general(std::string_view text) const {
  text = trim_whitespace(text);
  if (is_missing_number(*missing_values_, text)) return kMissingValue;
  if (get_result_type() != ColumnType::number) {
    if (text == "NaT") return kMissingValue;
    return (get_result_type() == ColumnType::timestamp ? parse_timestamp : parse_duration)(text)
        .value_or(kParseFailure);
  }
  if (const auto number = parse_decimal(text, format_)) return mask_number(*number);
  if (feature_ == nullptr) return kParseFailure;
  if (feature_->unit.empty()) {
    const std::optional<bool> boolean = parse_boolean(text);
    return boolean ? static_cast<double>(*boolean) : kParseFailure;
  }
  const std::optional<Quantity> quantity = split_quantity(text);
  if (!quantity || quantity->unit != feature_->unit) return kParseFailure;
  return mask_number(parse_decimal(quantity->number, format_).value_or(kParseFailure));
}

void NumberParser::convert_column(const Column& column, std::span<double> values) const {
  if (column.has_dictionary()) {
    std::vector<double> numbers;
    numbers.reserve(column.dictionary().size());
    for (const std::string& text : column.dictionary()) numbers.push_back(parse(text));
    std::ranges::transform(column.codes(), values.begin(), [&](std::int32_t code) {
      return code < 0 ? kMissingValue : numbers[code];
    });
    return;
  }
  const MatrixView source = column.values();
  const bool has_sentinels =
      column.type() == ColumnType::number && !missing_values_->sentinels().empty();
  source.visit([&](const auto* data) {
    for (std::size_t row = 0; row < values.size(); ++row) {
      const auto value = data[source.offset(row, 0)];
      values[row] = has_sentinels && is_sentinel(*missing_values_, value) ? kMissingValue : value;
    }
  });
}

void NumberParser::throw_parse_error(DataLocation location, std::string_view text) const {
  using Cause = DataError::Cause;
  text = trim_whitespace(text);
  const auto make_error = [&](std::string_view reason, Cause cause) {
    return DataError(std::move(location), fmt::format("{} {}", quote_text(text), reason), cause);
  };
  if (get_result_type() == ColumnType::timestamp)
    throw make_error("is not in the ISO 8601 form 2024-01-31 or 2024-01-31T09:30:00", Cause::other);
  if (get_result_type() == ColumnType::duration)
    throw make_error("is not a duration, such as 2 days 09:30:00", Cause::other);
  constexpr std::string_view kNotANumber = "is not a finite number";
  if (is_date(text)) throw make_error(kNotANumber, Cause::date);

  const std::string expected_unit = feature_ == nullptr ? "" : feature_->unit;
  const std::optional<Quantity> quantity = split_quantity(text);
  if (quantity && quantity->unit != expected_unit) {
    throw make_error(
        fmt::format("{}: it has the unit {}, expected {}", kNotANumber, quote_text(quantity->unit),
                    expected_unit.empty() ? "none" : quote_text(expected_unit)),
        Cause::unit);
  }
  throw make_error(kNotANumber, quantity || is_formatted_number(text) ? Cause::formatted_number
                                                                      : Cause::invalid_number);
}

}  // namespace weald
