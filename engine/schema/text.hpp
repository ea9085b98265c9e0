#pragma once

// Unicode normalization of names and values, and their quoting in messages.

#include <string>
#include <string_view>

#include "weald/export.hpp"

namespace weald {

/// The offset of the first byte that is not valid UTF-8, or npos.
WEALD_API std::size_t find_invalid_utf8(std::string_view text);

/// Removes leading and trailing whitespace, no-break spaces included.
WEALD_API std::string_view trim_whitespace(std::string_view text);

/// Trims `text` and converts it to NFC. Invalid UTF-8 is only trimmed.
WEALD_API std::string normalize_text(std::string_view text);

/// Applies normalize_text(), then case folding and NFKC, which maps full-width letters to ASCII.
WEALD_API std::string fold_case(std::string_view text);

/// Compares ASCII letters case-insensitively.
WEALD_API bool equals_ignoring_case(std::string_view a, std::string_view b);

/// Whether `text` contains a character of the Unicode category Sc, such as $ or €.
bool contains_currency_symbol(std::string_view text);

/// Writes control characters as escape sequences, so that a terminal does not interpret them.
WEALD_API std::string escape_control_characters(std::string_view text);

/// Returns `text` truncated, escaped and in single quotes, for use in a message.
WEALD_API std::string quote_text(std::string_view text);

}  // namespace weald
