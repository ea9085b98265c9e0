#pragma once

// Ranks several short columns at once, with one column in each SIMD lane.

#include <array>

#include "data/key_loading.hpp"
#include "data/ranking.hpp"

namespace weald {

/// Encodes float-representable columns of at most kMaxShortColumnRows rows.
class ShortColumnRanker {
 public:
  // NOLINTNEXTLINE(*-member-init): sort_columns() fills the arrays.
  ShortColumnRanker(std::span<const std::uint32_t> row_order, RankingScratch<float>& scratch)
      : row_order_(row_order), scratch_(scratch) {}

  /// Sorts 1 to kShortColumnLanes `columns`. Call encode_lane() next, for each column.
  void sort_columns(std::span<const MatrixView> columns) {
    const auto keys = std::span(keys_).first(row_order_.size() * kShortColumnLanes);
    if (columns.size() == kShortColumnLanes && are_columns_adjacent(columns)) {
      load_lanes<kShortColumnLanes>(columns[0], 0);
    } else {
      for (std::size_t lane = 0; lane < kShortColumnLanes; ++lane)
        load_lanes<1>(columns[std::min(lane, columns.size() - 1)], lane);
    }
    for (std::uint32_t& key : keys) key = SortKey<float>::encode(std::bit_cast<float>(key));
    kernels_.sort_short_columns(keys.data(), static_cast<std::uint32_t>(row_order_.size()),
                                sorted_rows_.data());
  }

  EncodedColumn encode_lane(std::size_t lane) {
    const std::size_t row_count = row_order_.size();
    std::array<std::uint32_t, kMaxShortColumnRows> column_keys;  // NOLINT(*-member-init)
    std::array<std::uint8_t, kMaxShortColumnRows> codes;         // NOLINT(*-member-init)
    const auto get_key = [keys = &keys_[lane]](std::size_t row) {
      return keys[row * kShortColumnLanes];
    };
    std::size_t code = 0;
    std::int64_t previous_key = get_key(sorted_rows_[lane]);
    std::int64_t step_bits = 0;  // Negative if some key is less than its predecessor.
#pragma GCC unroll 4
    for (std::size_t i = 0; i < row_count; ++i) {
      const std::size_t row = sorted_rows_[i * kShortColumnLanes + lane];
      const std::uint32_t key = get_key(row);
      const std::int64_t step = key - std::exchange(previous_key, key);
      step_bits |= step;
      code += static_cast<std::size_t>(step != 0);
      codes[row] = static_cast<std::uint8_t>(code);
      column_keys[code] = key;
    }
    if (step_bits >= 0) {
      return make_encoded_column<float>(row_count, {column_keys.data(), code + 1},
                                        *scratch_.allocator,
                                        [&](std::size_t row) { return codes[row]; });
    }
    // Some keys differ only in the low bits that the kernel ignores.
    for (std::size_t row = 0; row < row_count; ++row) column_keys[row] = get_key(row);
    return rank_keys<float>({column_keys.data(), row_count}, scratch_);
  }

 private:
  /// Copies the float bits of `Count` adjacent columns, starting at `column`, to `keys_`.
  template <std::size_t Count>
  void load_lanes(MatrixView column, std::size_t first_lane) {
    constexpr std::size_t kPrefetchColumns = 32;
    column.visit([&](const auto* values) {
      for (std::uint32_t* keys = &keys_[first_lane]; const std::uint32_t row : row_order_) {
        const auto* const source = values + column.offset(row, 0);
        if constexpr (Count > 1) __builtin_prefetch(source + kPrefetchColumns, 0, 2);
        std::array<float, Count> row_values;  // NOLINT(*-member-init)
        for (std::size_t i = 0; i < Count; ++i) row_values[i] = static_cast<float>(source[i]);
        std::memcpy(keys, row_values.data(), sizeof row_values);
        keys += kShortColumnLanes;
      }
    });
  }

  /// Shape (kMaxShortColumnRows, kShortColumnLanes).
  using LaneMatrix = std::array<std::uint32_t, kMaxShortColumnRows * kShortColumnLanes>;

  alignas(64) LaneMatrix keys_;
  alignas(64) LaneMatrix sorted_rows_;
  const Kernels& kernels_ = get_active_kernels();
  std::span<const std::uint32_t> row_order_;
  RankingScratch<float>& scratch_;
};

}  // namespace weald
