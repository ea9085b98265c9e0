#include "schema/number_text.hpp"

#include <algorithm>
#include <array>

#include "schema/text.hpp"

namespace weald {
namespace {

constexpr std::string_view kMinusSign = "\u2212";

bool is_ascii_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// Returns "-" or an empty string.
std::string consume_sign(std::string_view& text) {
  if (consume_prefix(text, "-") || consume_prefix(text, kMinusSign)) return "-";
  consume_prefix(text, "+");
  return {};
}

bool consume_thousands_separator(std::string_view& text, char separator) {
  return consume_prefix(text, {&separator, 1}) ||
         (separator == ' ' && (consume_prefix(text, "\u00a0") || consume_prefix(text, "\u202f"))) ||
         (separator == '\'' && consume_prefix(text, "\u2019"));
}

/// Removes and returns the leading digits with the separators between them, and an exponent.
std::string_view consume_numeral(std::string_view& text) {
  const std::string_view original_text = text;
  for (std::string_view remaining = text;;) {
    if (!consume_digits(remaining).empty()) {
      text = remaining;
    } else if (remaining.size() != original_text.size()) {
      break;
    }
    const auto consume_separator = [&](char c) {
      return consume_thousands_separator(remaining, c);
    };
    if (std::ranges::any_of(std::string_view(".,' "), consume_separator)) continue;
    if (text.size() == original_text.size() ||
        !(consume_prefix(remaining, "e") || consume_prefix(remaining, "E")))
      break;
    consume_sign(remaining);
  }
  return original_text.substr(0, original_text.size() - text.size());
}

/// Whether `prefix` is a currency, the only valid unit prefix. Any other prefix implies a category,
/// such as A1.
bool is_unit_prefix(std::string_view prefix) {
  constexpr std::size_t kMaxPrefixBytes = 5;
  constexpr auto kCurrencyNames = std::to_array<std::string_view>(
      {"AED", "ARS", "AUD", "BRL", "CAD", "CHF", "CNY", "CZK", "DKK", "EUR", "GBP", "HKD", "HUF",
       "IDR", "ILS", "INR", "JPY", "KRW", "MXN", "MYR", "NGN", "NOK", "NZD", "PLN", "RMB", "RUB",
       "SAR", "SEK", "SGD", "THB", "TRY", "TWD", "USD", "ZAR", "Fr",  "kr",  "Rp",  "Rs"});
  if (prefix.ends_with('.')) prefix.remove_suffix(1);
  return std::ranges::count(kCurrencyNames, prefix) > 0 ||
         (prefix.size() <= kMaxPrefixBytes && contains_currency_symbol(prefix));
}

/// Whether `suffix` is a valid unit. `suffix` must not be trimmed: "1st" is an ordinal, but "11.5
/// st" is a weight.
bool is_unit_suffix(std::string_view suffix) {
  constexpr std::size_t kMaxSuffixBytes = 16;
  constexpr auto kOrdinalSuffixes = std::to_array<std::string_view>({"st", "nd", "rd", "th"});
  if (std::ranges::count(kOrdinalSuffixes, suffix) > 0) return false;
  suffix = trim_whitespace(suffix);
  consume_prefix(suffix, "/");  // As in 72/min.
  return !suffix.empty() && suffix.size() <= kMaxSuffixBytes &&
         suffix.find_first_of("0123456789-+:.,_()[]#/&*<>=@") != 0;
}

}  // namespace

std::optional<double> parse_decimal(std::string_view text, NumberFormat format) {
  if (format == NumberFormat() && !text.starts_with(kMinusSign)) return parse_decimal(text);
  std::string normalized = consume_sign(text);
  const std::string_view first_group = consume_digits(text);
  normalized += first_group;
  while (format.thousands != 0 && consume_thousands_separator(text, format.thousands)) {
    const std::string_view group = consume_digits(text);
    if (first_group.empty() || first_group.starts_with('0') || first_group.size() > 3 ||
        group.size() != 3)
      return {};
    normalized += group;
  }
  if (consume_prefix(text, {&format.decimal, 1})) normalized += '.';
  if (text.find('.') != std::string_view::npos) return {};
  return parse_decimal(normalized.append(text));
}

std::optional<long double> parse_exact_number(std::string_view text) {
  const std::optional<double> rounded = parse_decimal(text);
  if (!rounded || std::isinf(*rounded)) return {};
  if (std::abs(*rounded) < 0x1p53) return *rounded;
  const long double sign = consume_sign(text).empty() ? 1 : -1;
  std::uint64_t magnitude = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), magnitude);
  if (error != std::errc() || end != text.data() + text.size()) return *rounded;
  return sign * static_cast<long double>(magnitude);
}

std::optional<bool> parse_boolean(std::string_view text) {
  if (equals_ignoring_case(text, "true")) return true;
  if (equals_ignoring_case(text, "false")) return false;
  return {};
}

bool is_formatted_number(std::string_view text) {
  constexpr auto kSymbols = std::to_array<std::string_view>(
      {",", ".", " ", "'", "$", "%", "(", ")", "€", "£", "¥", kMinusSign, "’", "\u00a0", "\u202f"});
  if (parse_decimal(text)) return false;
  std::string stripped_text;
  while (!text.empty()) {
    const auto consume_symbol = [&](std::string_view symbol) {
      return consume_prefix(text, symbol);
    };
    if (std::ranges::any_of(kSymbols, consume_symbol)) continue;
    stripped_text += text.front();
    text.remove_prefix(1);
  }
  return parse_decimal(stripped_text).has_value();
}

std::optional<Quantity> split_quantity(std::string_view text) {
  std::string sign = consume_sign(text);
  const auto find_number = [&](std::size_t start_offset) {
    return std::min(text.find_first_of("0123456789.-", start_offset), text.size());
  };
  std::size_t prefix_size = find_number(0);
  // After a letter, a period ends an abbreviation such as "Rs.".
  if (prefix_size > 0 && is_ascii_letter(text[prefix_size - 1]) &&
      text.substr(prefix_size).starts_with('.'))
    prefix_size = find_number(prefix_size + 1);
  const std::string_view prefix = text.substr(0, prefix_size);
  text.remove_prefix(prefix.size());
  if (sign.empty()) sign = consume_sign(text);
  const std::string_view numeral = consume_numeral(text);
  if (numeral.empty() || (prefix.empty() && text.empty()) ||
      (!prefix.empty() && !is_unit_prefix(trim_whitespace(prefix))) ||
      (!text.empty() && !is_unit_suffix(text)))
    return {};
  return Quantity{.number = sign.append(numeral),
                  .unit = normalize_text(prefix) + normalize_text(text),
                  .is_alphanumeric = prefix.empty() && std::ranges::all_of(numeral, is_digit) &&
                                     is_ascii_letter(text.front())};
}

}  // namespace weald
