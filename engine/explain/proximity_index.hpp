#pragma once

// An inverted index from leaves to reference rows, and the exact search for the rows that share
// the most leaves with a query.
//
// Visiting every member of a query's leaves is quadratic overall if leaves are large, as in
// classification. The index therefore orders the rows by similarity and divides them into blocks,
// and stores each *large* leaf as two kinds of bitmaps: one of its members in each block, and one
// of the blocks that it intersects. The sum of the second kind bounds the shared leaf count of
// every row in a block, so the search skips most blocks, and counts the others 256 rows at a time.
//
// slot: a reference row's index in that order

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "explain/leaf_matrix.hpp"
#include "kernels/kernels.hpp"
#include "util/memory_budget.hpp"
#include "util/thread_arena.hpp"

namespace weald {

/// A reference row and the number of trees in which it shares a leaf with a query. A greater match
/// has more shared leaves, or equally many and a lower row index.
class ProximityMatch {
 public:
  ProximityMatch(std::uint32_t shared_count, std::uint32_t row)
      : key_(std::uint64_t{shared_count} << 32 | ~row) {}

  std::uint32_t get_shared_count() const { return static_cast<std::uint32_t>(key_ >> 32); }
  std::uint32_t get_row() const { return ~static_cast<std::uint32_t>(key_); }
  auto operator<=>(const ProximityMatch&) const = default;

 private:
  std::uint64_t key_;
};

class ProximityIndex {
 public:
  /// Shared leaf counts have 16 bits.
  static constexpr std::size_t kMaxTreeCount = 65'535;

  /// Throws MemoryLimitError if the index would exceed `budget`.
  ProximityIndex(const LeafMatrix& reference, const MemoryBudget& budget, const ThreadArena& arena);

  double get_memory_size() const { return memory_size_; }
  std::size_t get_row_count() const { return rows_.size(); }
  /// Returns the order of `queries` in which consecutive searches read similar parts of the index.
  std::vector<std::uint32_t> order_rows(const LeafMatrix& queries, const ThreadArena& arena) const;
  /// order_rows() of the reference rows.
  std::span<const std::uint32_t> get_ordered_rows() const { return rows_; }

 private:
  friend class ProximitySearch;

  struct TreeIndex {
    LeafMembers slots;
    /// By leaf id: its 1-based rank among the tree's large leaves, or 0. Empty without any.
    std::vector<std::uint16_t> large_leaf_ranks;
    std::uint16_t large_leaf_count = 0;
    std::size_t previous_large_leaf_count = 0;  ///< The total of all earlier trees.
    /// By leaf id: its element of a RowSignature. Empty unless the tree is one of the first.
    std::vector<std::uint8_t> signature_codes;
  };

  void classify_leaves(const LeafMatrix& reference, std::size_t tree_index);
  void index_tree(const LeafMatrix& reference, std::size_t tree_index);
  /// The offset in `bitmaps_` of the bitmaps of a large leaf.
  std::size_t get_bitmap_offset(const TreeIndex& tree, std::uint32_t leaf_id) const {
    return (tree.previous_large_leaf_count + tree.large_leaf_ranks[leaf_id]) * words_per_leaf_;
  }

  std::size_t block_count_;
  std::size_t block_group_count_;  ///< A group has as many blocks as a block has rows.
  std::size_t words_per_leaf_;
  double memory_size_ = 0;
  std::vector<TreeIndex> trees_;
  std::vector<std::uint32_t> rows_;            ///< By slot.
  std::vector<std::uint32_t> min_block_rows_;  ///< The lowest row index in each block.
  /// For an empty leaf and then each large leaf: a bitmap of its members for each block, and one of
  /// the blocks that it intersects for each group.
  Buffer<std::uint16_t> bitmaps_;
};

/// The scratch memory of searches. Not thread-safe: use one instance per worker.
class alignas(kCacheLineBytes) ProximitySearch {
 public:
  explicit ProximitySearch(const ProximityIndex& index);

  /// Returns the `max_match_count` greatest matches with a nonzero count, in unspecified order.
  /// `leaf_ids` has the query's leaf in each tree. The result is valid until the next call.
  std::span<const ProximityMatch> find_matches(std::span<const std::uint32_t> leaf_ids,
                                               std::size_t max_match_count);
  /// Starts to load the index entries of a later query.
  void prefetch_leaves(std::span<const std::uint32_t> leaf_ids) const;

 private:
  void count_small_leaves(std::span<const std::uint32_t> leaf_ids);
  void add_large_leaves(std::size_t bitmap_index, std::uint16_t* counts) const;
  void list_blocks_by_bound();
  void search_block(std::size_t block);
  void add_match(ProximityMatch match);

  const ProximityIndex& index_;
  const Kernels& kernels_;
  std::vector<std::span<const std::uint32_t>> leaf_slots_;  ///< By tree.
  std::vector<std::size_t> bitmap_offsets_;                 ///< Of the query's large leaves.
  // The counts of the small leaves, by slot, and a flag for each block with a nonzero count. Both
  // are all zero between searches.
  Buffer<std::uint16_t> counts_;
  std::vector<std::uint8_t> has_counts_;
  std::vector<std::uint16_t> bounds_;  ///< By block: an upper bound of its shared counts.
  // For each bound, a linked list of the blocks that have it.
  std::vector<std::uint32_t> first_blocks_;
  std::vector<std::uint32_t> next_blocks_;
  std::array<std::uint8_t, kBitmapBits> lanes_{};
  std::vector<ProximityMatch> matches_;  ///< A min-heap once it has `max_match_count_` elements.
  std::size_t max_match_count_ = 0;
  ProximityMatch threshold_{0, 0};  ///< Only a greater match can be in the result.
};

/// Called concurrently for different rows, with the result of ProximitySearch::find_matches().
using MatchVisitor = std::function<void(std::uint32_t row, std::span<const ProximityMatch> matches,
                                        std::size_t worker_index)>;

/// Searches `index` for each of the `rows` of `queries`.
void search_proximities(const ProximityIndex& index, const LeafMatrix& queries,
                        std::span<const std::uint32_t> rows, std::size_t max_match_count,
                        const ThreadArena& arena, const MatchVisitor& visit);

}  // namespace weald
