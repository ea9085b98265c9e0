#include "train/statistics/sample_view.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "data/transpose.hpp"

namespace weald {
namespace {

/// Copies `row_bytes` bytes per sample index, in chunks that overrun into the next row.
template <std::size_t ChunkBytes>
void copy_chunks(const std::byte* source, std::size_t row_bytes,
                 std::span<const std::uint32_t> indices, std::byte* out) {
  static_assert(ChunkBytes <= kRowPadding);
  for (const std::uint32_t& index : indices) {
    // Indices past the end are padding, so the address must not be formed as a pointer.
    const std::uintptr_t prefetch_address =
        reinterpret_cast<std::uintptr_t>(source) + (&index)[kPrefetchDistance / 2] * row_bytes;
    std::size_t offset = 0;
    do {
      // NOLINTNEXTLINE(*-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<const void*>(prefetch_address + offset + ChunkBytes - 1));
      std::memcpy(out + offset, source + index * row_bytes + offset, ChunkBytes);
    } while ((offset += ChunkBytes) < row_bytes);
    out += row_bytes;
  }
}

/// Copies `width` elements per sample index. Returns null if `source` is null.
template <class T>
T* copy_indexed_rows(const T* source, std::size_t width, std::span<const std::uint32_t> indices,
                     Buffer<T>& destination) {
  if (source == nullptr) return nullptr;
  destination.ensure_capacity(indices.size() * width + kRowPadding);
  // Use 32-byte chunks only for row-major codes, which have padding after their last row.
  constexpr std::size_t kChunkBytes = std::same_as<T, std::byte> ? 32 : sizeof(T);
  copy_chunks<kChunkBytes>(reinterpret_cast<const std::byte*>(source), width * sizeof(T), indices,
                           reinterpret_cast<std::byte*>(destination.data()));
  return destination.data();
}

}  // namespace

NodeRows RowBuffer::allocate_rows(std::size_t row_count, std::uint32_t output_count) {
  static_assert(kMaxSmallNodeRows >= kPrefetchDistance);
  const std::size_t stride = row_count + kMaxSmallNodeRows + kPadding;
  buffer_.ensure_capacity(stride * (output_count + 1));
  return {buffer_.data(), stride, static_cast<std::uint32_t>(row_count), output_count};
}

NodeRows RowBuffer::copy_rows(const NodeRows& source) {
  const NodeRows rows = allocate_rows(source.row_count, source.output_count);
  for (std::size_t array = 0; array <= source.output_count; ++array) {
    std::copy_n(source.sample_indices + array * source.stride, source.row_count,
                rows.sample_indices + array * rows.stride);
  }
  return rows;
}

std::size_t get_max_tile_rows(const TrainingContext& context) {
  // A tile copies entire rows, which is wasteful if a subtree reads only a few bytes of each.
  constexpr std::size_t kMaxRowBytesPerCandidate = 128;
  // With fewer rows, too few small nodes are pending at a time to fill their batches.
  constexpr std::size_t kMinRows = 1024;
  const std::size_t code_bytes = context.data.get_code_bytes_per_row();
  if (code_bytes > kMaxRowBytesPerCandidate * context.features_per_split) return 0;
  const std::size_t row_count =
      std::clamp(kMinRows, kTileBytes / (code_bytes + 8), 4 * kTileBytes / (code_bytes + 8));
  // Disable tiling if all codes fit in 2 * kTileBytes, since they stay in cache without a copy.
  return context.data.row_count * code_bytes > 2 * kTileBytes ? row_count : 0;
}

void SampleBuffer::copy_row_data(const SampleView& source, const NodeRows& rows,
                                 SampleStorage storage) {
  const auto indices = get_sample_indices(rows);
  sample_ = source;
  sample_.storage = storage;
  sample_.row_codes = codes_.data();
  sample_.targets = copy_indexed_rows(source.targets, context_.output_count, indices, targets_);
  sample_.weights = copy_indexed_rows(source.weights, 1, indices, weights_);
  rows_ = row_buffer_.copy_rows(rows);
  std::iota(rows_.sample_indices, rows_.sample_indices + rows_.row_count, 0);
}

void SampleBuffer::fill_tile(const SampleView& source, const NodeRows& rows) {
  copy_indexed_rows(source.row_codes, context_.data.get_code_bytes_per_row(),
                    get_sample_indices(rows), codes_);
  copy_row_data(source, rows, SampleStorage::tile);
  sample_.source_indices = rows.sample_indices;
  // An exact search reads the wide codes of every candidate. A copy pays off if each column is a
  // candidate in at least one of the tile's levels, of which there are about kLevelCount.
  constexpr std::size_t kLevelCount = 8;
  const PreparedData& data = context_.data;
  if (!context_.options.exact || context_.out_of_core_plan ||
      context_.features_per_split * kLevelCount < data.columns.size())
    return;
  wide_codes_.resize(data.columns.size());
  for (std::size_t feature = 0; feature < data.columns.size(); ++feature) {
    if (!data.columns[feature].has_wide_codes()) continue;
    copy_indexed_rows(reinterpret_cast<const std::uint32_t*>(data.columns[feature].codes.data()), 1,
                      get_sample_indices(rows), wide_codes_[feature]);
  }
  sample_.wide_codes = wide_codes_.data();
  sample_.source_indices = nullptr;
}

void SampleBuffer::fill_partition(const SampleView& source, const NodeRows& rows,
                                  const ThreadArena& arena) {
  // A read may map a huge page beyond each end of a stripe.
  constexpr std::size_t kStripeBytes = 2 << 20;
  constexpr std::size_t kValuesPerTask = 1 << 15;
  const PreparedData& data = context_.data;
  const auto indices = get_sample_indices(rows);
  const std::size_t column_count = data.columns.size();
  const std::size_t max_code_width = get_max_code_width(data);
  // Reading a short column also maps the adjacent table of distinct values.
  const std::size_t column_bytes =
      std::min<std::size_t>(3 * kStripeBytes, data.row_count * (max_code_width + sizeof(double)));
  const std::size_t columns_per_group =
      std::max<std::size_t>(1, context_.out_of_core_plan.value().window_bytes / column_bytes);
  codes_.ensure_capacity(indices.size() * data.get_code_bytes_per_row() + kRowPadding);
  for (const EncodedColumn& column : data.columns)
    wide_codes_.emplace_back(column.has_wide_codes() ? indices.size() : 0);
  const auto copy_block = [&](std::size_t first_column, std::size_t count, std::size_t first_row,
                              std::size_t end_row) {
    transpose_codes(
        data, first_column, count, end_row - first_row,
        [block = &indices[first_row]](std::size_t i) { return block[i]; },
        &codes_[first_row * data.get_code_bytes_per_row()]);
    for (std::size_t column = first_column; column < first_column + count; ++column) {
      for (std::size_t row = first_row; row < std::min(end_row, wide_codes_[column].size()); ++row)
        wide_codes_[column][row] = data.columns[column].get_code(indices[row]);
    }
  };
  for (std::size_t first = 0; first < column_count; first += columns_per_group) {
    const std::size_t count = std::min(columns_per_group, column_count - first);
    for (auto begin = indices.begin(); begin != indices.end();) {
      const auto end =
          std::lower_bound(begin, indices.end(), *begin + kStripeBytes / max_code_width);
      const std::size_t offset = begin - indices.begin();
      arena.parallel_for_ranges(end - begin, kValuesPerTask / count + 1,
                                [&](std::size_t first_row, std::size_t end_row, std::size_t) {
                                  copy_block(first, count, offset + first_row, offset + end_row);
                                });
      data.mapped_region.release();
      begin = end;
    }
  }
  copy_row_data(source, rows, SampleStorage::partition);
  sample_.wide_codes = wide_codes_.data();
  data.mapped_region.release();
}

}  // namespace weald
