#pragma once

// Detects a row-number column. In a file sorted by the target, it leaks the target into out-of-bag
// scores.

#include <span>
#include <string_view>

namespace weald::tables {

/// True if `values` ascend from or descend to 0 or 1 in steps of 1, in at most `file_count` runs.
/// If `name` is an identifier name such as "id", any strictly monotonic integers qualify.
bool is_row_number(std::string_view name, std::span<const double> values, std::size_t file_count);

}  // namespace weald::tables
