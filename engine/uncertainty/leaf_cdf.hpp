#pragma once

// Weighted empirical CDF of the training targets in one leaf.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace weald {

struct LeafSample {
  std::uint32_t rank;  ///< Rank of the sample's target among the distinct targets.
  float weight;        ///< Fraction of the leaf's total weight.
};

/// The cumulative distribution of one leaf's targets, by rank. The ranks are indexed in buckets of
/// equal width, so a lookup takes about constant time at any leaf size.
class LeafCdf {
 public:
  /// Sorts `samples`, which must not be empty, and keeps no reference to them.
  explicit LeafCdf(std::span<LeafSample> samples);

  std::uint32_t get_min_rank() const { return min_rank_; }
  std::uint32_t get_max_rank() const { return max_rank_; }
  double get_total_weight() const { return cumulative_weights_.back(); }

  /// Returns the total weight of the samples whose rank is at most `rank`.
  double get_cumulative_weight(std::size_t rank) const {
    if (rank < min_rank_) return 0;
    if (rank >= max_rank_) return get_total_weight();
    const std::size_t bucket_index = (rank - min_rank_) >> bucket_shift_;
    const auto end = std::upper_bound(ranks_.begin() + bucket_starts_[bucket_index],
                                      ranks_.begin() + bucket_starts_[bucket_index + 1], rank);
    return cumulative_weights_[end - ranks_.begin() - 1];
  }

 private:
  std::uint32_t min_rank_ = 0;
  std::uint32_t max_rank_ = 0;
  int bucket_shift_ = 0;                    ///< log2 of the bucket width.
  std::vector<std::uint32_t> ranks_;        ///< Distinct and ascending.
  std::vector<double> cumulative_weights_;  ///< One per element of `ranks_`.
  /// Offsets into `ranks_`. The last element is `ranks_.size()`.
  std::vector<std::uint32_t> bucket_starts_;
};

}  // namespace weald
