#include "tables/csv/aligned_text.hpp"

#include <algorithm>
#include <vector>

#include "schema/number_text.hpp"
#include "tables/csv/csv_layout.hpp"
#include "tables/csv/csv_scanner.hpp"

namespace weald::tables {
namespace {

/// Returns the field count that all `records` share, or 0 if they differ.
std::size_t get_common_field_count(const std::vector<std::vector<std::string_view>>& records) {
  const auto has_same_field_count = [&](const auto& fields) {
    return fields.size() == records.front().size();
  };
  return !records.empty() && std::ranges::all_of(records, has_same_field_count)
             ? records.front().size()
             : 0;
}

}  // namespace

bool is_whitespace_aligned(std::string_view text, char delimiter) {
  constexpr std::size_t kMaxSampleBytes = 1 << 20;
  std::string sample(text.substr(0, kMaxSampleBytes));
  if (text.size() > sample.size()) sample.erase(sample.find_last_of("\r\n") + 1);
  sample += '\n';
  const auto delimited_records = read_leading_records(sample, delimiter);
  // Require only a majority of single-field records, since quoted strings may contain the
  // delimiter.
  const bool is_single_column =
      2 * std::ranges::count(delimited_records, 1, &std::vector<std::string_view>::size) >
      std::ssize(delimited_records);
  if (!is_single_column && delimiter != '\t' && delimiter != ' ') return false;

  std::string collapsed_sample = sample;
  WhitespaceCollapser().collapse(collapsed_sample, 0);
  const auto aligned_records = read_leading_records(collapsed_sample, '\t');
  const std::size_t field_count = get_common_field_count(aligned_records);
  if (field_count < 2) return false;
  if (delimiter == ' ') return get_common_field_count(delimited_records) == 0;
  const auto count_numbers = [](const std::vector<std::string_view>& fields) {
    return std::ranges::count_if(fields,
                                 [](auto field) { return parse_decimal(field).has_value(); });
  };
  // A single column of names such as "New York" also splits evenly, but into few fields.
  if (is_single_column)
    return aligned_records.size() > 2 &&
           (field_count > 2 || count_numbers(aligned_records.back()) == 2);
  // Tabs between some fields and spaces between others leave several numbers in one field.
  return field_count > delimited_records.back().size() &&
         count_numbers(aligned_records.back()) >= count_numbers(delimited_records.back()) + 2;
}

void WhitespaceCollapser::collapse(std::string& text, std::size_t start_offset) {
  std::string output;
  for (const char c : std::string_view(text).substr(start_offset)) {
    if (state_ == State::quoted_field) {
      if (c == '"') state_ = State::after_quote;
    } else if (c == ' ' || c == '\t') {
      if (state_ != State::line_start) state_ = State::separator;
      continue;
    } else if (is_line_terminator(c)) {
      state_ = State::line_start;
    } else {
      if (state_ == State::separator) output += '\t';
      state_ =
          c == '"' && state_ != State::unquoted_field ? State::quoted_field : State::unquoted_field;
    }
    output += c;
  }
  text.replace(start_offset, std::string::npos, output);
}

}  // namespace weald::tables
