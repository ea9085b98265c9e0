#pragma once

// The per-row arrays that tree building reads. A node is a range of NodeRows, whose sample indices
// point into a SampleView. A tree starts on its bag, where sample indices are row indices of
// PreparedData. When a node is small enough, its rows are copied into a cache-sized tile, and its
// subtree is built there. Out-of-core training first copies rows into a much larger in-memory
// partition. Neither copy changes the result.

#include <cassert>
#include <cstdint>
#include <span>
#include <vector>

#include "train/training_context.hpp"
#include "util/buffer.hpp"

namespace weald {

inline std::span<std::uint32_t> get_sample_indices(const NodeRows& rows) {
  return {rows.sample_indices, rows.row_count};
}

inline std::span<std::uint32_t> get_statistics(const NodeRows& rows, std::size_t output) {
  return {rows.sample_indices + (output + 1) * rows.stride, rows.row_count};
}

inline NodeRows slice_rows(const NodeRows& rows, std::uint32_t first_row, std::uint32_t row_count) {
  assert(first_row + row_count + kMaxSmallNodeRows <= rows.stride && "the kernels need padding");
  return {rows.sample_indices + first_row, rows.stride, row_count, rows.output_count};
}

/// Owns the arrays of NodeRows, with the padding that the kernels read and overwrite.
class RowBuffer {
 public:
  /// Returns arrays for `row_count` rows, and discards the buffer's previous contents.
  NodeRows allocate_rows(std::size_t row_count, std::uint32_t output_count);
  NodeRows copy_rows(const NodeRows& source);

 private:
  Buffer<std::uint32_t> buffer_;
};

/// How a bag's weights are stored in the low bits of its statistics.
struct WeightEncoding {
  int weight_bits = 1;
  double weight_step = 1;  ///< The real weight of one unit.
  /// True if single-precision search does not support the options or the range of the weights.
  bool needs_double_precision = false;

  std::uint32_t get_weight_mask() const { return (1U << weight_bits) - 1; }
};

enum class SampleStorage : std::uint8_t { bag, partition, tile };

/// Non-owning arrays, indexed by sample index.
struct SampleView {
  const std::byte* row_codes = nullptr;
  const double* targets = nullptr;
  const double* weights = nullptr;  ///< Null if the weights in the statistics are exact counts.
  /// In a tile without its own `wide_codes`, the index of each row in the bag or partition that it
  /// was copied from.
  const std::uint32_t* source_indices = nullptr;
  /// If not null, the 4-byte codes of a partition or a tile, indexed by column. A column without
  /// wide codes has an empty buffer.
  const Buffer<std::uint32_t>* wide_codes = nullptr;
  SampleStorage storage = SampleStorage::bag;
  WeightEncoding weight_encoding{};
};

/// The maximum number of rows in a tile; 0 if tiling would be slower.
std::size_t get_max_tile_rows(const TrainingContext& context);

/// A copy of one node's rows, with row-major search codes.
class SampleBuffer {
 public:
  explicit SampleBuffer(const TrainingContext& context) : context_(context) {}

  /// Copies `rows` from `source` into a tile. `rows` must stay unchanged while the tile is in use.
  void fill_tile(const SampleView& source, const NodeRows& rows);
  /// Copies `rows` from `source`, which must be a bag, into a partition. Reads the codes from the
  /// columns one memory-mapped window at a time.
  void fill_partition(const SampleView& source, const NodeRows& rows, const ThreadArena& arena);

  const SampleView& get_sample() const { return sample_; }
  const NodeRows& get_rows() const { return rows_; }

 private:
  void copy_row_data(const SampleView& source, const NodeRows& rows, SampleStorage storage);

  const TrainingContext& context_;
  Buffer<std::byte> codes_;
  Buffer<double> targets_;
  Buffer<double> weights_;
  std::vector<Buffer<std::uint32_t>> wide_codes_;
  RowBuffer row_buffer_;
  SampleView sample_;
  NodeRows rows_{};
};

}  // namespace weald
