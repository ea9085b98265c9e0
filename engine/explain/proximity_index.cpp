#include "explain/proximity_index.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <optional>

#include "explain/similarity_order.hpp"
#include "kernels/dispatch.hpp"
#include "util/message_format.hpp"

namespace weald {
namespace {

constexpr std::size_t kBlockSize = kBitmapBits;
constexpr std::size_t kSignatureSize = std::tuple_size_v<RowSignature>;
constexpr std::uint32_t kNoBlock = ~0U;

/// A leaf with more members is large. Its bitmaps then take at most 64 bytes for each member.
std::size_t get_max_small_leaf_size(std::size_t row_count) {
  return std::max<std::size_t>(row_count / 512, 8);
}

/// Sets bit `index` of consecutive bitmaps.
void set_bitmap_bit(std::uint16_t* bitmaps, std::size_t index) {
  bitmaps[index / kBitmapBits * kBitmapWords + index % kBitmapWords] |=
      1U << index % kBitmapBits / kBitmapWords;
}

}  // namespace

ProximityIndex::ProximityIndex(const LeafMatrix& reference, const MemoryBudget& budget,
                               const ThreadArena& arena)
    : block_count_((reference.row_count + kBlockSize - 1) / kBlockSize),
      block_group_count_((block_count_ + kBlockSize - 1) / kBlockSize),
      // An odd number of cache lines, so that a block's bitmaps use all cache sets.
      words_per_leaf_((((block_count_ + block_group_count_) | 3) + 3) * kBitmapWords),
      trees_(reference.get_tree_count()),
      min_block_rows_(block_count_, ~0U) {
  arena.parallel_for(trees_.size(), [&](std::size_t tree_index, std::size_t) {
    classify_leaves(reference, tree_index);
  });
  std::size_t large_leaf_count = 0;
  for (TreeIndex& tree : trees_) {
    tree.previous_large_leaf_count = large_leaf_count;
    large_leaf_count += tree.large_leaf_count;
  }
  const std::size_t word_count = (1 + large_leaf_count) * words_per_leaf_;
  // A row has a slot in each tree, and scratch memory. A leaf id has an offset, a rank and a code.
  memory_size_ = static_cast<double>(sizeof(std::uint16_t) * word_count) +
                 static_cast<double>(reference.row_count * (4 * trees_.size() + 64)) +
                 7 * std::accumulate(reference.id_limits.begin(), reference.id_limits.end(), 0.0);
  budget.require("indexing the leaves of " + format_number(reference.row_count) + " rows",
                 memory_size_);
  rows_ = order_rows(reference, arena);
  for (std::size_t slot = 0; slot < rows_.size(); ++slot) {
    std::uint32_t& min_row = min_block_rows_[slot / kBlockSize];
    min_row = std::min(min_row, rows_[slot]);
  }
  bitmaps_.ensure_capacity(word_count);
  std::fill_n(bitmaps_.data(), words_per_leaf_, 0);
  arena.parallel_for(trees_.size(), [&](std::size_t tree_index, std::size_t) {
    index_tree(reference, tree_index);
  });
}

void ProximityIndex::classify_leaves(const LeafMatrix& reference, std::size_t tree_index) {
  const std::vector<std::uint32_t> sizes =
      count_leaf_members(reference.copy_column(tree_index), reference.id_limits[tree_index]);
  const std::size_t max_small_size = get_max_small_leaf_size(reference.row_count);
  TreeIndex& tree = trees_[tree_index];
  for (std::size_t leaf_id = 0; leaf_id < sizes.size(); ++leaf_id) {
    if (sizes[leaf_id] <= max_small_size) continue;
    tree.large_leaf_ranks.resize(sizes.size());
    tree.large_leaf_ranks[leaf_id] = ++tree.large_leaf_count;
  }
  if (tree_index >= kSignatureSize) return;
  // Leaves with similar ids are near each other in the tree, so a code is a quantile of the ids.
  const double scale = 256 / (static_cast<double>(reference.row_count) + 1);
  tree.signature_codes.reserve(sizes.size());
  for (double previous_row_count = 0; const std::uint32_t size : sizes) {
    tree.signature_codes.push_back(
        static_cast<std::uint8_t>(scale * (previous_row_count + size / 2.0)));
    previous_row_count += size;
  }
}

std::vector<std::uint32_t> ProximityIndex::order_rows(const LeafMatrix& queries,
                                                      const ThreadArena& arena) const {
  constexpr std::size_t kRowsPerTask = 4096;
  std::vector<RowSignature> signatures(queries.row_count);
  arena.parallel_for_ranges(
      queries.row_count, kRowsPerTask, [&](std::size_t begin, std::size_t end, std::size_t) {
        for (std::size_t row = begin; row < end; ++row) {
          for (std::size_t index = 0; index < std::min(kSignatureSize, trees_.size()); ++index)
            signatures[row][index] = trees_[index].signature_codes[queries.get_row(row)[index]];
        }
      });
  return order_by_similarity(signatures, kBlockSize, arena);
}

void ProximityIndex::index_tree(const LeafMatrix& reference, std::size_t tree_index) {
  const std::vector<std::uint32_t> column = reference.copy_column(tree_index);
  std::vector<std::uint32_t> leaf_ids(rows_.size());
  std::ranges::transform(rows_, leaf_ids.begin(), [&](std::uint32_t row) { return column[row]; });
  TreeIndex& tree = trees_[tree_index];
  tree.slots = LeafMembers(leaf_ids, reference.id_limits[tree_index]);
  for (std::uint32_t leaf_id = 0; leaf_id < tree.large_leaf_ranks.size(); ++leaf_id) {
    if (tree.large_leaf_ranks[leaf_id] == 0) continue;
    std::uint16_t* const bitmaps = &bitmaps_[get_bitmap_offset(tree, leaf_id)];
    std::fill_n(bitmaps, words_per_leaf_, 0);
    for (std::size_t previous_block = kNoBlock; const auto slot : tree.slots.get_members(leaf_id)) {
      set_bitmap_bit(bitmaps, slot);
      if (const std::size_t block = slot / kBlockSize;
          std::exchange(previous_block, block) != block)
        set_bitmap_bit(bitmaps, block_count_ * kBlockSize + block);
    }
  }
}

ProximitySearch::ProximitySearch(const ProximityIndex& index)
    : index_(index),
      kernels_(get_active_kernels()),
      leaf_slots_(index.trees_.size()),
      counts_(index.block_count_ * kBlockSize),
      has_counts_(index.block_count_),
      bounds_(index.block_group_count_ * kBlockSize),
      first_blocks_(index.trees_.size() + 1),
      next_blocks_(index.block_count_) {
  std::ranges::fill(counts_.span(), 0);
}

std::span<const ProximityMatch> ProximitySearch::find_matches(
    std::span<const std::uint32_t> leaf_ids, std::size_t max_match_count) {
  matches_.clear();
  max_match_count_ = max_match_count;
  threshold_ = {0, 0};
  count_small_leaves(leaf_ids);
  list_blocks_by_bound();
  for (auto bound = static_cast<std::uint32_t>(leaf_ids.size());
       ProximityMatch(bound, 0) > threshold_; --bound) {
    for (std::uint32_t block = first_blocks_[bound]; block != kNoBlock;
         block = next_blocks_[block]) {
      if (ProximityMatch(bound, index_.min_block_rows_[block]) > threshold_) search_block(block);
    }
  }
  for (std::size_t block = 0; block < has_counts_.size(); ++block) {
    // One call clears each run of blocks.
    const std::size_t first_block = block;
    for (; block < has_counts_.size() && has_counts_[block] != 0; ++block) has_counts_[block] = 0;
    std::fill(&counts_[first_block * kBlockSize], counts_.data() + block * kBlockSize, 0);
  }
  return matches_;
}

void ProximitySearch::prefetch_leaves(std::span<const std::uint32_t> leaf_ids) const {
  for (std::size_t tree_index = 0; const ProximityIndex::TreeIndex& tree : index_.trees_) {
    const std::uint32_t leaf_id = leaf_ids[tree_index++];
    tree.slots.prefetch_offset(leaf_id);
    if (tree.large_leaf_count > 0) __builtin_prefetch(&tree.large_leaf_ranks[leaf_id]);
  }
}

/// Also sets `bitmap_offsets_` for the other leaves.
void ProximitySearch::count_small_leaves(std::span<const std::uint32_t> leaf_ids) {
  constexpr std::size_t kSlotsPerCacheLine = kCacheLineBytes / sizeof(std::uint32_t);
  // This loop is separate so that its cache misses overlap.
  for (std::size_t tree_index = 0; tree_index < leaf_ids.size(); ++tree_index) {
    leaf_slots_[tree_index] = index_.trees_[tree_index].slots.get_members(leaf_ids[tree_index]);
    __builtin_prefetch(leaf_slots_[tree_index].data());
    if (leaf_slots_[tree_index].size() > kSlotsPerCacheLine)
      __builtin_prefetch(&leaf_slots_[tree_index][kSlotsPerCacheLine]);
  }
  const std::size_t max_small_size = get_max_small_leaf_size(index_.rows_.size());
  std::uint16_t* const counts = counts_.data();
  std::uint8_t* const has_counts = has_counts_.data();
  bitmap_offsets_.clear();
  for (std::size_t tree_index = 0; const std::span<const std::uint32_t> slots : leaf_slots_) {
    if (slots.size() <= max_small_size) {
      for (const std::uint32_t slot : slots) {
        ++counts[slot];
        has_counts[slot / kBlockSize] = 1;
      }
    } else {
      bitmap_offsets_.push_back(
          index_.get_bitmap_offset(index_.trees_[tree_index], leaf_ids[tree_index]));
    }
    ++tree_index;
  }
  while (bitmap_offsets_.size() % kBitmapsPerStep != 0) bitmap_offsets_.push_back(0);
}

void ProximitySearch::add_large_leaves(std::size_t bitmap_index, std::uint16_t* counts) const {
  kernels_.count_set_bits(&index_.bitmaps_[bitmap_index * kBitmapWords], bitmap_offsets_.data(),
                          bitmap_offsets_.size(), counts);
}

void ProximitySearch::list_blocks_by_bound() {
  std::ranges::fill(bounds_, 0);
  for (std::size_t group = 0; group < index_.block_group_count_; ++group)
    add_large_leaves(index_.block_count_ + group, &bounds_[group * kBlockSize]);
  std::ranges::fill(first_blocks_, kNoBlock);
  for (auto block = static_cast<std::uint32_t>(index_.block_count_); block-- > 0;) {
    std::size_t bound = bounds_[block];
    if (has_counts_[block] != 0) bound += kernels_.find_max_count(&counts_[block * kBlockSize]);
    if (bound > 0) next_blocks_[block] = std::exchange(first_blocks_[bound], block);
  }
}

void ProximitySearch::search_block(std::size_t block) {
  std::uint16_t* const counts = &counts_[block * kBlockSize];
  has_counts_[block] = 1;
  if (const std::size_t next_block = next_blocks_[block]; next_block != kNoBlock) {
    for (const std::size_t offset : bitmap_offsets_)
      __builtin_prefetch(&index_.bitmaps_[next_block * kBitmapWords + offset]);
  }
  add_large_leaves(block, counts);
  // A lane beyond the last row has a count of 0, which the threshold excludes.
  std::uint32_t min_count = threshold_.get_shared_count();
  if (ProximityMatch(min_count, index_.min_block_rows_[block]) <= threshold_) ++min_count;
  const std::size_t lane_count =
      kernels_.list_large_counts(counts, static_cast<std::uint16_t>(min_count), lanes_.data());
  for (const std::size_t lane : std::span(lanes_).first(lane_count))
    add_match({counts[lane], index_.rows_[block * kBlockSize + lane]});
}

void ProximitySearch::add_match(ProximityMatch match) {
  if (match <= threshold_) return;
  if (matches_.size() < max_match_count_) {
    matches_.push_back(match);
    if (matches_.size() < max_match_count_) return;
    std::ranges::make_heap(matches_, std::greater());
  } else {
    std::ranges::pop_heap(matches_, std::greater());
    matches_.back() = match;
    std::ranges::push_heap(matches_, std::greater());
  }
  threshold_ = matches_.front();
}

void search_proximities(const ProximityIndex& index, const LeafMatrix& queries,
                        std::span<const std::uint32_t> rows, std::size_t max_match_count,
                        const ThreadArena& arena, const MatchVisitor& visit) {
  constexpr std::size_t kRowsPerTask = 128;
  std::vector<std::optional<ProximitySearch>> searches(arena.size());
  arena.parallel_for_ranges(
      rows.size(), kRowsPerTask, [&](std::size_t begin, std::size_t end, std::size_t worker_index) {
        auto& optional_search = searches[worker_index];
        ProximitySearch& search =
            optional_search ? *optional_search : optional_search.emplace(index);
        for (std::size_t i = begin; i < end; ++i) {
          if (i + 1 < end) search.prefetch_leaves(queries.get_row(rows[i + 1]));
          visit(rows[i], search.find_matches(queries.get_row(rows[i]), max_match_count),
                worker_index);
        }
      });
}

}  // namespace weald
