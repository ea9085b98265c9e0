#pragma once

// A zero-copy tokenizer for CSV and TSV fields.

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace weald::tables {

inline bool is_line_terminator(char c) {
  return c == '\n' || c == '\r';
}

/// A view of a field in the source text, without its padding or outer quotes.
struct Field {
  std::string_view raw;
  bool is_quoted = false;

  /// Returns the text with each doubled quote replaced by a single one.
  std::string unescape() const {
    std::string text;
    for (std::size_t i = 0; i < raw.size(); i += is_quoted && raw[i] == '"' ? 2 : 1) text += raw[i];
    return text;
  }
};

/// Splits RFC 4180 text into fields. Lines may end in LF, CRLF or CR, fields may be padded, and a
/// quote is special only at the start of a field.
class CsvScanner {
 public:
  enum class ReadStatus { more_fields, end_of_record, unclosed_quote, text_after_quote };

  /// `text` must end with a line terminator.
  CsvScanner(std::string_view text, char delimiter)
      : next_(text.data()), end_(text.data() + text.size()), delimiter_(delimiter) {
    is_terminator_['\n'] = is_terminator_['\r'] =
        is_terminator_[static_cast<unsigned char>(delimiter)] = true;
  }

  bool is_at_end() const { return next_ == end_; }
  const char* position() const { return next_; }

  ReadStatus read(Field& field) {
    skip_padding();
    field.is_quoted = *next_ == '"';
    const char* first = next_ + static_cast<int>(field.is_quoted);
    const char* last = next_;
    if (field.is_quoted) {
      last = find_closing_quote(first, end_);
      field.raw = {first, first};
      if (last == nullptr) return ReadStatus::unclosed_quote;
      next_ = last + 1;
      skip_padding();
      if (!is_field_terminator(*next_)) return ReadStatus::text_after_quote;
      while (first < last && is_padding(*first)) ++first;
    } else {
      next_ = last = find_unquoted_field_end(last);
    }
    while (first < last && is_padding(last[-1])) --last;
    field.raw = {first, static_cast<std::size_t>(last - first)};

    const char separator = *next_++;
    if (separator == delimiter_) return ReadStatus::more_fields;
    if (separator == '\r' && next_ != end_ && *next_ == '\n') ++next_;
    return ReadStatus::end_of_record;
  }

  /// Returns `field` with the padding that read() removed. `text_start` is the start of the scanned
  /// text.
  Field restore_padding(Field field, const char* text_start) const {
    if (field.raw.empty()) return field;
    const char* first = field.raw.data();
    const char* last = first + field.raw.size();
    while (first > text_start && is_padding(first[-1])) --first;
    while (is_padding(*last)) ++last;
    return {{first, last}, field.is_quoted};
  }

  bool is_padding(char c) const { return (c == ' ' || c == '\t') && c != delimiter_; }
  bool is_field_terminator(char c) const { return is_terminator_[static_cast<unsigned char>(c)]; }

  /// Returns the first quote in [begin, end) that is not doubled, or null.
  static const char* find_closing_quote(const char* begin, const char* end) {
    while (const auto* quote = static_cast<const char*>(std::memchr(begin, '"', end - begin))) {
      if (quote + 1 == end || quote[1] != '"') return quote;
      begin = quote + 2;
    }
    return nullptr;
  }

 private:
  /// Scans eight bytes at a time (SWAR), since the exit branch of a bytewise loop is unpredictable.
  const char* find_unquoted_field_end(const char* cursor) const {
    constexpr std::uint64_t kLowBitPerByte = 0x0101010101010101;
    for (std::uint64_t word = 0; end_ - cursor >= 8; cursor += 8) {
      std::memcpy(&word, cursor, sizeof word);
      // The lowest byte of the result with its high bit set is the first byte equal to `c`.
      const auto match_byte = [=](unsigned char c) {
        const std::uint64_t difference = word ^ (kLowBitPerByte * c);
        return (difference - kLowBitPerByte) & ~difference;
      };
      const std::uint64_t matches =
          (match_byte(delimiter_) | match_byte('\n') | match_byte('\r')) & (kLowBitPerByte << 7);
      if (matches != 0) return cursor + std::countr_zero(matches) / 8;
    }
    while (!is_field_terminator(*cursor)) ++cursor;
    return cursor;
  }

  void skip_padding() {
    while (is_padding(*next_)) ++next_;
  }

  const char* next_;
  const char* end_;
  char delimiter_;
  std::array<bool, 256> is_terminator_{};
};

}  // namespace weald::tables
