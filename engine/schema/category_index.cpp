#include "schema/category_index.hpp"

#include <fmt/format.h>

#include "schema/column_builder.hpp"
#include "schema/missing_values.hpp"
#include "schema/number_text.hpp"
#include "schema/text.hpp"
#include "schema/time_text.hpp"

namespace weald {
namespace {

// The first byte of a key in `index_by_key_` identifies the key type.
constexpr char kTextKey = 't';
constexpr char kValueKey = 'v';
constexpr char kFloatKey = 'f';
constexpr char kLabelKey = 'l';

/// The canonical form of a number, boolean, timestamp or duration. Empty for other strings.
std::string format_canonical_value(std::string_view text) {
  if (const auto number = parse_exact_number(text)) {
    if (std::abs(*number) < 0x1p53L) return format_category(static_cast<double>(*number));
    // Keep integers beyond 64 bits as text, since distinct identifiers could round to the same
    // number.
    if (std::abs(*number) >= 0x1p64L) {
      const bool is_float = text.find_first_of(".eE") != std::string_view::npos;
      return is_float ? format_category(static_cast<double>(*number)) : std::string(text);
    }
    return fmt::format("{}{}", *number < 0 ? "-" : "",
                       static_cast<std::uint64_t>(std::abs(*number)));
  }
  if (const auto boolean = parse_boolean(text)) return *boolean ? "true" : "false";
  if (const auto seconds = parse_timestamp(text)) return format_timestamp(*seconds);
  if (const auto seconds = parse_duration(text)) return format_duration(*seconds);
  return {};
}

/// Formats a non-integer number in float32 precision. Empty for other strings.
std::string format_as_float(std::string_view text) {
  const std::optional<double> number = parse_decimal(text);
  if (!number || std::trunc(*number) == *number) return {};
  return fmt::to_string(static_cast<float>(*number));
}

/// Whether the number in `text` is a float32 value, printed as a float or as a double.
bool has_float_precision(std::string_view text) {
  const double number = parse_decimal(text).value_or(kMissingValue);
  return static_cast<float>(number) == number || parse_decimal(format_as_float(text)) == number;
}

/// Returns the content of b'text', which is how Python prints and pandas saves bytes. Empty for
/// other strings.
std::string unwrap_bytes_literal(std::string_view text) {
  if (!consume_prefix(text, "b'") || !text.ends_with('\'')) return {};
  return std::string(text.substr(0, text.size() - 1));
}

/// Maps true to 1 and false to 0, and back. Empty for other canonical values.
std::string swap_boolean_and_number(const std::string& value) {
  if (value == "true" || value == "false") return value == "true" ? "1" : "0";
  if (value == "1" || value == "0") return value == "1" ? "true" : "false";
  return {};
}

}  // namespace

std::string make_label_key(std::string_view text) {
  std::string folded_text = fold_case(text);
  if (folded_text.ends_with('.')) folded_text.pop_back();
  std::string canonical_value = format_canonical_value(folded_text);
  return canonical_value.empty() ? folded_text : canonical_value;
}

CategoryIndex::CategoryIndex(std::span<const std::string> categories, bool is_class_labels)
    : categories_(categories), is_class_labels_(is_class_labels) {
  index_by_bytes_.reserve(categories.size());
  for (std::int32_t index = 0; const std::string& category : categories)
    index_by_bytes_.emplace(category, index++);
}

void CategoryIndex::build_key_table() const {
  index_by_key_.clear();
  for (std::int32_t index = 0; index < std::ssize(categories_); ++index) {
    const auto add_key = [&](char kind, const std::string& key) {
      if (key.empty()) return;
      const auto [entry, is_new] = index_by_key_.try_emplace(kind + key, index);
      if (!is_new) entry->second = kUnseen;
    };
    const std::string text = normalize_text(categories_[index]);
    // find() looks up a category that is already normalized in `index_by_bytes_`.
    if (text != categories_[index]) add_key(kTextKey, text);
    add_key(kTextKey, unwrap_bytes_literal(text));
    add_key(kValueKey, format_canonical_value(text));
    add_key(kFloatKey, format_as_float(text));
    if (is_class_labels_) add_key(kLabelKey, make_label_key(text));
  }
}

std::int32_t CategoryIndex::find_key(const std::string& key) const {
  std::call_once(key_table_flag_, [this] { build_key_table(); });
  const auto entry = index_by_key_.find(key);
  return entry == index_by_key_.end() ? kUnseen : entry->second;
}

std::int32_t CategoryIndex::find_by_value(const std::string& text, NumberFormat format) const {
  const auto localized_number =
      format == NumberFormat() ? std::nullopt : parse_decimal(text, format);
  const std::string delocalized_text = localized_number && std::abs(*localized_number) < 0x1p53
                                           ? format_category(*localized_number)
                                           : text;
  const std::string canonical_value = format_canonical_value(delocalized_text);
  if (const std::int32_t index = find_key(kValueKey + canonical_value); index >= 0) return index;
  if (const std::int32_t index = find_key(kFloatKey + format_as_float(delocalized_text));
      index >= 0 && (has_float_precision(delocalized_text) ||
                     has_float_precision(trim_whitespace(categories_[index]))))
    return index;
  if (const std::int32_t index = find_key(kValueKey + swap_boolean_and_number(canonical_value));
      index >= 0)
    return index;
  if (const auto entry = index_by_bytes_.find(unwrap_bytes_literal(text));
      entry != index_by_bytes_.end() && !entry->first.empty())
    return entry->second;
  return is_class_labels_ ? find_key(kLabelKey + make_label_key(text)) : kUnseen;
}

CategoryIndex::Match CategoryIndex::find(std::string_view text, const MissingValues& missing_values,
                                         NumberFormat format) const {
  if (const auto entry = index_by_bytes_.find(text); entry != index_by_bytes_.end())
    return {entry->second};
  const std::string normalized_text = normalize_text(text);
  if (normalized_text.empty()) return {kMissing};
  if (const auto entry = index_by_bytes_.find(normalized_text); entry != index_by_bytes_.end())
    return {entry->second};
  if (const std::int32_t index = find_key(kTextKey + normalized_text); index >= 0) return {index};
  if (is_missing_category(missing_values, normalized_text)) return {kMissing};
  const std::int32_t index = find_by_value(normalized_text, format);
  return {index, index >= 0};
}

}  // namespace weald
