#pragma once

// Histogram construction for extra trees. A lane has one bin on each side of its pivot, so its sums
// are accumulated in SIMD registers instead of in memory.

#include "kernels/training_simd.hpp"

namespace weald {
namespace {

/// Copies search code k to all four 16-bit parts of 64-bit element k. Each 128-bit block of the
/// source must start with the codes.
struct WidenedCodeOrder {
  static constexpr int get_source(std::size_t lane) { return lane / 8 * 8 + lane / 4; }
};

/// Loads Longs::size codes; see WidenedCodeOrder.
inline Shorts load_widened_codes(const SearchCode* codes) {
  std::uint64_t bits = 0;
  __builtin_memcpy(&bits, codes, Longs::size * sizeof(SearchCode));
  const auto vector = cast_bits<Shorts>(Longs(bits));
  return shuffle_lanes<WidenedCodeOrder>(vector, vector);
}

/// The sums of one plane, by lane.
struct PivotSums {
  std::uint64_t lower[kMaxLanes];  ///< Of the rows whose code is at most the pivot.
  std::uint64_t zero[kMaxLanes];   ///< Of the rows whose code is 0.
};
static_assert(sizeof(PivotSums) <= kScanScratchBytes);

/// Sums one increment array for Longs::size lanes. If `HasPlanes`, the sums of a plane include all
/// previous planes, so that no branch depends on where a plane ends.
template <bool HasPlanes, bool HasMissing>
void sum_pivot_lanes(const RowIncrements& increments, std::size_t array, CodeMatrix matrix,
                     const Binning& binning, std::size_t first_lane, PivotSums* sums) {
  const std::uint64_t* const values = increments.values + array * increments.stride;
  const std::uint32_t* const planes = increments.planes;
  const Shorts pivots = load_widened_codes(binning.pivot + first_lane);
  Longs lower_sums(0);
  Longs zero_sums(0);
  const auto store_sums = [&](std::size_t plane) {
    store_vector(sums[plane].lower + first_lane, lower_sums);
    if (HasMissing) store_vector(sums[plane].zero + first_lane, zero_sums);
  };
  const SearchCode* row_codes = matrix.codes + first_lane;
#pragma GCC unroll 4
  for (std::size_t row = 0; row < matrix.row_count; ++row, row_codes += matrix.width) {
    const Shorts codes = load_widened_codes(row_codes);
    const Longs increment(values[row]);
    lower_sums += increment & cast_bits<Longs>(xsimd::min(codes, pivots) == codes);
    if (HasMissing) zero_sums += increment & cast_bits<Longs>(codes == Shorts(0));
    if (HasPlanes) store_sums(planes[row]);
  }
  if (!HasPlanes) store_sums(array);
}

WEALD_KERNEL inline void fill_pivot_histogram(const Histogram& histogram,
                                              const RowIncrements& increments, CodeMatrix matrix,
                                              const Binning& binning, const std::uint64_t* totals) {
  __builtin_memset(histogram.values, 0,
                   histogram.plane_count * histogram.plane_stride * sizeof(std::uint64_t));
  if (binning.active_lane_count == 0) return;
  auto* const sums = static_cast<PivotSums*>(histogram.scratch);
  const bool has_planes = increments.planes != nullptr;
  for (std::size_t first_lane = binning.active_lanes[0] / Longs::size * Longs::size;
       first_lane <= binning.active_lanes[binning.active_lane_count - 1];
       first_lane += Longs::size) {
    dispatch_bool(has_planes, [&]<bool HasPlanes> {
      dispatch_bool(binning.has_missing, [&]<bool HasMissing> {
        for (std::size_t array = 0; array < increments.array_count; ++array)
          sum_pivot_lanes<HasPlanes, HasMissing>(increments, array, matrix, binning, first_lane,
                                                 sums);
      });
    });
  }
  for (std::size_t k = 0; k < binning.active_lane_count; ++k) {
    const std::size_t lane = binning.active_lanes[k];
    const bool has_missing = binning.missing_mask[lane] != 0;
    std::uint64_t previous_lower = 0;
    std::uint64_t previous_missing = 0;
    for (std::size_t plane = 0; plane < histogram.plane_count; ++plane) {
      const std::uint64_t lower = sums[plane].lower[lane] - previous_lower;
      const std::uint64_t missing = has_missing ? sums[plane].zero[lane] - previous_missing : 0;
      previous_lower += has_planes ? lower : 0;
      previous_missing += has_planes ? missing : 0;
      std::uint64_t* const elements = histogram.values + plane * histogram.plane_stride + 2 * lane;
      elements[0] = elements[1] = missing;
      elements[histogram.width] = lower - missing;
      elements[histogram.width + 1] = totals[plane] - lower;
    }
  }
}

}  // namespace
}  // namespace weald
