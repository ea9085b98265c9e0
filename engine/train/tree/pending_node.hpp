#pragma once

// A node that has rows but has not been split or made a leaf yet.

#include <cstdint>
#include <limits>

#include "train/statistics/target_quantizer.hpp"
#include "util/random.hpp"

namespace weald {

/// The range that monotonic constraints allow for the means in a subtree.
struct MonotonicBounds {
  double min_mean = -std::numeric_limits<double>::infinity();
  double max_mean = std::numeric_limits<double>::infinity();
};

/// The state that a node inherits from its ancestors. It rarely changes, so nodes share it through
/// `PendingNode::state_index`.
struct SubtreeState {
  TargetScale target_scale;
  MonotonicBounds bounds;
};

struct PendingNode {
  static constexpr std::uint32_t kNoFeature = ~0U;

  Random random;
  std::uint32_t node_index;
  std::uint32_t depth;
  std::uint32_t first_row;  ///< Offset into the rows of the builder's current tile or task.
  std::uint32_t row_count;
  std::uint32_t state_index;
  /// Unless kNoFeature, the node's only candidate. Set if all sampled features were constant.
  std::uint32_t forced_feature = kNoFeature;
};

/// Unlike assignment, this stores from registers even if `source` also has a copy in memory.
inline void copy_fields(const PendingNode& source, PendingNode& destination) {
  destination.random = source.random;
  destination.node_index = source.node_index;
  destination.depth = source.depth;
  destination.first_row = source.first_row;
  destination.row_count = source.row_count;
  destination.state_index = source.state_index;
  destination.forced_feature = source.forced_feature;
}

}  // namespace weald
