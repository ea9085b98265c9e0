#pragma once

// Structural queries on CSV text that need no full parse. The text must end with a line terminator.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weald::tables {

/// Returns the fields of the first non-blank records, up to any quoting error.
std::vector<std::vector<std::string_view>> read_leading_records(std::string_view text,
                                                                char delimiter);

/// Returns the comma, semicolon or tab that gives the first records the most consistent field
/// count. Ties are broken by the larger field count.
char find_delimiter(std::string_view text);

/// Splits `text` at record boundaries into chunks of about `chunk_bytes` each.
std::vector<std::string_view> split_into_chunks(std::string_view text, char delimiter,
                                                std::size_t chunk_bytes);

/// Counts line terminators. CRLF counts as one.
std::size_t count_line_ends(std::string_view text);

/// Returns the end offset of the record that contains `offset`, or at least text.size() if the
/// record may continue. Unlike in the other functions, `text` may be truncated anywhere.
std::size_t find_record_end(std::string_view text, char delimiter, std::size_t offset);

/// If the first line is a spreadsheet directive such as "sep=;", overwrites it with spaces and
/// returns the delimiter.
std::optional<char> consume_declared_delimiter(std::string& text);

}  // namespace weald::tables
