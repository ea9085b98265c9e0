#pragma once

// Gathers the search codes of a node's rows into a CodeMatrix, and finds each lane's range.

#include "kernels/training_simd.hpp"

namespace weald {
namespace {

/// Copies `Count` lanes. The code of a row is columns[lane][sample_index * row_stride].
template <std::uint32_t Count, bool Prefetch, class StoredCode>
void gather_by_index(const void* const* columns, std::size_t row_stride, int shift,
                     const std::uint32_t* sample_indices, CodeMatrix matrix) {
  const StoredCode* sources[Count];
  for (std::uint32_t lane = 0; lane < Count; ++lane)
    sources[lane] = static_cast<const StoredCode*>(columns[lane]);
  SearchCode* destination = matrix.codes;
#pragma GCC unroll 2
  for (std::size_t i = 0; i < matrix.row_count; ++i, destination += matrix.width) {
    const std::size_t offset = sample_indices[i] * row_stride;
    for (std::uint32_t lane = 0; lane < Count; ++lane) {
      if constexpr (Prefetch)
        prefetch(sources[lane], sample_indices[i + kPrefetchDistance / 2] * row_stride);
      const std::uint32_t code = sources[lane][offset];
      destination[lane] = sizeof(StoredCode) == 4 ? (code + (1U << shift) - 1) >> shift : code;
    }
  }
}

inline void gather_lanes(const ColumnCodes& source, std::size_t row_stride,
                         const std::uint32_t* sample_indices, CodeMatrix matrix) {
  dispatch_bool(source.should_prefetch, [&]<bool Prefetch> {
    if (source.bytes_per_code == 4) {
      return gather_by_index<1, Prefetch, std::uint32_t>(source.columns, row_stride, source.shift,
                                                         sample_indices, matrix);
    }
    dispatch_bool(source.bytes_per_code == 1, [&]<bool IsByte> {
      using StoredCode = std::conditional_t<IsByte, std::uint8_t, std::uint16_t>;
      dispatch_count<kMaxLanes>(source.column_count, [&]<std::uint32_t Count> {
        gather_by_index<Count, Prefetch, StoredCode>(source.columns, row_stride, 0, sample_indices,
                                                     matrix);
      });
    });
  });
}

#ifdef WEALD_HAS_BYTE_SHUFFLE
inline constexpr std::uint32_t kMaxShuffledBlocks = 4;

/// Concatenates the lower halves of the 16-byte blocks of two vectors of 64-bit elements.
struct LowerHalvesOrder {
  static constexpr int get_source(std::size_t lane) {
    return lane / 2 * 2 + lane % 2 * Longs::size;
  }
};

/// Gathers the codes of all lanes with one byte shuffle per 16-byte block of a row.
template <std::uint32_t Width, std::uint32_t BlockCount, bool Prefetch>
void gather_by_shuffle(const RowCodes& source, Shorts byte_indices,
                       const std::uint32_t* sample_indices, CodeMatrix matrix) {
  constexpr std::uint32_t kRowsPerVector = Shorts::size / Width;
  constexpr std::uint32_t kRowsPerBlock = kMaxLanes / Width;
  Shorts block_indices[BlockCount];
  for (std::uint32_t block = 0; block < BlockCount; ++block) {
    // A code never spans two blocks, so the index of its first byte determines its block.
    const auto is_in_block = (byte_indices & Shorts(0x00f0)) == Shorts(16 * block);
    block_indices[block] = blend_lanes(is_in_block, byte_indices & Shorts(0x8f0f), Shorts(0x8080));
  }
  const auto* const bytes = static_cast<const char*>(source.codes);
  const std::size_t row_bytes = source.column_count * source.bytes_per_code;
  const auto select_codes = [&](std::size_t first_row) {
    Shorts codes(0);
    for (std::uint32_t block = 0; block < BlockCount; ++block) {
      const Shorts table = load_blocks([&](std::size_t k) {
        return bytes + sample_indices[first_row + k * kRowsPerBlock] * row_bytes + 16 * block;
      });
      codes = codes | shuffle_bytes(table, block_indices[block]);
    }
    return cast_bits<Longs>(codes);
  };
  const auto gather_vector = [&](std::size_t row) {
    for (std::uint32_t k = 0; Prefetch && k < kRowsPerVector; ++k) {
      const std::size_t offset = sample_indices[row + k + kPrefetchDistance] * row_bytes;
      prefetch(bytes, offset);
      if (BlockCount > 2) prefetch(bytes, offset + 16 * BlockCount - 1);
    }
    Longs codes = select_codes(row);
    if constexpr (kRowsPerBlock == 2)
      codes = shuffle_lanes<LowerHalvesOrder>(codes, select_codes(row + 1));
    store_vector(matrix.codes + row * Width, codes);
  };
  // The last vector overlaps the previous one.
  const std::size_t last_row = matrix.row_count - kRowsPerVector;
  for (std::size_t row = 0; row < last_row; row += kRowsPerVector) gather_vector(row);
  gather_vector(last_row);
}

/// Returns false, and gathers nothing, if gathering by index is faster.
inline bool try_gather_by_shuffle(RowCodes source, const std::uint32_t* features,
                                  std::uint32_t feature_count, const std::uint32_t* sample_indices,
                                  CodeMatrix matrix) {
  // Only the bytes from the first to the last of the features are read.
  std::uint32_t min_feature = features[0];
  std::uint32_t max_feature = features[0];
  for (std::uint32_t lane = 1; lane < feature_count; ++lane) {
    min_feature = min_scalar(min_feature, features[lane]);
    max_feature = features[lane] > max_feature ? features[lane] : max_feature;
  }
  const std::size_t block_count =
      std::size_t{max_feature - min_feature} * source.bytes_per_code / 16 + 1;
  if (block_count > min_scalar(kMaxShuffledBlocks, feature_count) ||
      matrix.row_count < Shorts::size)
    return false;
  source.codes =
      static_cast<const char*>(source.codes) + std::size_t{min_feature} * source.bytes_per_code;
  std::uint16_t indices[kMaxLanes]{};
  for (std::uint32_t lane = 0; lane < feature_count; ++lane) {
    const std::uint32_t index = features[lane] - min_feature;
    indices[lane] = source.bytes_per_code == 1 ? index | 0x8000 : index * 0x0202 + 0x0100;
  }
  const Shorts byte_indices = load_blocks([&](std::size_t) { return indices; });
  dispatch_width(matrix.width, [&]<std::uint32_t Width> {
    dispatch_count<kMaxShuffledBlocks>(block_count, [&]<std::uint32_t BlockCount> {
      dispatch_bool(source.should_prefetch, [&]<bool Prefetch> {
        gather_by_shuffle<Width, BlockCount, Prefetch>(source, byte_indices, sample_indices,
                                                       matrix);
      });
    });
  });
  return true;
}
#endif

[[gnu::noinline]] WEALD_KERNEL inline void gather_strided_codes(const ColumnCodes& source,
                                                                std::size_t row_stride,
                                                                const std::uint32_t* sample_indices,
                                                                CodeMatrix matrix) {
  gather_lanes(source, row_stride, sample_indices, matrix);
}

WEALD_KERNEL inline void gather_row_codes(const RowCodes& source, const std::uint32_t* features,
                                          std::uint32_t feature_count,
                                          const std::uint32_t* sample_indices, CodeMatrix matrix) {
#ifdef WEALD_HAS_BYTE_SHUFFLE
  if (try_gather_by_shuffle(source, features, feature_count, sample_indices, matrix)) return;
#endif
  ColumnCodes columns{{}, feature_count, source.bytes_per_code, 0, source.should_prefetch};
  for (std::uint32_t lane = 0; lane < feature_count; ++lane) {
    columns.columns[lane] = static_cast<const char*>(source.codes) +
                            std::size_t{features[lane]} * source.bytes_per_code;
  }
  gather_strided_codes(columns, source.column_count, sample_indices, matrix);
}

inline void gather_column_codes(const ColumnCodes& source, const std::uint32_t* sample_indices,
                                CodeMatrix matrix) {
  gather_strided_codes(source, 1, sample_indices, matrix);
}

/// The lane-wise extremes of a sequence of code vectors.
struct CodeExtremes {
  explicit CodeExtremes(Shorts codes)
      : min_code(codes), min_decremented_code(codes - Shorts(1)), max_code(codes) {}

  void add_codes(Shorts codes) {
    min_code = xsimd::min(min_code, codes);
    min_decremented_code = xsimd::min(min_decremented_code, codes - Shorts(1));
    max_code = xsimd::max(max_code, codes);
  }

  /// Combines the lanes that are `Period` apart.
  template <std::size_t Period>
  void fold() {
    min_code = fold_lanes<Period>(min_code, kMinimum);
    min_decremented_code = fold_lanes<Period>(min_decremented_code, kMinimum);
    max_code = fold_lanes<Period>(max_code, kMaximum);
  }

  Shorts min_code;
  Shorts min_decremented_code;  ///< Minimum of code - 1, in which code 0 wraps to the maximum.
  Shorts max_code;
};

WEALD_KERNEL inline void find_code_ranges(CodeMatrix matrix, bool needs_positive_minimum,
                                          CodeRanges& ranges) {
  std::size_t code_count = std::size_t{matrix.row_count} * matrix.width;
  for (; code_count < Shorts::size; ++code_count)
    matrix.codes[code_count] = matrix.codes[code_count - matrix.width];
  dispatch_bool(needs_positive_minimum, [&]<bool NeedsPositiveMinimum> {
    CodeExtremes extremes(load_vector<Shorts>(matrix.codes + code_count - Shorts::size));
#pragma GCC unroll 2
    for (std::size_t i = 0; i < code_count - Shorts::size; i += Shorts::size)
      extremes.add_codes(load_vector<Shorts>(matrix.codes + i));
    dispatch_width(matrix.width, [&]<std::uint32_t Width> { extremes.fold<Width>(); });
    store_vector(ranges.min_code, extremes.min_code);
    store_vector(ranges.max_code, extremes.max_code);
    store_vector(ranges.min_positive_code,
                 NeedsPositiveMinimum ? extremes.min_decremented_code + Shorts(1) : Shorts(0));
  });
}

}  // namespace
}  // namespace weald
