#include "uncertainty/leaf_cdf.hpp"

#include <bit>
#include <numeric>
#include <utility>

namespace weald {

LeafCdf::LeafCdf(std::span<LeafSample> samples) {
  // Sort by weight as well as by rank, so that the summation order is deterministic.
  std::ranges::sort(samples, {},
                    [](LeafSample sample) { return std::pair(sample.rank, sample.weight); });
  min_rank_ = samples.front().rank;
  max_rank_ = samples.back().rank;
  const std::size_t rank_range = max_rank_ - min_rank_;
  const std::size_t capacity = std::min(samples.size(), rank_range + 1);
  ranks_.reserve(capacity);
  cumulative_weights_.reserve(capacity);
  double cumulative_weight = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    cumulative_weight += samples[i].weight;
    if (i + 1 < samples.size() && samples[i + 1].rank == samples[i].rank) continue;
    ranks_.push_back(samples[i].rank);
    cumulative_weights_.push_back(cumulative_weight);
  }

  // Use the smallest bucket width that gives at most one bucket per distinct rank.
  bucket_shift_ = static_cast<int>(std::bit_width(rank_range / ranks_.size()));
  bucket_starts_.resize((rank_range >> bucket_shift_) + 2);
  for (const std::uint32_t rank : ranks_)
    ++bucket_starts_[((rank - min_rank_) >> bucket_shift_) + 1];
  std::partial_sum(bucket_starts_.begin(), bucket_starts_.end(), bucket_starts_.begin());
}

}  // namespace weald
