#pragma once

// Several order statistics of one small array, at about the cost of one histogram pass.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

namespace weald {

class OrderStatistics {
 public:
  /// Links `values` into buckets of equal width, which is faster than a counting sort. `values`
  /// must not be empty, and must outlive the calls to select_value().
  void assign_values(std::span<const std::uint32_t> values) {
    values_ = values;
    std::uint32_t min_value = values.front();
    std::uint32_t max_value = values.front();
    for (const std::uint32_t value : values) {
      min_value = std::min(min_value, value);
      max_value = std::max(max_value, value);
    }
    const auto shift = std::bit_width((max_value - min_value) / kBucketCount);
    next_indices_.resize(values.size());
    bucket_ends_.fill(0);
    for (std::uint32_t index = 0; index < values.size(); ++index) {
      const std::uint32_t bucket = (values[index] - min_value) >> shift;
      ++bucket_ends_[bucket];
      next_indices_[index] = first_indices_[bucket];
      first_indices_[bucket] = index;
    }
    std::partial_sum(bucket_ends_.begin(), bucket_ends_.end(), bucket_ends_.begin());
    loaded_bucket_ = kBucketCount;
  }

  std::size_t size() const { return values_.size(); }

  /// Returns the value that would be at `index` if the values were sorted.
  std::uint32_t select_value(std::size_t index) {
    const std::size_t bucket = std::ranges::upper_bound(bucket_ends_, index) - bucket_ends_.begin();
    const std::size_t begin = bucket == 0 ? 0 : bucket_ends_[bucket - 1];
    if (bucket != loaded_bucket_) {
      loaded_bucket_ = bucket;
      bucket_values_.resize(bucket_ends_[bucket] - begin);
      for (std::uint32_t next = first_indices_[bucket]; std::uint32_t & value : bucket_values_) {
        value = values_[next];
        next = next_indices_[next];
      }
    }
    std::uint32_t* const selected = &bucket_values_[index - begin];
    std::nth_element(bucket_values_.data(), selected, std::to_address(bucket_values_.end()));
    return *selected;
  }

 private:
  static constexpr std::uint32_t kBucketCount = 256;

  std::span<const std::uint32_t> values_;
  std::array<std::uint32_t, kBucketCount> bucket_ends_{};  ///< Cumulative counts.
  // Each bucket's list of indices into `values_`. It ends by its count, without a terminator.
  std::array<std::uint32_t, kBucketCount> first_indices_{};
  std::vector<std::uint32_t> next_indices_;
  std::size_t loaded_bucket_ = kBucketCount;  ///< The bucket that `bucket_values_` holds, if any.
  std::vector<std::uint32_t> bucket_values_;
};

}  // namespace weald
