#include "tables/csv/csv_layout.hpp"

#include <algorithm>
#include <tuple>

#include "schema/text.hpp"
#include "tables/csv/csv_scanner.hpp"

namespace weald::tables {
namespace {

/// Finds record boundaries by scanning only quotes and line terminators.
class RecordBoundaryFinder {
 public:
  RecordBoundaryFinder(std::string_view text, char delimiter)
      : text_(text), scanner_(text, delimiter), next_quote_(text.find('"')) {}

  /// Returns the end offset of the record that contains `offset`. `offset` must increase between
  /// calls.
  std::size_t find_end(std::size_t offset) {
    std::size_t end_offset = find_line_end(offset);
    while (next_quote_ < end_offset) {
      std::size_t next_offset = next_quote_ + 1;
      if (is_field_start(next_quote_)) {
        const char* closing_quote =
            CsvScanner::find_closing_quote(text_.data() + next_offset, text_.data() + text_.size());
        if (closing_quote == nullptr) return text_.size();
        next_offset = closing_quote + 1 - text_.data();
        if (next_offset > end_offset) end_offset = find_line_end(next_offset);
      }
      next_quote_ = text_.find('"', next_offset);
    }
    return end_offset + (text_.substr(end_offset).starts_with("\r\n") ? 2 : 1);
  }

 private:
  std::size_t find_line_end(std::size_t offset) const {
    return std::find_if(text_.begin() + offset, text_.end(), is_line_terminator) - text_.begin();
  }

  bool is_field_start(std::size_t quote_offset) const {
    while (quote_offset > 0 && scanner_.is_padding(text_[quote_offset - 1])) --quote_offset;
    return quote_offset == 0 || scanner_.is_field_terminator(text_[quote_offset - 1]);
  }

  std::string_view text_;
  CsvScanner scanner_;
  std::size_t next_quote_;
};

}  // namespace

std::vector<std::vector<std::string_view>> read_leading_records(std::string_view text,
                                                                char delimiter) {
  constexpr std::size_t kMaxRecords = 20;
  using ReadStatus = CsvScanner::ReadStatus;
  CsvScanner scanner(text, delimiter);
  std::vector<std::vector<std::string_view>> records;
  for (ReadStatus status = ReadStatus::end_of_record; status == ReadStatus::end_of_record &&
                                                      !scanner.is_at_end() &&
                                                      records.size() < kMaxRecords;) {
    std::vector<std::string_view> fields;
    do {
      Field field;
      status = scanner.read(field);
      fields.push_back(field.raw);
    } while (status == ReadStatus::more_fields);
    if (fields.size() > 1 || !fields.front().empty()) records.push_back(std::move(fields));
  }
  return records;
}

char find_delimiter(std::string_view text) {
  const auto score_delimiter = [&](char delimiter) {
    std::vector<std::size_t> field_counts;
    for (const auto& fields : read_leading_records(text, delimiter))
      field_counts.push_back(fields.size());
    const std::size_t first_field_count = field_counts.empty() ? 0 : field_counts.front();
    // If the first line is a title without delimiters, the last sampled line gives the field count.
    const std::size_t field_count = first_field_count == 1 && field_counts.size() > 2 &&
                                            field_counts.end()[-2] == field_counts.back()
                                        ? field_counts.back()
                                        : first_field_count;
    return std::tuple(field_count > 1, std::ranges::count(field_counts, field_count), field_count);
  };
  // The comma has the lowest priority in a tie, since it also occurs inside values.
  return std::ranges::max(std::array{'\t', ';', ','}, {}, [&](char delimiter) {
    const auto score = score_delimiter(delimiter);
    return std::tuple(std::get<0>(score) || delimiter == ',', score);
  });
}

std::optional<char> consume_declared_delimiter(std::string& text) {
  const std::string_view line = std::string_view(text).substr(0, text.find_first_of("\r\n"));
  const std::size_t quote_length = line.starts_with('"') && line.ends_with('"') ? 1 : 0;
  if (line.size() != 5 + 2 * quote_length ||
      !equals_ignoring_case(line.substr(quote_length, 4), "sep=") || line[4 + quote_length] == '"')
    return {};
  const char delimiter = line[4 + quote_length];
  std::fill_n(text.begin(), line.size(), ' ');
  return delimiter;
}

std::vector<std::string_view> split_into_chunks(std::string_view text, char delimiter,
                                                std::size_t chunk_bytes) {
  RecordBoundaryFinder finder(text, delimiter);
  std::vector<std::string_view> chunks;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end =
        begin + chunk_bytes < text.size() ? finder.find_end(begin + chunk_bytes) : text.size();
    chunks.push_back(text.substr(begin, end - begin));
    begin = end;
  }
  return chunks;
}

std::size_t find_record_end(std::string_view text, char delimiter, std::size_t offset) {
  return RecordBoundaryFinder(text, delimiter).find_end(offset);
}

std::size_t count_line_ends(std::string_view text) {
  std::size_t line_end_count = 0;
  // An 8-bit counter lets the compiler vectorize the loop at full SIMD width.
  constexpr std::size_t kBlockBytes = 224;
  for (std::size_t block_offset = 0; block_offset < text.size(); block_offset += kBlockBytes) {
    std::uint8_t block_line_end_count = 0;
    for (const char c : text.substr(block_offset, kBlockBytes))
      block_line_end_count += static_cast<std::uint8_t>(c == '\n');
    line_end_count += block_line_end_count;
  }
  for (std::size_t offset = text.find('\r'); offset != std::string_view::npos;
       offset = text.find('\r', offset + 1)) {
    line_end_count += static_cast<std::size_t>(!text.substr(offset).starts_with("\r\n"));
  }
  return line_end_count;
}

}  // namespace weald::tables
