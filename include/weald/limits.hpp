#pragma once

// Size and value limits. Input that exceeds a limit is rejected before it is processed.

#include <cstddef>

namespace weald::limits {

inline constexpr std::size_t rows = 1'000'000'000;  ///< Training rows, and samples in one bag.
inline constexpr std::size_t columns = 1'000'000;
inline constexpr std::size_t classes = 65'535;     ///< Total over all outputs.
inline constexpr std::size_t categories = 65'535;  ///< Per column.
inline constexpr std::size_t trees = 1'000'000;
inline constexpr std::size_t candidates = 100'000;  ///< Combinations in one grid.
// `target_magnitude` and `weight` keep weighted sums of squared errors finite.
inline constexpr double target_magnitude = 1e100;
inline constexpr double weight = 1e50;

}  // namespace weald::limits
