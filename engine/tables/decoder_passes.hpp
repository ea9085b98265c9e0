#pragma once

// Splits columns into passes whose Parquet decoders fit in memory together.

#include <span>
#include <vector>

namespace weald::tables {

/// Splits `columns` into consecutive subsets whose get_bytes(column) sum to at most `max_bytes`. A
/// column that exceeds `max_bytes` forms a subset of its own.
std::vector<std::span<const std::size_t>> split_by_size(std::span<const std::size_t> columns,
                                                        std::size_t max_bytes, auto get_bytes) {
  std::vector<std::span<const std::size_t>> subsets;
  while (!columns.empty()) {
    std::size_t count = 1;
    for (std::size_t total_bytes = get_bytes(columns.front());
         count < columns.size() && (total_bytes += get_bytes(columns[count])) <= max_bytes;)
      ++count;
    subsets.push_back(columns.first(count));
    columns = columns.subspan(count);
  }
  return subsets;
}

}  // namespace weald::tables
