#pragma once

// A feature that was sampled for a node, and the split that a search returns.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>

#include "kernels/training_types.hpp"
#include "train/tree/mutable_tree.hpp"

namespace weald {

inline constexpr double kNoValidSplitGain = -std::numeric_limits<double>::infinity();
/// A categorical feature with a gain multiplier below this is treated as an identifier: feature
/// sampling continues past `max_features` until a non-identifier feature is found.
inline constexpr float kMinUsefulGainMultiplier = 0.01F;

/// The range of a feature's search codes in one node, and how they map to its codes.
struct Candidate {
  std::uint32_t feature = 0;
  Code min_code = 0;  ///< Excludes missing values; exceeds `max_code` if all are missing.
  Code max_code = 0;
  bool has_missing = false;  ///< If true, search code 0 marks missing values.
  bool is_categorical = false;
  /// Search code c > 0 represents the 2^shift codes up to origin + (c << shift).
  std::uint8_t shift = 0;
  Code origin = 0;
  /// If `table_size` is positive, element `table_start + i` of CandidateEncoder's table is the code
  /// of search code `origin + i`.
  std::uint32_t table_start = 0;
  std::uint32_t table_size = 0;
  float gain_multiplier = 1;
  float explained_fraction = 0;  ///< See CategorySorter::Result.
  Code pivot = 0;  ///< For the random splitter, the largest search code that goes left.
  double random_threshold = 0;

  bool is_constant() const { return max_code - min_code + static_cast<Code>(has_missing) <= 0; }
  Code get_max_code(Code search_code) const {
    return origin * static_cast<Code>(search_code > 0) + (search_code << shift);
  }
  /// Returns the smallest code that `search_code` represents. `search_code` must not be the marker
  /// for missing values.
  Code get_min_code(Code search_code) const {
    return std::max(origin + (search_code - 1) * (1 << shift) + 1, 0);
  }
};

/// One candidate's search codes: row i has codes[i * stride].
struct LaneCodes {
  SearchCode* codes;
  std::size_t stride;

  SearchCode& operator[](std::size_t row) const { return codes[row * stride]; }
};

/// The best split of a node. The node's rows are already partitioned by this split.
struct NodeSplit {
  /// In classification, `split.gain` is the impurity decrease times weight, summed over the
  /// outputs. In regression, `split.gain` is not set; see compute_regression_gains().
  MutableSplit split;
  std::uint32_t left_row_count;
  /// For a categorical feature, the codes that go to the opposite side from missing values.
  std::span<const Code> category_codes;
  // For a categorical feature, the candidate's `table_size` and `explained_fraction`.
  std::uint32_t present_category_count = 0;
  float explained_fraction = 0;
};

}  // namespace weald
