#include "schema/string_profile.hpp"

#include <algorithm>
#include <unordered_set>

#include "schema/number_parser.hpp"
#include "schema/text.hpp"
#include "schema/time_text.hpp"

namespace weald {
namespace {

// Bounds the time spent on a column of identifiers. The encoder still validates every value.
constexpr std::size_t kMaxExaminedStrings = 4096;
// Up to this many distinct non-numeric values in a numeric column are assumed to be missing tokens,
// such as n/a.
constexpr std::size_t kMaxLikelyTokenCount = 3;

}  // namespace

std::vector<std::size_t> count_rows_by_code(const Column& column) {
  std::vector<std::size_t> row_counts(column.dictionary().size());
  for (const std::int32_t code : column.codes()) {
    if (code >= 0) ++row_counts[code];
  }
  return row_counts;
}

StringProfile::StringProfile(const Column& column, const MissingValues& missing_values) {
  const NumberParser parser(missing_values, column.number_format());
  const std::vector<std::size_t> row_counts = count_rows_by_code(column);
  std::unordered_set<double> rounded_integers;
  for (std::size_t code = 0; code < row_counts.size(); ++code) {
    if (row_counts[code] == 0) continue;
    const double value = parser.parse(column.dictionary()[code]);
    if (value == kParseFailure) {
      non_numeric_row_count_ += row_counts[code];
      if (++distinct_non_numeric_count_ <= kMaxExaminedStrings)
        examine_non_numeric(trim_whitespace(column.dictionary()[code]));
    } else if (!std::isnan(value)) {
      number_row_count_ += row_counts[code];
      ++distinct_number_count_;
      if (std::abs(value) >= 0x1p53 &&
          column.dictionary()[code].find_first_of(".eE") == std::string::npos)
        collision_count_ += static_cast<std::size_t>(!rounded_integers.insert(value).second);
    }
  }
}

void StringProfile::examine_non_numeric(std::string_view text) {
  ++examined_count_;
  if (std::ranges::none_of(text, is_digit)) return;
  formatted_number_count_ += static_cast<std::size_t>(is_formatted_number(text));
  date_count_ += static_cast<std::size_t>(is_date(text));
  timestamp_count_ += static_cast<std::size_t>(parse_timestamp(text).has_value());
  duration_count_ += static_cast<std::size_t>(parse_duration(text).has_value());
  date_like_count_ += static_cast<std::size_t>(resembles_date(text));
  const std::optional<Quantity> quantity = split_quantity(text);
  // A month name or the remainder of a date is not a unit.
  if (!quantity || resembles_date("1 " + quantity->unit) ||
      (std::ranges::any_of(quantity->unit, is_digit) && resembles_date(text) &&
       text.find(' ') == std::string_view::npos))
    return;
  ++quantity_count_;
  alphanumeric_count_ += static_cast<std::size_t>(quantity->is_alphanumeric);
  ++count_by_unit_[quantity->unit];
}

/// Whether `match_count` out of `examined_count_`, extrapolated to all non-numeric values, exceeds
/// half of the distinct values.
bool StringProfile::is_majority(std::size_t match_count) const {
  return 2 * match_count * distinct_non_numeric_count_ > get_distinct_count() * examined_count_;
}

bool StringProfile::is_mostly_numeric() const {
  constexpr std::size_t kMaxTokenCount = 10;
  const bool is_non_numeric_rare = non_numeric_row_count_ * 10 < get_row_count() ||
                                   (non_numeric_row_count_ == 1 && get_row_count() > 2);
  const bool has_likely_missing_tokens = (distinct_non_numeric_count_ <= kMaxLikelyTokenCount &&
                                          distinct_number_count_ > distinct_non_numeric_count_) ||
                                         (distinct_non_numeric_count_ <= kMaxTokenCount &&
                                          distinct_number_count_ > 3 * distinct_non_numeric_count_);
  return is_non_numeric_rare || has_likely_missing_tokens ||
         10 * formatted_number_count_ >= 9 * examined_count_;
}

std::string StringProfile::infer_unit() const {
  // A column with at most this many distinct quantities, such as "3G" and "4G", can be categorical
  // without loss of information.
  constexpr std::size_t kMaxCategoryCount = 8;
  if (quantity_count_ < 2 || non_numeric_row_count_ < number_row_count_) return {};
  const std::size_t non_quantity_count = examined_count_ - quantity_count_;
  const bool has_single_unit = count_by_unit_.size() == 1;
  const bool is_alphanumeric = alphanumeric_count_ == quantity_count_;
  if (quantity_count_ <= kMaxCategoryCount) {
    if (!has_single_unit || non_quantity_count > 0 || has_numbers() || is_alphanumeric) return {};
  } else if (non_quantity_count > kMaxLikelyTokenCount &&
             10 * non_quantity_count > examined_count_) {
    return {};
  }
  // Varying suffixes usually indicate identifiers (12A, 12B) or addresses (12 High St), not units.
  const auto is_identifier_suffix = [&](const auto& entry) {
    const std::string& unit = entry.first;
    return unit.find_first_of(" 01456789") != std::string::npos ||
           (is_alphanumeric && unit.size() == 1 && unit.find_first_of("kKMgm") != 0);
  };
  if (!has_single_unit && (3 * count_by_unit_.size() > quantity_count_ ||
                           std::ranges::any_of(count_by_unit_, is_identifier_suffix)))
    return {};
  return std::ranges::max_element(count_by_unit_, {},
                                  [](const auto& entry) { return entry.second; })
      ->first;
}

Encoding StringProfile::infer_time_encoding() const {
  if (is_majority(timestamp_count_)) return Encoding::timestamp;
  return is_majority(duration_count_) ? Encoding::duration : Encoding::plain;
}

}  // namespace weald
