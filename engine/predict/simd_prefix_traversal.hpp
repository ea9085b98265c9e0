#pragma once

// SIMD evaluation of the top levels of a tree for a block of rows.

#include <array>
#include <cstdint>
#include <span>

#include "kernels/dispatch.hpp"
#include "predict/row_keys.hpp"

namespace weald {

/// Advances the rows of a block through a prefix of a tree. A SIMD step evaluates one split for all
/// rows, including those at other nodes, so it is faster only at hot splits, which many rows reach.
/// The prefix affects the start nodes of the scalar traversal, but never the resulting leaves.
///
/// The nodes of the prefix have 8-bit ids, so that a vector holds the state of many rows.
class SimdPrefixTraversal {
 public:
  static constexpr std::size_t kMaxSplits = 127;
  static constexpr std::size_t kMaxNodes = 2 * kMaxSplits + 1;

  /// Selects all splits of a small `tree`, or else those that are hot in a sample of `rows`. `rows`
  /// is an ascending subset of the `block_row_count` rows in `keys`.
  void select_splits(const Tree& tree, LinkFormat link_format, const RowKeys& keys,
                     std::size_t block_row_count, std::span<const std::uint32_t> rows);

  /// Returns the id of each row's start node, valid up to `last_row`. Ids are computed lazily, so
  /// that the keys of the rows are still cached for the scalar traversal.
  const std::uint8_t* compute_node_ids(const RowKeys& keys, std::size_t last_row);
  /// The nodes of the prefix, by id.
  std::span<const Node* const> get_nodes() const { return {nodes_.data(), 2 * split_count_ + 1}; }
  /// Whether every start node is a leaf.
  bool is_complete() const { return is_complete_; }
  bool has_mostly_finished_rows() const { return has_mostly_finished_rows_; }

 private:
  /// Adds the inline split with `id` to the prefix, and returns the id of its left child.
  std::uint32_t add_split(std::uint32_t id, LinkFormat link_format, const RowKeys& keys);
  void add_hot_splits(LinkFormat link_format, const RowKeys& keys,
                      std::span<const std::uint32_t> rows, std::size_t min_sample_count);

  const Kernels& kernels_ = get_active_kernels();
  std::array<HotSplit, kMaxSplits> splits_;
  std::array<const Node*, kMaxNodes> nodes_;
  std::size_t split_count_ = 0;
  Buffer<std::uint8_t> node_ids_;
  std::size_t processed_row_count_ = 0;
  bool is_complete_ = false;
  bool has_mostly_finished_rows_ = false;
};

}  // namespace weald
