#pragma once

// Encodes one column's values as codes: their ranks among its distinct values.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "data/prepared_data.hpp"
#include "data/sorting_ranker.hpp"

namespace weald {

/// Per-worker scratch buffers for ranking a column.
template <class T>
struct RankingScratch {
  SortingRanker<SortKeyType<T>> sorting_ranker;
  Buffer<std::uint8_t> is_key_present;
  Buffer<std::uint32_t> key_to_code;
  Buffer<SortKeyType<T>> distinct_keys;
  ArenaAllocator* allocator = nullptr;
};

template <class T>
std::span<T>& get_distinct_values(EncodedColumn& column) {
  if constexpr (std::same_as<T, float>) {
    return column.float_values;
  } else {
    return column.double_values;
  }
}

/// Builds a column whose code in each row is get_code(row).
template <class T>
EncodedColumn make_encoded_column(std::size_t row_count,
                                  std::span<const SortKeyType<T>> distinct_keys,
                                  ArenaAllocator& allocator, auto get_code) {
  EncodedColumn column;
  column.bytes_per_code = get_code_width(distinct_keys.size());
  column.has_missing = distinct_keys.front() == SortKey<T>::kMissingKey;
  column.codes = allocator.allocate<std::byte>(row_count * column.bytes_per_code);
  get_distinct_values<T>(column) = allocator.allocate<T>(distinct_keys.size());
  std::ranges::transform(distinct_keys, get_distinct_values<T>(column).begin(),
                         [](SortKeyType<T> key) { return SortKey<T>::decode(key); });
  visit_codes(column.codes.data(), column.bytes_per_code,
              [=]<class StoredCode>(StoredCode* __restrict codes) {
#pragma GCC unroll 4
                for (std::size_t row = 0; row < row_count; ++row)
                  codes[row] = static_cast<StoredCode>(get_code(row));
              });
  return column;
}

/// Ranks with a lookup table that is indexed by the varying `bits` of a key.
template <class T>
EncodedColumn rank_by_table(std::span<const SortKeyType<T>> keys, KeyBitRange bits,
                            RankingScratch<T>& scratch) {
  using Key = SortKeyType<T>;
  const Key table_size = Key{1} << bits.get_size();
  const auto get_table_index = [=](Key key) { return (key >> bits.first) & (table_size - 1); };
  // The flags are sparse, so they are scanned one 64-bit word at a time.
  const std::size_t flag_count = std::max<std::size_t>(table_size, sizeof(std::uint64_t));
  scratch.is_key_present.ensure_capacity(flag_count);
  std::uint8_t* const is_present = scratch.is_key_present.data();
  std::fill_n(is_present, flag_count, 0);
#pragma GCC unroll 4
  for (const Key key : keys) is_present[get_table_index(key)] = 1;

  scratch.key_to_code.ensure_capacity(table_size);
  std::uint32_t* const table = scratch.key_to_code.data();
  scratch.distinct_keys.ensure_capacity(std::min<std::size_t>(table_size, keys.size()));
  std::uint32_t distinct_count = 0;
  const Key common_bits = keys[0] ^ (get_table_index(keys[0]) << bits.first);
  for (Key flag_offset = 0; flag_offset < table_size; flag_offset += sizeof(std::uint64_t)) {
    std::uint64_t flags = 0;
    for (std::memcpy(&flags, is_present + flag_offset, sizeof flags); flags != 0;
         flags &= flags - 1) {
      const Key index = flag_offset + std::countr_zero(flags) / 8;
      table[index] = distinct_count;
      scratch.distinct_keys[distinct_count++] = common_bits | index << bits.first;
    }
  }
  return make_encoded_column<T>(keys.size(), scratch.distinct_keys.span().first(distinct_count),
                                *scratch.allocator,
                                [=](std::size_t row) { return table[get_table_index(keys[row])]; });
}

/// Encodes each of `keys` as its rank among the distinct keys. May overwrite `keys`, which must not
/// be empty.
template <class T>
EncodedColumn rank_keys(std::span<SortKeyType<T>> keys, RankingScratch<T>& scratch) {
  // A lookup table is faster if it has at most a few entries per row and fits in cache.
  const int max_table_bits = std::min(static_cast<int>(std::bit_width(keys.size())) + 1, 20);
  const KeyBitRange bits =
      find_varying_bits(keys.size(), [=](std::size_t row) { return keys[row]; });
  if (bits.get_size() <= max_table_bits) return rank_by_table<T>(keys, bits, scratch);
  return make_encoded_column<T>(keys.size(), scratch.sorting_ranker.rank_in_place(keys, bits),
                                *scratch.allocator, [=](std::size_t row) { return keys[row]; });
}

inline bool is_float_representable(MatrixView column) {
  return column.visit([&]<class T>(const T* values) {
    for (std::size_t row = 0; std::same_as<T, double> && row < column.rows(); ++row) {
      const T value = values[column.offset(row, 0)];
      if (static_cast<float>(value) != value && !std::isnan(value)) return false;
    }
    return true;
  });
}

}  // namespace weald
