#include "train/statistics/target_quantizer.hpp"

#include <algorithm>
#include <cmath>

namespace weald {
namespace {

struct TargetExtremes {
  double min_target;
  double max_target;
};

TargetExtremes find_target_extremes(const double* targets, std::size_t stride,
                                    std::span<const std::uint32_t> sample_indices) {
  TargetExtremes extremes{targets[sample_indices[0] * stride], targets[sample_indices[0] * stride]};
  for (const std::uint32_t sample_index : sample_indices) {
    extremes.min_target = std::min(extremes.min_target, targets[sample_index * stride]);
    extremes.max_target = std::max(extremes.max_target, targets[sample_index * stride]);
  }
  return extremes;
}

}  // namespace

std::optional<TargetScale> quantize_targets(const TrainingContext& context,
                                            const SampleView& sample, const NodeRows& rows) {
  const std::size_t output_count = context.output_count;
  const auto sample_indices = get_sample_indices(rows);
  const bool is_shift_invariant = context.criterion.is_shift_invariant;
  std::vector<double> origins(output_count);
  double range = 0;
  bool is_constant = true;
  for (std::size_t output = 0; output < output_count; ++output) {
    const auto [min_target, max_target] =
        find_target_extremes(sample.targets + output, output_count, sample_indices);
    origins[output] = is_shift_invariant ? min_target : 0;
    range = std::max(range, max_target - origins[output]);
    is_constant &= min_target == max_target;
  }
  // Statistics must stay below 2^31, so `max_value` reserves a margin for rounding up.
  const int weight_bits = sample.weight_encoding.weight_bits;
  const double max_value = (1U << (31 - weight_bits)) - 2;
  // A power of two keeps small integer targets exact, so that equal gains compare as equal, and a
  // row with weight k acts like k copies.
  const double steps_per_target =
      std::ldexp(1.0, std::ilogb(std::min(max_value / range, 0x1p1023)));
  const std::uint32_t weight_mask = sample.weight_encoding.get_weight_mask();
  const auto weights = get_statistics(rows, 0);
  for (std::size_t output = 0; output < output_count; ++output) {
    const double* const targets = sample.targets + output;
    const double origin = origins[output];
    const auto statistics = get_statistics(rows, output);
    for (std::size_t i = 0; i < statistics.size(); ++i) {
      const double offset = targets[sample_indices[i] * output_count] - origin;
      const double steps = offset * steps_per_target;
      const int whole_steps = static_cast<int>(steps);
      // Rounding up keeps a positive target positive, even if `steps` underflows.
      const auto value = static_cast<std::uint32_t>(std::max(
          whole_steps + static_cast<int>(whole_steps < steps), static_cast<int>(offset > 0)));
      statistics[i] = value << weight_bits | (weights[i] & weight_mask);
    }
  }
  if (is_constant) return {};
  return TargetScale{origins[0], 1 / steps_per_target};
}

}  // namespace weald
