#include "schema/text.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace weald {
namespace {

const utf8proc_uint8_t* as_utf8_bytes(std::string_view text) {
  return static_cast<const utf8proc_uint8_t*>(static_cast<const void*>(text.data()));
}

bool is_ascii(std::string_view text) {
  unsigned char all_bits = 0;
  for (const unsigned char byte : text) all_bits |= byte;
  return all_bits < 0x80;
}

bool is_continuation_byte(char byte) {
  return (byte & 0xc0) == 0x80;
}

char to_ascii_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

struct CodePoint {
  utf8proc_int32_t value = -1;  ///< -1 for invalid UTF-8.
  std::size_t byte_count = 1;
};

/// Decodes the first code point of `text`, which must not be empty.
CodePoint decode_first_code_point(std::string_view text) {
  if (as_utf8_bytes(text)[0] < 0x80) return {text.front(), 1};
  CodePoint decoded;
  const utf8proc_ssize_t byte_count =
      utf8proc_iterate(as_utf8_bytes(text), std::ssize(text), &decoded.value);
  return byte_count > 0 ? CodePoint{decoded.value, static_cast<std::size_t>(byte_count)}
                        : CodePoint();
}

bool is_whitespace(utf8proc_int32_t code_point) {
  if (code_point < 0x80) return code_point == ' ' || (code_point >= '\t' && code_point <= '\r');
  return utf8proc_category(code_point) == UTF8PROC_CATEGORY_ZS;
}

std::string convert_to_nfc(std::string_view text, int extra_options) {
  utf8proc_uint8_t* result = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(
      as_utf8_bytes(text), std::ssize(text), &result,
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | extra_options));
  const std::unique_ptr<void, void (*)(void*)> owner(result, std::free);
  if (size == UTF8PROC_ERROR_NOMEM) throw std::bad_alloc();
  return size < 0 ? std::string(text) : std::string(static_cast<const char*>(owner.get()), size);
}

}  // namespace

std::size_t find_invalid_utf8(std::string_view text) {
  if (is_ascii(text)) return std::string_view::npos;
  for (std::size_t offset = 0; offset < text.size();) {
    const CodePoint decoded = decode_first_code_point(text.substr(offset));
    if (decoded.value < 0) return offset;
    offset += decoded.byte_count;
  }
  return std::string_view::npos;
}

std::string_view trim_whitespace(std::string_view text) {
  while (!text.empty()) {
    const CodePoint first = decode_first_code_point(text);
    if (!is_whitespace(first.value)) break;
    text.remove_prefix(first.byte_count);
  }
  while (!text.empty()) {
    std::size_t start_offset = text.size() - 1;
    while (start_offset > 0 && is_continuation_byte(text[start_offset])) --start_offset;
    const CodePoint last = decode_first_code_point(text.substr(start_offset));
    if (!is_whitespace(last.value) || start_offset + last.byte_count != text.size()) break;
    text.remove_suffix(last.byte_count);
  }
  return text;
}

std::string normalize_text(std::string_view text) {
  text = trim_whitespace(text);
  return is_ascii(text) ? std::string(text) : convert_to_nfc(text, 0);
}

std::string fold_case(std::string_view text) {
  text = trim_whitespace(text);
  if (!is_ascii(text)) return convert_to_nfc(text, UTF8PROC_CASEFOLD | UTF8PROC_COMPAT);
  std::string folded(text);
  std::ranges::transform(folded, folded.begin(), to_ascii_lower);
  return folded;
}

bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, to_ascii_lower, to_ascii_lower);
}

bool contains_currency_symbol(std::string_view text) {
  while (!text.empty()) {
    const CodePoint decoded = decode_first_code_point(text);
    if (utf8proc_category(decoded.value) == UTF8PROC_CATEGORY_SC) return true;
    text.remove_prefix(decoded.byte_count);
  }
  return false;
}

std::string escape_control_characters(std::string_view text) {
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next_byte = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    if (byte < 0x20 || byte == 0x7f) {
      escaped += fmt::format("\\x{:02x}", byte);
    } else if (byte == 0xc2 && next_byte >= 0x80 &&
               next_byte < 0xa0) {  // The C1 controls, in UTF-8.
      escaped += fmt::format("\\u{:04x}", next_byte);
      ++i;
    } else {
      escaped += text[i];
    }
  }
  return escaped;
}

std::string quote_text(std::string_view text) {
  constexpr std::size_t kMaxQuotedBytes = 60;
  std::size_t quoted_size = std::min(text.size(), kMaxQuotedBytes);
  while (quoted_size > 0 && quoted_size < text.size() && is_continuation_byte(text[quoted_size]))
    --quoted_size;
  return fmt::format("'{}{}'", escape_control_characters(text.substr(0, quoted_size)),
                     quoted_size < text.size() ? "..." : "");
}

}  // namespace weald
