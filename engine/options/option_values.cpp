#include "options/option_values.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "util/keyword.hpp"

namespace weald {
namespace {

/// Splits at each `separator` that is not escaped by a backslash. Tokens keep their backslashes.
std::vector<std::string_view> split_unescaped(std::string_view text, char separator) {
  std::vector<std::string_view> tokens;
  std::size_t token_offset = 0;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == separator) tokens.push_back(text.substr(token_offset, i - token_offset));
    if (text[i] == separator) token_offset = i + 1;
  }
  if (!text.empty()) tokens.push_back(text.substr(token_offset));
  return tokens;
}

std::string escape_label(std::string_view label) {
  std::string escaped;
  for (const char c : label) {
    if (c == '\\' || c == ',' || c == ';') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string unescape_label(std::string_view escaped) {
  std::string label;
  for (std::size_t i = 0; i < escaped.size(); ++i) {
    if (escaped[i] == '\\' && i + 1 < escaped.size()) ++i;
    label += escaped[i];
  }
  return label;
}

std::string join_formatted(const auto& items, std::string_view separator, auto format_item) {
  std::string text;
  for (std::string_view prefix; const auto& item : items) {
    text.append(std::exchange(prefix, separator)).append(format_item(item));
  }
  return text;
}

}  // namespace

std::string format_option(const Amount& amount) {
  if (amount.kind == Amount::Kind::all) return "all";
  if (amount.kind == Amount::Kind::sqrt) return "sqrt";
  if (amount.kind == Amount::Kind::log2) return "log2";
  if (amount.kind == Amount::Kind::count) {
    return format_number(static_cast<std::int64_t>(std::min(amount.value, 0x1p62)));
  }
  // The decimal point distinguishes a fraction from a count.
  const std::string text = format_number(amount.value);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string format_option(const DecisionThreshold& threshold) {
  return threshold.kind == DecisionThreshold::Kind::given ? format_number(threshold.value)
                                                          : format_option(threshold.kind);
}

std::string format_option(Bytes bytes) {
  return bytes.count == 0 ? "auto" : format_number(bytes.count);
}

std::string format_option(const std::string& path) {
  return path;
}

std::string format_option(const ClassWeight& weight) {
  if (weight.kind == ClassWeight::Kind::none) return "none";
  if (weight.kind == ClassWeight::Kind::balanced) return "balanced";
  if (weight.kind == ClassWeight::Kind::balanced_subsample) return "balanced_subsample";
  return join_formatted(weight.maps, ";", [](const ClassWeight::Map& map) {
    const auto format_entry = [](const auto& entry) {
      return escape_label(entry.first) + "=" + format_number(entry.second);
    };
    return map.empty() ? "{}" : join_formatted(map, ",", format_entry);
  });
}

std::string format_option(const std::vector<int>& signs) {
  return signs.empty() ? "none" : join_formatted(signs, ",", format_number<int>);
}

OptionParseError parse_enum_index(std::string_view text, std::span<const std::string_view> names,
                                  std::size_t& index) {
  const std::string keyword = normalize_keyword(text);
  const auto match = std::ranges::find(names, keyword == "log_loss" ? "entropy" : keyword);
  if (match == names.end()) return "one of " + join_formatted(names, ", ", std::identity());
  index = static_cast<std::size_t>(match - names.begin());
  return {};
}

OptionParseError parse_option(std::string_view text, Amount& amount) {
  if (text == "all" || text == "none") {
    amount = Amount::all();
  } else if (text == "sqrt" || text == "log2") {
    amount = text == "sqrt" ? Amount::sqrt() : Amount::log2();
  } else if (std::int64_t count = 0; !parse_option(text, count)) {
    amount = count;
  } else if (double fraction = 0; !parse_option(text, fraction)) {
    amount = fraction;
  } else {
    return "a count, a fraction, sqrt, log2 or all";
  }
  return {};
}

OptionParseError parse_option(std::string_view text, DecisionThreshold& threshold) {
  if (double probability = 0; !parse_option(text, probability)) {
    threshold = probability;
    return {};
  }
  threshold = {};
  const OptionParseError names = parse_option(text, threshold.kind);
  return names ? "a number, or " + *names : names;
}

OptionParseError parse_option(std::string_view text, Bytes& bytes) {
  bytes = {};
  if (text == format_option(bytes)) return {};
  std::string uppercase_text(text);
  std::ranges::transform(uppercase_text, uppercase_text.begin(),
                         [](unsigned char c) { return std::toupper(c); });
  std::string_view number_text = uppercase_text;
  number_text.remove_suffix(number_text.ends_with("IB") ? 2 : number_text.ends_with('B') ? 1 : 0);
  const std::size_t unit_exponent =
      number_text.empty() ? 0 : std::string_view("KMGT").find(number_text.back()) + 1;
  number_text = number_text.substr(
      0, number_text.find_last_not_of(' ', number_text.size() - (unit_exponent > 0 ? 2 : 1)) + 1);
  double byte_count = 0;
  if (parse_option(number_text, byte_count) ||
      !((byte_count = std::ldexp(byte_count, 10 * static_cast<int>(unit_exponent))) >= 1 &&
        byte_count < 0x1p63))
    return "a size such as 500M or 2G";
  bytes = static_cast<std::uint64_t>(byte_count);
  return {};
}

OptionParseError parse_option(std::string_view text, std::string& path) {
  path = text;
  return {};
}

OptionParseError parse_option(std::string_view text, ClassWeight& weight) {
  for (const ClassWeight& preset :
       {ClassWeight(), ClassWeight::balanced(), ClassWeight::balanced_subsample()}) {
    weight = preset;
    if (normalize_keyword(text) == format_option(preset)) return {};
  }
  weight.kind = ClassWeight::Kind::given;
  for (const std::string_view entries : split_unescaped(text, ';')) {
    ClassWeight::Map& map = weight.maps.emplace_back();
    for (const std::string_view entry : split_unescaped(entries == "{}" ? "" : entries, ',')) {
      const std::size_t separator_index = entry.rfind('=');
      if (separator_index == std::string_view::npos ||
          parse_option(entry.substr(separator_index + 1),
                       map[unescape_label(entry.substr(0, separator_index))])) {
        return "balanced, balanced_subsample, or LABEL=WEIGHT,LABEL=WEIGHT";
      }
    }
  }
  return {};
}

OptionParseError parse_option(std::string_view text, std::vector<int>& signs) {
  signs.clear();
  for (const std::string_view sign : split_unescaped(text == "none" ? "" : text, ',')) {
    if (parse_option(sign, signs.emplace_back())) return "a list of -1, 0 and 1";
  }
  return {};
}

OptionValue make_option_value(const Amount& amount) {
  if (amount.kind == Amount::Kind::all) return {};
  if (amount.kind == Amount::Kind::fraction) return amount.value;
  if (amount.kind != Amount::Kind::count) return format_option(amount);
  return static_cast<std::int64_t>(std::min(amount.value, 0x1p62));
}

OptionValue make_option_value(Calibration calibration) {
  return calibration == Calibration::none ? OptionValue() : format_option(calibration);
}

OptionValue make_option_value(const DecisionThreshold& threshold) {
  if (threshold.kind == DecisionThreshold::Kind::none) return {};
  return threshold.is_fitted() ? OptionValue(format_option(threshold)) : threshold.value;
}

OptionValue make_option_value(Bytes bytes) {
  return bytes.count == 0 ? OptionValue(format_option(bytes)) : bytes.count;
}

OptionValue make_option_value(const ClassWeight& weight) {
  if (weight.kind == ClassWeight::Kind::none) return {};
  return weight.maps.empty() ? OptionValue(format_option(weight)) : weight.maps;
}

OptionValue make_option_value(const std::vector<int>& signs) {
  return signs.empty() ? OptionValue() : signs;
}

}  // namespace weald
