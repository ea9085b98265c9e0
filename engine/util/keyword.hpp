#pragma once

// The spelling rule for the names of enumerated values.

#include <algorithm>
#include <string>
#include <string_view>

namespace weald {

/// Returns `text` with underscores for hyphens, so that both spellings match a keyword.
inline std::string normalize_keyword(std::string_view text) {
  std::string keyword(text);
  std::ranges::replace(keyword, '-', '_');
  return keyword;
}

}  // namespace weald
