#include "util/weighted_histogram.hpp"

#include <algorithm>
#include <utility>

namespace weald {
namespace {

std::vector<WeightedHistogram::Bin> take_sorted_bins(std::vector<WeightedHistogram::Bin>& bins) {
  std::ranges::sort(bins, {}, &WeightedHistogram::Bin::key);
  return std::exchange(bins, {});
}

}  // namespace

void WeightedHistogram::add_bins(std::span<const Bin> bins) {
  if (bins.empty()) return;
  std::vector<Bin> merged_bins(bins_.size() + bins.size());
  std::ranges::merge(bins_, bins, merged_bins.begin(), {}, &Bin::key, &Bin::key);
  bins_ = std::move(merged_bins);
  combine_bins();
  while (bins_.size() > max_bin_count_) {
    bin_width_ *= 2;
    combine_bins();
  }
}

void WeightedHistogram::merge(WeightedHistogram other) {
  if (bins_.empty()) {
    *this = std::move(other);
    return;
  }
  bin_width_ = std::max(bin_width_, other.bin_width_);
  add_bins(other.bins_);
}

void WeightedHistogram::combine_bins() {
  std::size_t bin_count = 0;
  for (Bin bin : bins_) {
    bin.key &= ~(bin_width_ - 1);
    if (bin_count > 0 && bins_[bin_count - 1].key == bin.key) {
      bins_[bin_count - 1].weights[0] += bin.weights[0];
      bins_[bin_count - 1].weights[1] += bin.weights[1];
    } else {
      bins_[bin_count++] = bin;
    }
  }
  bins_.resize(bin_count);
}

HistogramBuilder::HistogramBuilder(std::size_t histogram_count, std::size_t worker_count)
    : histograms_(histogram_count, WeightedHistogram(get_max_bin_count(histogram_count))),
      histogram_mutexes_(histogram_count),
      buffers_(worker_count) {}

std::size_t HistogramBuilder::get_max_bin_count(std::size_t histogram_count) {
  constexpr std::size_t kTotalBinCount = 1 << 19;
  constexpr std::size_t kMinBinCount = 1 << 8;
  return std::max(kTotalBinCount / std::max<std::size_t>(histogram_count, 2), kMinBinCount);
}

double HistogramBuilder::estimate_bytes(std::size_t histogram_count, double key_count,
                                        double worker_count) {
  const auto count = static_cast<double>(histogram_count);
  const double bin_count =
      std::min(key_count, static_cast<double>(get_max_bin_count(histogram_count)));
  const double buffered_bin_count = std::min(count * key_count, worker_count * kBufferCapacity);
  // Each worker may be merging one histogram, which copies it. A buffer's vectors grow by doubling.
  return sizeof(WeightedHistogram::Bin) *
             ((count + std::min(count, worker_count)) * bin_count + 2 * buffered_bin_count) +
         worker_count * (sizeof(std::uint16_t) * kBufferCapacity + 64 * count);
}

void HistogramBuilder::reset_buffer(WorkerBuffer& buffer) {
  for (std::size_t i = 0; i < buffer.bins.size(); ++i) {
    const auto bins = take_sorted_bins(buffer.bins[i]);
    const std::scoped_lock lock(histogram_mutexes_[i]);
    histograms_[i].add_bins(bins);
  }
  buffer.bins.resize(histograms_.size());
  buffer.bin_indices.resize(kBufferCapacity);
  buffer.bin_count = 0;
}

std::vector<WeightedHistogram> HistogramBuilder::finish(const ThreadArena& arena) && {
  const std::size_t histogram_count = histograms_.size();
  std::erase_if(buffers_, [](const WorkerBuffer& buffer) { return buffer.bin_count == 0; });
  // Shape (part_count, histogram_count): a part for each buffer, then one for `histograms_`.
  const std::size_t part_count = buffers_.size() + 1;
  std::vector parts(buffers_.size() * histogram_count,
                    WeightedHistogram(get_max_bin_count(histogram_count)));
  arena.parallel_for(parts.size(), [&](std::size_t i, std::size_t) {
    parts[i].add_bins(take_sorted_bins(buffers_[i / histogram_count].bins[i % histogram_count]));
  });
  std::ranges::move(histograms_, std::back_inserter(parts));
  for (std::size_t count = part_count; count > 1; count -= count / 2) {
    const std::size_t offset = (count - count / 2) * histogram_count;
    arena.parallel_for(count / 2 * histogram_count, [&](std::size_t i, std::size_t) {
      parts[i].merge(std::move(parts[offset + i]));
    });
  }
  parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(histogram_count), parts.end());
  return parts;
}

}  // namespace weald
