#pragma once

// Quantizes regression targets to the fixed-point values in the rows' statistics. A node whose
// values span too few steps is quantized again, so offsets, units and outliers in other nodes do
// not reduce its precision.

#include <optional>

#include "train/statistics/sample_view.hpp"

namespace weald {

/// A target is origin + value * step. Each output has its own origin, but only the origin of output
/// 0 is stored: only monotonic constraints read it, and they require a single output.
struct TargetScale {
  double origin = 0;
  double step = 1;

  bool operator==(const TargetScale&) const = default;
};

/// Sets the value in each statistic of `rows`. Returns nullopt if every output is constant; the
/// values are then all equal.
std::optional<TargetScale> quantize_targets(const TrainingContext& context,
                                            const SampleView& sample, const NodeRows& rows);

/// True if the gain of a criterion that is not shift-invariant would be lost in single precision,
/// because the values vary too little for their magnitude.
inline bool has_dominant_offset(std::uint32_t value_range, std::uint32_t max_value) {
  return value_range < max_value / 16;
}

}  // namespace weald
