#pragma once

// Chooses how a candidate's search codes map to histogram bins, and maps bins back to codes. See
// Binning in kernels/training_types.hpp.

#include <algorithm>
#include <cstdint>

#include "train/split/candidate.hpp"
#include "util/buffer.hpp"

namespace weald {

/// The number of bins that a node allows for each half of a candidate's code range.
struct BinBudget {
  std::uint32_t bin_count;
  /// `end_bin_count` is the number of narrow bins at each end of the range. `end_resolution` is the
  /// number of narrow bins that would cover half of the range.
  std::uint32_t end_bin_count;
  std::uint32_t end_resolution;
};

/// Whether each search code can have its own bin.
inline bool fits_in_bins(const Candidate& candidate, const BinBudget& budget) {
  return static_cast<std::uint32_t>(candidate.max_code - candidate.min_code) < 2 * budget.bin_count;
}

inline void set_lane_range(Binning& binning, std::size_t lane, const Candidate& candidate,
                           Code pivot) {
  binning.min_code[lane] = candidate.min_code;
  binning.max_code[lane] = candidate.max_code;
  binning.pivot[lane] = pivot;
  binning.missing_mask[lane] = candidate.has_missing ? 0xffff : 0;
}

/// Sets the range and scales of `lane` in `binning`. Returns the number of bins that each half of
/// the range uses.
inline std::uint32_t set_lane_bins(Binning& binning, std::size_t lane, const Candidate& candidate,
                                   const BinBudget& budget) {
  const Code lower_code_count = (candidate.max_code - candidate.min_code) / 2 + 1;
  set_lane_range(binning, lane, candidate, candidate.min_code + lower_code_count - 1);
  // With kMaxScale, x * scale >> 16 equals x - 1; see Binning for x. Since kMaxScale is below 2^16,
  // the last code of each half does not overflow the last bin.
  constexpr float kMaxScale = 0xffff;
  const float scale_per_bin = kMaxScale / static_cast<float>(lower_code_count);
  const auto compute_scale = [&](std::uint32_t bin_count) {
    return static_cast<std::uint16_t>(
        std::min(kMaxScale, scale_per_bin * static_cast<float>(static_cast<int>(bin_count))));
  };
  const bool is_lossless = fits_in_bins(candidate, budget);
  const std::uint32_t end_bin_count = is_lossless ? 0 : budget.end_bin_count;
  binning.end_bin_count[lane] = end_bin_count;
  binning.scale[lane] = is_lossless ? 0xffff : compute_scale(budget.bin_count - end_bin_count);
  binning.end_scale[lane] =
      is_lossless ? 0xffff : compute_scale(std::max(budget.bin_count, budget.end_resolution));
  return std::min<std::uint32_t>(lower_code_count, budget.bin_count);
}

/// Assigns one bin to each side of `candidate.pivot`, so that the pivot is the only threshold.
/// Returns the number of bins per side, which is 1.
inline std::uint32_t set_lane_pivot(Binning& binning, std::size_t lane,
                                    const Candidate& candidate) {
  set_lane_range(binning, lane, candidate, candidate.pivot);
  binning.scale[lane] = binning.end_scale[lane] = binning.end_bin_count[lane] = 0;
  return 1;
}

/// The offset of the element for `code` within a plane of `histogram`.
inline std::size_t get_element_offset(const Histogram& histogram, const Binning& binning,
                                      std::size_t lane, std::uint32_t code) {
  if (code == kMissingCode && binning.missing_mask[lane] != 0) return 2 * lane;
  const bool is_upper = code > binning.pivot[lane];
  // The nearer end is the one on the code's side of the pivot, unless the scales are zero.
  const std::uint32_t x =
      1 + std::min(binning.max_code[lane] - code, code - binning.min_code[lane]);
  const std::size_t bin =
      1 + std::min(binning.end_bin_count[lane] + (x * binning.scale[lane] >> 16),
                   x * binning.end_scale[lane] >> 16);
  return bin * histogram.width + 2 * lane + (is_upper ? 1 : 0);
}

/// The threshold that separates bins 1 to `bin` of `column` from the other non-missing codes.
inline Code get_bin_threshold(const Binning& binning, std::size_t column, std::uint32_t bin) {
  const std::size_t lane = column / 2;
  // The number of values x for which x * scale >> 16 is less than `bin_count`.
  const auto count_codes = [](Code bin_count, Code scale) {
    return bin_count <= 0 ? 0 : scale == 0 ? kMaxSearchCode : ((bin_count << 16) - 1) / scale;
  };
  const auto bin_count = static_cast<Code>(bin);
  const Code code_count =
      std::max(count_codes(bin_count - binning.end_bin_count[lane], binning.scale[lane]),
               count_codes(bin_count, binning.end_scale[lane]));
  return column % 2 == 0
             ? std::min<Code>(binning.min_code[lane] - 1 + code_count, binning.pivot[lane])
             : std::max<Code>(binning.max_code[lane] - code_count, binning.pivot[lane]);
}

/// Lays out a histogram in `buffer`, without clearing it. `bin_count` includes bin 0.
inline Histogram make_histogram(Buffer<std::uint64_t>& buffer, std::uint32_t plane_count,
                                std::uint32_t bin_count, std::uint32_t width) {
  constexpr std::size_t kCacheLineElements = 8;
  // The stride is an odd number of cache lines. Otherwise, with many classes, the planes of one bin
  // would conflict in a few cache sets.
  const std::size_t plane_stride =
      (bin_count * width / kCacheLineElements | 1) * kCacheLineElements;
  buffer.ensure_capacity(plane_count * (plane_stride + kScanScratchBytes / sizeof(std::uint64_t)));
  return {.values = buffer.data(),
          .plane_count = plane_count,
          .bin_count = bin_count,
          .width = width,
          .plane_stride = plane_stride,
          .scratch = buffer.data() + plane_count * plane_stride};
}

inline std::uint64_t& get_histogram_element(const Histogram& histogram, std::size_t plane,
                                            std::size_t bin, std::size_t column) {
  return histogram.values[plane * histogram.plane_stride + bin * histogram.width + column];
}

}  // namespace weald
