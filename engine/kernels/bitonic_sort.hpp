#pragma once

// Branchless bitonic sort of an array of 32-bit words.
//
// While sorting, element i is in lane i / vector_count of vector i % vector_count. Most comparators
// then act on two entire vectors, and only the last merges need shuffles.

#include "kernels/sorting_network.hpp"

namespace weald {
namespace {

/// The number of vectors that are sorted or merged in registers.
inline constexpr std::uint32_t kSortBlockVectors = 8;
static_assert(kSortBlockVectors * kIntLanes <= kMinSortedWords);

inline void compare_exchange(Words& lower, Words& upper) {
  const Words minimum = xsimd::min(lower, upper);
  upper = xsimd::max(lower, upper);
  lower = minimum;
}

/// Shuffle order that takes lane i from the second vector if i & `Bit` is nonzero.
template <std::size_t Bit>
struct LaneBitOrder {
  static constexpr int get_source(std::size_t lane) {
    return lane + ((lane & Bit) != 0 ? kIntLanes : 0);
  }
};

/// Calls update(block) on each set of `Count` vectors that are `stride` words apart.
template <std::uint32_t Count, class Update>
void update_blocks(std::uint32_t* words, std::size_t count, std::size_t stride, Update update) {
  for (std::uint32_t* group = words; group < words + count; group += Count * stride) {
    for (std::uint32_t* first = group; first < group + stride; first += kIntLanes) {
      Words block[Count];
      for (std::uint32_t i = 0; i < Count; ++i) block[i] = load_vector<Words>(first + i * stride);
      update(block);
      for (std::uint32_t i = 0; i < Count; ++i) store_vector(first + i * stride, block[i]);
    }
  }
}

/// Sorts each lane of each run of `run_size` words. The lanes must be bitonic.
inline void merge_bitonic_runs(std::uint32_t* words, std::size_t count, std::size_t run_size) {
  const auto merge_block = []<std::uint32_t Count>(Words(&block)[Count]) {
#pragma GCC unroll 8
    for (std::uint32_t distance = Count / 2; distance > 0; distance /= 2) {
#pragma GCC unroll 8
      for (std::uint32_t i = 0; i < Count; ++i) {
        if ((i & distance) == 0) compare_exchange(block[i], block[i + distance]);
      }
    }
  };
  for (; run_size >= 8 * kIntLanes; run_size /= 8)
    update_blocks<8>(words, count, run_size / 8, merge_block);
  if (run_size == 4 * kIntLanes) update_blocks<4>(words, count, kIntLanes, merge_block);
  if (run_size == 2 * kIntLanes) update_blocks<2>(words, count, kIntLanes, merge_block);
}

/// Sorts each group of `GroupLanes` lanes, which must be bitonic.
template <std::size_t GroupLanes>
Words merge_bitonic_lanes(Words lower) {
  if constexpr (GroupLanes == 1) {
    return lower;
  } else {
    Words upper = shuffle_lanes<SwapOrder<GroupLanes / 2>>(lower, lower);
    compare_exchange(lower, upper);
    return merge_bitonic_lanes<GroupLanes / 2>(
        shuffle_lanes<LaneBitOrder<GroupLanes / 2>>(lower, upper));
  }
}

/// Merges the two sorted halves of each group of `GroupLanes` lanes.
template <std::size_t GroupLanes>
void merge_lane_groups(std::uint32_t* words, std::size_t count) {
  const auto reverse = [](Words vector) {
    return shuffle_lanes<SwapOrder<GroupLanes - 1>>(vector, vector);
  };
  using HalfOrder = LaneBitOrder<GroupLanes / 2>;
  for (std::uint32_t *front = words, *back = words + count - kIntLanes; front < back;
       front += kIntLanes, back -= kIntLanes) {
    auto lower = load_vector<Words>(front);
    Words upper = reverse(load_vector<Words>(back));
    compare_exchange(lower, upper);
    store_vector(front,
                 merge_bitonic_lanes<GroupLanes / 2>(shuffle_lanes<HalfOrder>(lower, upper)));
    store_vector(
        back, merge_bitonic_lanes<GroupLanes / 2>(reverse(shuffle_lanes<HalfOrder>(upper, lower))));
  }
  merge_bitonic_runs(words, count, count);
}

/// `words` must be padded with ~0 to a power of two that is at least `count`, and to at least
/// kSortBlockVectors vectors.
inline void sort_each_lane(std::uint32_t* words, std::size_t count) {
  update_blocks<kSortBlockVectors>(words, count, kIntLanes, [](auto& block) { sort_lanes(block); });
  for (std::size_t run_size = kSortBlockVectors * kIntLanes; run_size < count; run_size *= 2) {
    // A pair of runs is already sorted if its second run has only padding.
    std::uint32_t* pair = words;
    for (; pair + run_size < words + count; pair += 2 * run_size) {
      for (std::uint32_t *front = pair, *back = pair + 2 * run_size - kIntLanes; front < back;
           front += kIntLanes, back -= kIntLanes) {
        auto lower = load_vector<Words>(front);
        auto upper = load_vector<Words>(back);
        compare_exchange(lower, upper);
        store_vector(front, lower);
        store_vector(back, upper);
      }
    }
    merge_bitonic_runs(words, pair - words, run_size);
  }
}

WEALD_KERNEL inline void sort_words(std::uint32_t* words, std::size_t count,
                                    std::uint32_t* sorted) {
  sort_each_lane(words, count);
  merge_lane_groups<2>(words, count);
  merge_lane_groups<4>(words, count);
  if constexpr (kIntLanes == 8) merge_lane_groups<kIntLanes>(words, count);
  const std::size_t vector_count = count / kIntLanes;
  for (std::size_t first = 0; first < vector_count; first += kIntLanes) {
    Words block[kIntLanes];
    for (std::size_t i = 0; i < kIntLanes; ++i)
      block[i] = load_vector<Words>(words + (first + i) * kIntLanes);
    transpose_words(block);
    for (std::size_t i = 0; i < kIntLanes; ++i)
      store_vector(sorted + i * vector_count + first, block[i]);
  }
}

}  // namespace
}  // namespace weald
