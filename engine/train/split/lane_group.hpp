#pragma once

// The candidate features of a node that share one histogram.

#include <array>
#include <cstdint>
#include <vector>

#include "train/split/code_reader.hpp"

namespace weald {

struct LaneGroup {
  LaneCodes get_lane_codes(std::size_t lane) const { return {matrix.codes + lane, matrix.width}; }

  /// Ensures that `matrix` has the search codes of `lane`.
  void write_lane_codes(std::size_t lane, const CodeReader& reader) {
    if ((unwritten_lane_mask >> lane & 1) == 0) return;
    reader.write_sparse_codes(candidates[lane].feature, sparse_entries[lane], get_lane_codes(lane));
    unwritten_lane_mask ^= 1U << lane;
  }

  CodeMatrix matrix{};
  std::array<Candidate, kMaxLanes> candidates;
  std::uint32_t lane_count = 0;
  /// Bit mask of the lanes whose codes are in `sparse_entries` but not yet written to `matrix`.
  std::uint32_t unwritten_lane_mask = 0;
  std::array<std::vector<SparseNode::Entry>, kMaxLanes> sparse_entries;
};

/// The best split of one lane.
struct LaneSplit {
  static constexpr Code kUnknownCode = -1;

  double gain = kNoValidSplitGain;
  SplitRule rule{};
  /// The largest unreduced code in the left child and the smallest in the right child. Set only by
  /// refinement of a candidate whose `shift` is positive.
  Code max_left_code = kUnknownCode;
  Code min_right_code = kUnknownCode;
};

}  // namespace weald
