#include "schema/missing_values.hpp"

#include "schema/number_text.hpp"
#include "schema/text.hpp"

namespace weald {

MissingValues::MissingValues() : is_default_(true), tokens_{"NA", "NaN", "null", "?"} {}

MissingValues::MissingValues(std::vector<std::string> tokens) : tokens_(std::move(tokens)) {
  for (std::string& token : tokens_) {
    token = normalize_text(token);
    if (const auto number = parse_decimal(token)) sentinels_.push_back(*number);
  }
  std::erase(tokens_, "");
}

MissingValues parse_missing_values(std::string_view list) {
  std::vector<std::string> tokens;
  while (!list.empty()) {
    tokens.emplace_back(list.substr(0, list.find(',')));
    list.remove_prefix(std::min(list.size(), tokens.back().size() + 1));
  }
  return MissingValues(std::move(tokens));
}

bool is_missing_category(const MissingValues& missing_values, std::string_view text) {
  if (text.empty() || std::ranges::count(missing_values.tokens(), text) > 0) return true;
  return !missing_values.sentinels().empty() &&
         is_sentinel(missing_values, parse_decimal(text).value_or(kMissingValue));
}

bool is_missing_number(const MissingValues& missing_values, std::string_view text) {
  return text.empty() ||
         std::ranges::any_of(missing_values.tokens(), [&](const std::string& token) {
           return equals_ignoring_case(token, text);
         });
}

}  // namespace weald
