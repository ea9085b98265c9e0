#pragma once

// Replaces values by their indices among the sorted distinct values.

#include <cstdint>
#include <span>
#include <vector>

namespace weald {

struct DenseRanks {
  std::vector<double> distinct_values;  ///< Ascending.
  std::vector<std::uint32_t> ranks;     ///< For each value, its index in `distinct_values`.
};

/// `values` must not contain NaN.
DenseRanks compute_dense_ranks(std::span<const double> values);

}  // namespace weald
