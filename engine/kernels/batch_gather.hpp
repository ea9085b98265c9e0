#pragma once

// Gathers the search codes of a batch of small nodes, and finds their ranges.

#include "kernels/gather.hpp"

namespace weald {
namespace {

/// Copies the search codes of the node in `lane` to `candidates.codes`, padded with the codes of
/// the node's last row.
template <class StoredCode, bool IsByColumn>
void gather_batch_lane(const BatchSource& source, const NodeBatch& batch, std::uint32_t lane,
                       BatchCandidates& candidates) {
  constexpr std::uint32_t kRowsPerPass = 4;
  const auto* const codes = static_cast<const StoredCode*>(source.rows.codes);
  const void* const* const columns = source.columns;
  const std::size_t row_stride = IsByColumn ? 1 : source.rows.column_count;
  const std::uint32_t capacity = kBatchRowCapacities[batch.capacity_index];
  const PerLane<std::uint32_t>* const features = candidates.features;
  const std::size_t slot_count = candidates.slot_count;
  for (std::size_t first = 0; first < capacity; first += kRowsPerPass) {
    std::size_t offsets[kRowsPerPass];
    for (std::uint32_t k = 0; k < kRowsPerPass; ++k)
      offsets[k] = batch.sample_indices[first + k][lane] * row_stride;
    for (std::size_t slot = 0; slot < slot_count; ++slot) {
      const std::size_t feature = features[slot][lane];
      const StoredCode* const column =
          IsByColumn ? static_cast<const StoredCode*>(columns[feature]) : codes + feature;
      for (std::size_t k = 0; k < kRowsPerPass; ++k)
        candidates.codes[slot][first / 2 + k / 2][lane][k % 2] = column[offsets[k]];
    }
  }
}

WEALD_KERNEL inline void gather_batch(const BatchSource& source, const NodeBatch& batch,
                                      BatchCandidates& candidates) {
  dispatch_bool(source.rows.bytes_per_code == 1, [&]<bool IsByte> {
    dispatch_bool(source.columns != nullptr, [&]<bool IsByColumn> {
      using StoredCode = std::conditional_t<IsByte, std::uint8_t, std::uint16_t>;
      for (std::uint32_t lane = 0; lane < batch.active_lane_count; ++lane)
        gather_batch_lane<StoredCode, IsByColumn>(source, batch, lane, candidates);
    });
  });
}

WEALD_KERNEL inline void find_varying_features(const RowCodes& source,
                                               const std::uint32_t* sample_indices,
                                               std::uint32_t row_count, std::uint8_t* differences) {
  constexpr std::uint32_t kMaxVectorsPerPass = 4;
  const std::size_t row_bytes = source.column_count * source.bytes_per_code;
  for (std::size_t offset = 0; offset < row_bytes; offset += kMaxVectorsPerPass * sizeof(Words)) {
    const char* const codes = static_cast<const char*>(source.codes) + offset;
    dispatch_count<kMaxVectorsPerPass>(
        (row_bytes - offset - 1) / sizeof(Words) + 1, [&]<std::uint32_t Count> {
          const auto load_row_codes = [&](std::size_t row, std::size_t k) {
            return load_vector<Words>(codes + sample_indices[row] * row_bytes + k * sizeof(Words));
          };
          Words sums[Count];
          for (std::size_t k = 0; k < Count; ++k) sums[k] = Words(0);
          for (std::size_t row = 1; row < row_count; ++row) {
            for (std::size_t k = 0; k < Count; ++k)
              sums[k] |= load_row_codes(row, k) ^ load_row_codes(0, k);
          }
          for (std::size_t k = 0; k < Count; ++k)
            store_vector(differences + offset + k * sizeof(Words), sums[k]);
        });
  }
}

WEALD_KERNEL inline void find_batch_ranges(const NodeBatch& batch, BatchCandidates& candidates) {
  const std::uint32_t pair_count = kBatchRowCapacities[batch.capacity_index] / 2;
  // Combines the codes of the even and the odd rows.
  const auto fold_pair = [](Shorts codes, auto combine) {
    const auto odd_rows = cast_bits<Shorts>(cast_bits<Words>(codes) >> 16);
    return cast_bits<Words>(combine(codes, odd_rows)) & Words(kMaxSearchCode);
  };
  for (std::uint32_t slot = 0; slot < candidates.slot_count; ++slot) {
    for (std::uint32_t lane = 0; lane < kBatchLanes; lane += kIntLanes) {
      CodeExtremes extremes(load_vector<Shorts>(candidates.codes[slot][0][lane]));
      for (std::uint32_t pair = 1; pair < pair_count; ++pair)
        extremes.add_codes(load_vector<Shorts>(candidates.codes[slot][pair][lane]));
      store_vector(&candidates.min_code[slot][lane], fold_pair(extremes.min_code, kMinimum));
      store_vector(
          &candidates.min_positive_code[slot][lane],
          (fold_pair(extremes.min_decremented_code, kMinimum) + Words(1)) & Words(kMaxSearchCode));
      store_vector(&candidates.max_code[slot][lane], fold_pair(extremes.max_code, kMaximum));
    }
  }
}

}  // namespace
}  // namespace weald
