#pragma once

// Text whose fields are separated by runs of spaces and tabs, as in many .data files.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace weald::tables {

/// True if the first lines of `text` are aligned with whitespace rather than separated by
/// `delimiter`, the best single-character candidate.
bool is_whitespace_aligned(std::string_view text, char delimiter);

/// Converts aligned text to TSV incrementally. Line numbers are preserved.
class WhitespaceCollapser {
 public:
  /// Replaces each run of spaces and tabs between fields by one tab, in `text` from `start_offset`
  /// on.
  void collapse(std::string& text, std::size_t start_offset);

 private:
  enum class State : std::uint8_t {
    line_start,
    unquoted_field,
    quoted_field,
    after_quote,
    separator
  };

  State state_ = State::line_start;
};

}  // namespace weald::tables
