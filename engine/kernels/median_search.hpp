#pragma once

// Scores the thresholds of a small node by absolute error, with one candidate feature in each lane.
// See median_types.hpp for the formula.

#include "kernels/median_types.hpp"
#include "kernels/training_simd.hpp"

namespace weald {
namespace {

/// Searches `Count` vectors of lanes at once, so that they share the loads of each TargetGap.
template <std::uint32_t Count>
class SmallMedianSearcher {
 public:
  SmallMedianSearcher(SmallMedianSearch& search, std::uint32_t first_lane)
      : search_(search), first_lane_(first_lane) {}

  void search_thresholds() {
    for (std::uint32_t k = 0; k < Count; ++k) {
      best_scores_[k] = Doubles(-__builtin_inf());
      best_thresholds_[k] = Doubles(0);
    }
    for (std::uint32_t index = 0; index < search_.threshold_count; ++index) {
      for (std::uint32_t k = 0; k < Count; ++k) {
        thresholds_[k] = load_vector<Doubles>(&search_.thresholds[index][get_lane(k)]);
        gains_[k] = Doubles(kMedianGainOffset);
      }
      sum_left_children();
      for (std::size_t output = 0; output < search_.output_count; ++output)
        add_gains(search_.gaps + output * search_.row_count);
      keep_best_scores();
    }
    for (std::uint32_t k = 0; k < Count; ++k) {
      store_vector(&search_.best_scores[get_lane(k)], best_scores_[k]);
      store_vector(&search_.best_thresholds[get_lane(k)], best_thresholds_[k]);
    }
  }

 private:
  std::uint32_t get_lane(std::uint32_t k) const { return first_lane_ + k * Doubles::size; }

  /// All bits are set in the lanes where `row` goes left.
  Doubles get_left_mask(std::uint32_t row, std::uint32_t k) const {
    return cast_bits<Doubles>(load_vector<Doubles>(&search_.keys[row][get_lane(k)]) <=
                              thresholds_[k]);
  }

  void sum_left_children() {
    for (std::uint32_t k = 0; k < Count; ++k) left_weights_[k] = left_counts_[k] = Doubles(0);
    for (const TargetGap* gap = search_.gaps; gap < search_.gaps + search_.row_count; ++gap) {
      for (std::uint32_t k = 0; k < Count; ++k) {
        const Doubles mask = get_left_mask(gap->row, k);
        left_weights_[k] += mask & Doubles(gap->weight);
        left_counts_[k] += mask & Doubles(1);
      }
    }
  }

  void add_gains(const TargetGap* gaps) {
    Doubles balances[Count];
    for (std::uint32_t k = 0; k < Count; ++k) balances[k] = left_weights_[k] * Doubles(-0.5);
    for (const TargetGap* gap = gaps; gap < gaps + search_.row_count - 1; ++gap) {
      const Doubles half_balance(gap->half_balance);
      const Doubles radius = xsimd::abs(half_balance);
      for (std::uint32_t k = 0; k < Count; ++k) {
        balances[k] += get_left_mask(gap->row, k) & Doubles(gap->weight);
        const Doubles excess = xsimd::abs(balances[k] - half_balance) - radius;
        gains_[k] += Doubles(gap->double_gap) * xsimd::max(excess, Doubles(0));
      }
    }
  }

  void keep_best_scores() {
    const ChildLimits& limits = search_.limits;
    const Doubles row_count(static_cast<double>(search_.row_count));
    for (std::uint32_t k = 0; k < Count; ++k) {
      const Doubles min_weight =
          xsimd::min(left_weights_[k], Doubles(limits.node_weight) - left_weights_[k]);
      const Doubles min_count = xsimd::min(left_counts_[k], row_count - left_counts_[k]);
      const Doubles distance = xsimd::abs(min_weight * Doubles(1 / limits.node_weight) -
                                          Doubles(kPreferredChildFraction));
      const Doubles score = gains_[k] * (Doubles(1) - Doubles(kTiePenalty) * distance);
      const auto is_best = (score > best_scores_[k]) & (min_weight >= Doubles(limits.min_weight)) &
                           (min_count >= Doubles(static_cast<double>(limits.min_row_count)));
      best_scores_[k] = xsimd::select(is_best, score, best_scores_[k]);
      best_thresholds_[k] = xsimd::select(is_best, thresholds_[k], best_thresholds_[k]);
    }
  }

  SmallMedianSearch& search_;
  const std::uint32_t first_lane_;
  Doubles thresholds_[Count];
  Doubles left_weights_[Count];
  Doubles left_counts_[Count];
  Doubles gains_[Count];
  Doubles best_scores_[Count];
  Doubles best_thresholds_[Count];
};

WEALD_KERNEL inline void search_small_median_node(SmallMedianSearch& search) {
  for (std::uint32_t lane = 0; lane < search.lane_count; lane += 2 * Doubles::size) {
    dispatch_count<2>((search.lane_count - lane - 1) / Doubles::size + 1, [&]<std::uint32_t Count> {
      SmallMedianSearcher<Count>(search, lane).search_thresholds();
    });
  }
}

}  // namespace
}  // namespace weald
