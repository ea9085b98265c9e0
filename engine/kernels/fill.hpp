#pragma once

// Histogram construction: maps codes to bins with SIMD, then adds each row's increments to its
// bins.

#include "kernels/training_simd.hpp"

namespace weald {
namespace {

// The number of rows binned per block, chosen so that their element offsets stay in L1.
inline constexpr std::uint32_t kFillRows = 256;

/// Computes bin * histogram width + column for each code of a CodeMatrix; see Binning.
class BinMapper {
 public:
  BinMapper(const Binning& binning, std::uint32_t width)
      : below_min_(load_lanes(binning.min_code, width) - Shorts(1)),
        above_max_(load_lanes(binning.max_code, width) + Shorts(1)),
        pivot_(load_lanes(binning.pivot, width)),
        scale_(load_lanes(binning.scale, width)),
        end_scale_(load_lanes(binning.end_scale, width)),
        end_bin_count_(load_lanes(binning.end_bin_count, width)),
        missing_mask_(load_lanes(binning.missing_mask, width)),
        bin_stride_(2 * width),
        lower_column_(load_lanes(kLaneIndices, width) << 1),
        first_upper_offset_(bin_stride_ + lower_column_ + Shorts(1)) {
    // Each row of a vector has its own copy of the bins.
    const Shorts rows = load_vector<Shorts>(kLaneIndices) >> __builtin_ctz(width);
    first_upper_offset_ += rows * load_lanes(binning.copied_bin_count, width) * bin_stride_;
  }

  template <bool HasEndBins, bool HasMissing>
  Shorts compute_offsets(Shorts codes) const {
    const auto is_lower = cast_bits<Shorts>(xsimd::min(codes, pivot_) == codes);
    const Shorts x = blend_lanes(is_lower, codes - below_min_, above_max_ - codes);
    Shorts bins = multiply_high(x, scale_);
    if constexpr (HasEndBins)
      bins = xsimd::min(bins + end_bin_count_, multiply_high(x, end_scale_));
    // `is_lower` is -1 in the lower column.
    const Shorts offsets = bins * bin_stride_ + first_upper_offset_ + is_lower;
    if constexpr (!HasMissing) return offsets;
    return blend_lanes(cast_bits<Shorts>(codes == Shorts(0)) & missing_mask_, lower_column_,
                       offsets);
  }

 private:
  static constexpr std::uint16_t kLaneIndices[] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                   8, 9, 10, 11, 12, 13, 14, 15};

  /// Fills a vector by repeating the first `width` elements of `values`. Reads a full vector from
  /// `values`, which is in bounds for every array member of Binning.
  static Shorts load_lanes(const std::uint16_t* values, std::uint32_t width) {
    const Shorts vector = load_vector<Shorts>(values);
    return width == kMaxLanes ? shuffle_lanes<RepeatOrder<kMaxLanes>>(vector, vector)
                              : shuffle_lanes<RepeatOrder<kMaxLanes / 2>>(vector, vector);
  }

  Shorts below_min_;
  Shorts above_max_;
  Shorts pivot_;
  Shorts scale_;
  Shorts end_scale_;
  Shorts end_bin_count_;
  Shorts missing_mask_;
  Shorts bin_stride_;
  Shorts lower_column_;
  Shorts first_upper_offset_;
};

/// The element offsets of a block of rows, with the shape (row_count, width). The active lanes come
/// first.
struct OffsetBlock {
  alignas(64) std::uint16_t offsets[kFillRows * kMaxLanes];
  std::size_t first_row;
  std::size_t row_count;
};

inline void move_active_lanes_to_front(const Binning& binning, std::uint32_t width,
                                       OffsetBlock& block) {
#ifdef WEALD_HAS_BYTE_SHUFFLE
  std::uint16_t indices[kMaxLanes];
  for (std::uint32_t k = 0; k < kMaxLanes; ++k)
    indices[k] = ((k & width) + binning.active_lanes[k & (width - 1)]) * 0x0202 + 0x0100;
  const Shorts byte_indices = load_blocks([&](std::size_t) { return indices; });
  for (std::size_t i = 0; i < block.row_count * width; i += Shorts::size)
    store_vector(block.offsets + i,
                 shuffle_bytes(load_vector<Shorts>(block.offsets + i), byte_indices));
#else
  for (std::size_t i = 0; i < block.row_count * width; i += width) {
    for (std::size_t k = 0; k < binning.active_lane_count; ++k)
      block.offsets[i + k] = block.offsets[i + binning.active_lanes[k]];
  }
#endif
}

template <std::uint32_t Width, std::uint32_t LaneCount, bool HasPlanes>
void add_rows(const Histogram& histogram, const RowIncrements& increments,
              const OffsetBlock& block) {
  const std::size_t plane_stride = histogram.plane_stride;
  const std::size_t row_count = block.row_count;
  std::uint64_t* const first_plane = histogram.values;
  for (std::size_t array = 0; array < increments.array_count; ++array) {
    const std::size_t first = array * increments.stride + block.first_row;
    const std::uint64_t* const values = increments.values + first;
    const std::uint32_t* const planes = HasPlanes ? increments.planes + first : nullptr;
#pragma GCC unroll 2
    for (std::size_t row = 0; row < row_count; ++row) {
      std::uint64_t* elements = first_plane + (HasPlanes ? planes[row] : array) * plane_stride;
      // Keeps the compiler from adding the plane's offset again for each lane.
      if (HasPlanes) asm("" : "+r"(elements));
      const std::uint64_t increment = values[row];
      for (std::size_t k = 0; k < LaneCount; ++k)
        elements[block.offsets[row * Width + k]] += increment;
    }
  }
}

inline void merge_bin_copies(const Histogram& histogram, const Binning& binning) {
  const std::size_t copy_count = Shorts::size / (histogram.width / 2);
  static_assert(Shorts::size / (kMaxLanes / 2) <= kMaxBinCopies);
  const std::size_t width = histogram.width;
  for (std::size_t k = 0; k < binning.active_lane_count; ++k) {
    const std::size_t lane = binning.active_lanes[k];
    const std::size_t copy_size = binning.copied_bin_count[lane] * width;
    for (std::size_t plane = 0; copy_size > 0 && plane < histogram.plane_count; ++plane) {
      std::uint64_t* const bins =
          histogram.values + plane * histogram.plane_stride + width + 2 * lane;
      for (std::size_t i = copy_count * copy_size; i > copy_size;) {
        i -= width;
        for (std::size_t column = i; column < i + 2; ++column) {
          bins[column - copy_size] += bins[column];
          bins[column] = 0;
        }
      }
    }
  }
}

WEALD_KERNEL inline void fill_histogram(const Histogram& histogram, const RowIncrements& increments,
                                        CodeMatrix matrix, const Binning& binning) {
  __builtin_memset(histogram.values, 0,
                   histogram.plane_count * histogram.plane_stride * sizeof(std::uint64_t));
  const std::uint32_t lane_count = binning.active_lane_count;
  if (lane_count == 0) return;
  const BinMapper mapper(binning, matrix.width);
  const bool has_missing = binning.has_missing;
  OffsetBlock block;
  for (block.first_row = 0; block.first_row < matrix.row_count; block.first_row += kFillRows) {
    block.row_count = min_scalar<std::size_t>(kFillRows, matrix.row_count - block.first_row);
    const SearchCode* const codes = matrix.codes + block.first_row * matrix.width;
    const std::size_t code_count = block.row_count * matrix.width;
    dispatch_bool(binning.has_end_bins, [&]<bool HasEndBins> {
      dispatch_bool(has_missing, [&]<bool HasMissing> {
        for (std::size_t i = 0; i < code_count; i += Shorts::size) {
          store_vector(block.offsets + i, mapper.compute_offsets<HasEndBins, HasMissing>(
                                              load_vector<Shorts>(codes + i)));
        }
      });
    });
    if (binning.active_lanes[lane_count - 1] >= lane_count)
      move_active_lanes_to_front(binning, matrix.width, block);
    dispatch_width(matrix.width, [&]<std::uint32_t Width> {
      dispatch_count<Width>(lane_count, [&]<std::uint32_t LaneCount> {
        dispatch_bool(increments.planes != nullptr, [&]<bool HasPlanes> {
          add_rows<Width, LaneCount, HasPlanes>(histogram, increments, block);
        });
      });
    });
  }
  if (binning.has_bin_copies) merge_bin_copies(histogram, binning);
  for (std::size_t plane = 0; has_missing && plane < histogram.plane_count; ++plane) {
    std::uint64_t* const missing_bin = histogram.values + plane * histogram.plane_stride;
    for (std::size_t column = 0; column < histogram.width; column += 2)
      missing_bin[column + 1] = missing_bin[column];
  }
}

}  // namespace
}  // namespace weald
