#pragma once

// Sums of weights by key, in key order and in bounded memory.

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "util/thread_arena.hpp"

namespace weald {

/// Has one bin for each distinct key, up to `max_bin_count`. Beyond that it clears the fewest low
/// bits of all keys that leave at most `max_bin_count` bins. The bins therefore depend only on the
/// set of keys, not on the order of insertion.
class WeightedHistogram {
 public:
  struct Bin {
    std::uint64_t key = 0;
    std::array<double, 2> weights{};  ///< Independent sums, indexed by channel.
  };

  explicit WeightedHistogram(std::size_t max_bin_count) : max_bin_count_(max_bin_count) {}

  /// `bins` must be sorted by key. Keys may repeat.
  void add_bins(std::span<const Bin> bins);
  void merge(WeightedHistogram other);

  /// In ascending order of key.
  std::span<const Bin> get_bins() const { return bins_; }
  /// The number of keys that share a bin: a power of 2.
  std::uint64_t get_bin_width() const { return bin_width_; }

 private:
  /// Clears the key bits below `bin_width_`, and combines adjacent bins with equal keys.
  void combine_bins();

  std::size_t max_bin_count_;
  std::uint64_t bin_width_ = 1;
  std::vector<Bin> bins_;
};

/// Fills several histograms from several threads. The result is deterministic if every sum of the
/// weights is exact.
class HistogramBuilder {
 public:
  HistogramBuilder(std::size_t histogram_count, std::size_t worker_count);

  /// The `max_bin_count` of each of `histogram_count` histograms.
  static std::size_t get_max_bin_count(std::size_t histogram_count);
  /// The peak memory use, if each histogram receives `key_count` distinct keys.
  static double estimate_bytes(std::size_t histogram_count, double key_count, double worker_count);

  /// Concurrent calls must differ in `worker_index`.
  void add_weight(std::size_t worker_index, std::size_t histogram_index, std::uint64_t key,
                  std::size_t channel, double weight) {
    WorkerBuffer& buffer = buffers_[worker_index];
    if (buffer.bin_count % kBufferCapacity == 0) [[unlikely]]
      reset_buffer(buffer);
    std::vector<WeightedHistogram::Bin>& bins = buffer.bins[histogram_index];
    const std::uint64_t hash = ((key ^ key >> 32) + histogram_index) * 0x9E3779B97F4A7C15;
    std::uint16_t& bin_index = buffer.bin_indices[hash >> (64 - kBufferBits)];
    if (bin_index >= bins.size() || bins[bin_index].key != key) {
      bin_index = static_cast<std::uint16_t>(bins.size());
      bins.push_back({.key = key});
      ++buffer.bin_count;
    }
    bins[bin_index].weights[channel] += weight;
  }

  std::vector<WeightedHistogram> finish(const ThreadArena& arena) &&;

 private:
  static constexpr int kBufferBits = 15;
  static constexpr std::size_t kBufferCapacity = std::size_t{1} << kBufferBits;

  struct alignas(64) WorkerBuffer {
    std::vector<std::vector<WeightedHistogram::Bin>> bins;  ///< Unsorted, for each histogram.
    std::size_t bin_count = 0;
    /// A direct-mapped cache of indices into `bins`. A collision only causes a duplicate bin.
    std::vector<std::uint16_t> bin_indices;
  };

  /// Allocates `buffer` on first use, and otherwise moves its bins to `histograms_`.
  void reset_buffer(WorkerBuffer& buffer);

  std::vector<WeightedHistogram> histograms_;
  std::vector<std::mutex> histogram_mutexes_;
  std::vector<WorkerBuffer> buffers_;
};

}  // namespace weald
