#pragma once

// Converts the value of an option to and from a string and an OptionValue, with overloads for each
// type of member of Options.

#include <array>
#include <cctype>
#include <span>

#include "util/message_format.hpp"
#include "weald/options.hpp"

namespace weald {

// The names of each enumeration, in the order of its values.
constexpr auto get_enum_names(bool) {
  return std::to_array<std::string_view>({"false", "true"});
}
constexpr auto get_enum_names(Voting) {
  return std::to_array<std::string_view>({"soft", "hard"});
}
constexpr auto get_enum_names(Calibration) {
  return std::to_array<std::string_view>({"none", "oob"});
}
constexpr auto get_enum_names(DecisionThreshold::Kind) {  // `given` has a number for its name.
  return std::to_array<std::string_view>({"none", "accuracy", "balanced_accuracy", "f1"});
}
constexpr auto get_enum_names(Splitter) {
  return std::to_array<std::string_view>({"best", "random"});
}
constexpr auto get_enum_names(Criterion) {
  return std::to_array<std::string_view>(
      {"gini", "entropy", "squared_error", "poisson", "absolute_error"});
}

template <class T>
concept EnumLike = std::is_enum_v<T> || std::same_as<T, bool>;
template <class T>
concept Numeric = std::is_arithmetic_v<T> && !EnumLike<T>;

std::string format_option(Numeric auto number) {
  return format_number(number);
}

std::string format_option(EnumLike auto value) {
  return std::string(get_enum_names(value).at(static_cast<std::size_t>(value)));
}

std::string format_option(const Amount& amount);
std::string format_option(const DecisionThreshold& threshold);
std::string format_option(Bytes bytes);
std::string format_option(const std::string& path);
std::string format_option(const ClassWeight& weight);
std::string format_option(const std::vector<int>& signs);

template <class T>
std::string format_option(const std::optional<T>& value) {
  return value ? format_option(*value) : std::integral<T> ? "none" : "auto";
}

// Each parser returns a description of the expected format on failure, and nullopt on success.
using OptionParseError = std::optional<std::string>;

template <Numeric T>
OptionParseError parse_option(std::string_view text, T& number) {
  if (parse_number(text.substr(text.starts_with('+') ? 1 : 0), number)) return {};
  return std::floating_point<T> ? "a number"
         : std::is_signed_v<T>  ? "an integer"
                                : "a non-negative integer";
}

/// Sets `index` to that of `text` in `names`.
OptionParseError parse_enum_index(std::string_view text, std::span<const std::string_view> names,
                                  std::size_t& index);

template <EnumLike T>
OptionParseError parse_option(std::string_view text, T& value) {
  std::size_t index = 0;
  OptionParseError error = parse_enum_index(text, get_enum_names(T()), index);
  value = static_cast<T>(index);
  return error;
}

OptionParseError parse_option(std::string_view text, Amount& amount);
OptionParseError parse_option(std::string_view text, DecisionThreshold& threshold);
OptionParseError parse_option(std::string_view text, Bytes& bytes);
OptionParseError parse_option(std::string_view text, std::string& path);
OptionParseError parse_option(std::string_view text, ClassWeight& weight);
OptionParseError parse_option(std::string_view text, std::vector<int>& signs);

template <class T>
OptionParseError parse_option(std::string_view text, std::optional<T>& value) {
  value.reset();
  return text == format_option(value) ? OptionParseError() : parse_option(text, value.emplace());
}

template <class T>
OptionValue make_option_value(const T& member) {
  if constexpr (std::is_enum_v<T>)
    return format_option(member);
  else if constexpr (std::same_as<T, int>)
    return std::int64_t{member};
  else
    return member;
}

OptionValue make_option_value(const Amount& amount);
OptionValue make_option_value(Calibration calibration);
OptionValue make_option_value(const DecisionThreshold& threshold);
OptionValue make_option_value(Bytes bytes);
OptionValue make_option_value(const ClassWeight& weight);
OptionValue make_option_value(const std::vector<int>& signs);

template <class T>
OptionValue make_option_value(const std::optional<T>& member) {
  if (member) return make_option_value(*member);
  return std::integral<T> ? OptionValue() : format_option(member);
}

/// Formats `value` as the string that parse_option() reads into a member of type T. Returns nullopt
/// on a type mismatch, such as the string "5" for a count, or a list for a number.
template <class T>
std::optional<std::string> format_value_for(const OptionValue& value) {
  constexpr bool kAcceptsAnyString = std::same_as<T, std::string> || std::same_as<T, Bytes>;
  return std::visit(
      []<class Value>(const Value& alternative) -> std::optional<std::string> {
        if constexpr (std::same_as<Value, std::monostate>) {
          return kAcceptsAnyString ? format_option(T()) : "none";
        } else if constexpr (std::same_as<Value, std::string>) {
          const bool is_name =
              !alternative.empty() && std::isalpha(alternative.front() & 0xff) != 0;
          return kAcceptsAnyString || is_name ? std::optional(alternative) : std::nullopt;
        } else if constexpr (std::same_as<Value, double>) {
          return format_option(Amount(alternative));
        } else if constexpr (std::is_arithmetic_v<Value>) {
          return format_option(alternative);
        } else if constexpr (std::same_as<Value, std::vector<int>>) {
          return std::same_as<T, Value> ? std::optional(format_option(alternative)) : std::nullopt;
        } else {
          if (!std::same_as<T, ClassWeight> || alternative.empty()) return {};
          return format_option(ClassWeight{ClassWeight::Kind::given, alternative});
        }
      },
      value);
}

/// Returns the keywords that parse_option() accepts for a member of type T.
template <class T>
std::vector<std::string> list_keywords(const T& member) {
  if constexpr (EnumLike<T>) {
    constexpr auto kNames = get_enum_names(T());
    return {kNames.begin(), kNames.end()};
  } else if constexpr (std::same_as<T, DecisionThreshold>) {
    return list_keywords(member.kind);
  } else if constexpr (std::same_as<T, Amount>) {
    return {"all", "sqrt", "log2"};
  } else if constexpr (std::same_as<T, ClassWeight>) {
    return {"none", "balanced", "balanced_subsample"};
  } else if constexpr (std::same_as<T, Bytes>) {
    return {format_option(Bytes())};
  } else {
    return {};
  }
}

template <class T>
std::vector<std::string> list_keywords(const std::optional<T>& /*member*/) {
  std::vector<std::string> keywords = list_keywords(T());
  keywords.push_back(format_option(std::optional<T>()));
  return keywords;
}

}  // namespace weald
