#pragma once

// Ranks keys by sorting: MSD radix passes split the rows into small buckets, which SIMD code sorts.

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <vector>

#include "data/sort_key.hpp"
#include "kernels/dispatch.hpp"
#include "util/buffer.hpp"

namespace weald {

/// Holds the scratch buffers of one worker. Only row indices are moved, and each key is replaced in
/// place, so most columns need little more than one Key per row.
template <class Key>
class SortingRanker {
 public:
  /// Replaces each key by its rank among the distinct keys, and returns the distinct keys in
  /// ascending order. The result is valid until the next call.
  std::span<const Key> rank_in_place(std::span<Key> keys, KeyBitRange bits) {
    keys_ = keys.data();
    row_count_ = static_cast<std::uint32_t>(keys.size());
    order_.ensure_capacity(keys.size() + kKeysPerCacheLine);
    distinct_count_ = 0;
    const auto get_identity_row = [](std::size_t i) { return static_cast<std::uint32_t>(i); };
    if (row_count_ <= kMaxSortedRows) {
      rank_by_network(keys_, row_count_, bits, get_identity_row);
    } else {
      split_by_digit({0, row_count_}, bits, get_identity_row);
    }
    while (!pending_buckets_.empty()) {
      const Bucket bucket = pending_buckets_.back();
      pending_buckets_.pop_back();
      bucket.size <= kMaxSortedRows ? rank_small_bucket(bucket) : process_large_bucket(bucket);
    }
    return {order_.data(), distinct_count_};
  }

 private:
  static constexpr std::uint32_t kMaxSortedRows = 1024;
  /// Consecutive digits share a bucket of up to kMergedBucketRows rows.
  static constexpr std::uint32_t kMergedBucketRows = 256;
  static constexpr int kMaxDigitBits = 18;
  static constexpr std::size_t kKeysPerCacheLine = 64 / sizeof(Key);

  /// A range of `order_`. Equal keys are always in the same bucket.
  struct Bucket {
    std::uint32_t first;
    std::uint32_t size;
  };

  /// Distributes the rows get_row(i) over `bucket` by their leading varying bits, and pushes the
  /// resulting buckets onto `pending_buckets_`.
  void split_by_digit(Bucket bucket, KeyBitRange bits, auto get_row) {
    // A float's leading bits are its exponent, so only a small fraction of the digits occur.
    const int digit_bit_count = std::min(
        {static_cast<int>(std::bit_width(bucket.size)) - 3, kMaxDigitBits, bits.get_size()});
    const std::size_t digit_count = std::size_t{1} << digit_bit_count;
    const auto get_digit = [=, keys = keys_,
                            shift = bits.end - digit_bit_count](std::uint32_t row) {
      return (keys[row] >> shift) & (digit_count - 1);
    };
    offsets_.ensure_capacity(digit_count);
    std::uint32_t* const offsets = offsets_.data();
    std::fill_n(offsets, digit_count, 0);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < bucket.size; ++i) ++offsets[get_digit(get_row(i))];

    // Push the buckets in descending digit order, so that the smallest keys are on top of the
    // stack.
    Bucket merged_bucket{bucket.first + bucket.size, 0};
    for (std::size_t digit = digit_count; digit-- > 0;) {
      const std::uint32_t digit_row_count = offsets[digit];
      if (merged_bucket.size + digit_row_count > kMergedBucketRows && merged_bucket.size > 0) {
        pending_buckets_.push_back({merged_bucket.first, std::exchange(merged_bucket.size, 0)});
      }
      merged_bucket = {merged_bucket.first - digit_row_count, merged_bucket.size + digit_row_count};
      offsets[digit] = merged_bucket.first;
    }
    if (merged_bucket.size > 0)
      pending_buckets_.push_back({merged_bucket.first, merged_bucket.size});

    Key* const order = order_.data();
#pragma GCC unroll 4
    for (std::size_t i = 0; i < bucket.size; ++i) {
      const std::uint32_t row = get_row(i);
      Key* const destination = &order[offsets[get_digit(row)]++];
      *destination = row;
      __builtin_prefetch(destination + kKeysPerCacheLine);
    }
  }

  void process_large_bucket(Bucket bucket) {
    const std::span<const Key> rows(&order_[bucket.first], bucket.size);
    Key* const keys = keys_;
    const KeyBitRange bits =
        find_varying_bits(rows.size(), [=](std::size_t i) { return keys[rows[i]]; });
    if (bits.get_size() > 0) {
      split_by_digit(bucket, bits, [copy = copy_rows(bucket)](std::size_t i) { return copy[i]; });
      return;
    }
    const Key key = keys[rows[0]];
    for (const Key rank = distinct_count_; const Key row : rows) keys[row] = rank;
    order_[distinct_count_++] = key;
  }

  void rank_small_bucket(Bucket bucket) {
    const std::uint32_t* const rows = copy_rows(bucket);
    std::array<Key, kMaxSortedRows> keys;  // NOLINT(*-member-init)
#pragma GCC unroll 4
    for (std::size_t i = 0; i < bucket.size; ++i) keys[i] = keys_[rows[i]];
    // The keys of the following rows are prefetched while this bucket's ranks are written.
    const std::uint32_t end = bucket.first + bucket.size;
    const std::span<const Key> later_rows(&order_[end], row_count_ - end);
    const auto get_row = [=, all_keys = keys_](std::size_t i) {
      if (i < later_rows.size()) __builtin_prefetch(all_keys + later_rows[i], 0, 2);
      return rows[i];
    };
    const KeyBitRange bits = find_varying_bits(bucket.size, [&](std::size_t i) { return keys[i]; });
    rank_by_network(keys.data(), bucket.size, bits, get_row);
  }

  const std::uint32_t* copy_rows(Bucket bucket) {
    row_copy_.ensure_capacity(std::max(bucket.size, kMaxSortedRows));
    std::copy_n(&order_[bucket.first], bucket.size, row_copy_.data());
    return row_copy_.data();
  }

  /// Assigns the next ranks to `keys`, where keys[i] belongs to row get_row(i).
  void rank_by_network(const Key* keys, std::uint32_t count, KeyBitRange bits, auto get_row) {
    // Each element of `words` packs the leading varying bits of keys[i], followed by the index i.
    const std::uint32_t padded_count = std::max(std::bit_ceil(count), kMinSortedWords);
    const int index_bit_count = std::countr_zero(padded_count);
    const std::uint32_t index_mask = padded_count - 1;
    const int shift = std::max(bits.end + index_bit_count - 32, 0);
    alignas(64) std::array<std::uint32_t, kMaxSortedRows> words;         // NOLINT(*-member-init)
    alignas(64) std::array<std::uint32_t, kMaxSortedRows> sorted_words;  // NOLINT(*-member-init)
    for (std::uint32_t i = 0; i < count; ++i)
      words[i] = static_cast<std::uint32_t>(keys[i] >> shift) << index_bit_count | i;
    std::fill_n(words.data() + count, padded_count - count, ~0U);
    kernels_.sort_words(words.data(), padded_count, sorted_words.data());
    if (shift > bits.first) sort_equal_prefixes({sorted_words.data(), count}, keys, index_mask);

    Key* const ranks = keys_;
    Key* const distinct_keys = order_.data();
    std::size_t distinct_count = distinct_count_;
    Key previous_key = ~keys[sorted_words[0] & index_mask];
#pragma GCC unroll 4
    for (const std::uint32_t word : std::span(sorted_words.data(), count)) {
      const Key key = keys[word & index_mask];
      distinct_count += key != std::exchange(previous_key, key);
      ranks[get_row(word & index_mask)] = static_cast<Key>(distinct_count - 1);
      distinct_keys[distinct_count - 1] = key;
    }
    distinct_count_ = distinct_count;
  }

  /// Finds each run of `words` that differ only in their index bits, and sorts it by the full key.
  static void sort_equal_prefixes(std::span<std::uint32_t> words, const Key* keys,
                                  std::uint32_t index_mask) {
    const auto get_key = [=](std::uint32_t word) { return keys[word & index_mask]; };
    for (auto end = words.begin();
         (end = std::ranges::is_sorted_until(end, words.end(), {}, get_key)) != words.end();) {
      const std::uint32_t word = *end;
      auto begin = end;
      while (begin != words.begin() && (begin[-1] ^ word) <= index_mask) --begin;
      while (end != words.end() && (*end ^ word) <= index_mask) ++end;
      std::ranges::sort(begin, end, {}, get_key);
    }
  }

  const Kernels& kernels_ = get_active_kernels();
  Key* keys_ = nullptr;
  std::uint32_t row_count_ = 0;
  /// The first `distinct_count_` elements are the distinct keys ranked so far. The row indices of
  /// the pending buckets are stored at higher offsets.
  Buffer<Key> order_;
  std::size_t distinct_count_ = 0;
  std::vector<Bucket> pending_buckets_;
  Buffer<std::uint32_t> offsets_;
  Buffer<std::uint32_t> row_copy_;
};

}  // namespace weald
