#pragma once

// Batch prediction for a block of dense rows, with interleaved tree traversals.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "predict/lockstep_traversal.hpp"
#include "predict/row_keys.hpp"
#include "predict/simd_prefix_traversal.hpp"
#include "predict/tree_visit.hpp"

namespace weald {

/// Predicts a block of rows one tree at a time, so that each tree is loaded into cache once per
/// block. Not thread-safe: use one instance per worker.
class BlockPredictor {
 public:
  explicit BlockPredictor(const Model& model);

  /// Returns the block size that distributes `row_count` rows evenly over `worker_count` workers.
  static std::size_t choose_block_row_count(const Model& model, std::size_t row_count,
                                            std::size_t worker_count, bool has_missing_values);

  /// Loads the block `x`. `first_row` is the index of its first row in the caller's input.
  void load_block(MatrixView x, std::size_t first_row);
  bool has_missing_values() const { return keys_.has_missing_values(); }

  /// See BlockTotals::accumulate_trees().
  template <class Total>
  void accumulate_tree(const Tree& tree, std::span<const std::uint32_t> rows, Total* totals);
  /// Returns the leaf of `tree` for each of `rows`. The result is valid until the next call.
  std::span<const LeafAssignment> find_leaf_assignments(const Tree& tree,
                                                        std::span<const std::uint32_t> rows);

 private:
  /// A row and its current node.
  struct TraversalState {
    const Node* node;
    std::uint32_t key_offset;
    std::uint32_t row;
  };

  /// Small enough that the keys of all active rows fit in cache.
  static constexpr std::size_t kMaxActiveRows = 128;
  static constexpr std::size_t kUnrollFactor = 8;

  /// Calls on_leaf(row, leaf index, payload) for each of `rows`. The prefix of `tree` must have
  /// been selected.
  template <class Visitor>
  void traverse_tree(const Tree& tree, std::span<const std::uint32_t> rows, Visitor on_leaf);
  template <class Visitor>
  void traverse_in_lockstep(const Tree& tree, std::span<const std::uint32_t> rows, Visitor on_leaf);
  template <class Visitor>
  void traverse_interleaved(const Tree& tree, std::span<const std::uint32_t> rows, Visitor on_leaf);
  template <bool HasCategoryMasks>
  void advance_rows(const Tree& tree, std::size_t active_count);
  void advance_extended_splits(const Tree& tree, std::size_t active_count);
  template <class Visitor>
  std::size_t remove_finished_rows(std::size_t active_count, Visitor& on_leaf);

  const Model& model_;
  const LinkFormat link_format_;
  const std::size_t prediction_width_;
  RowKeys keys_;
  SimdPrefixTraversal prefix_traversal_;
  LockstepTraversal lockstep_traversal_;
  std::vector<std::uint32_t> extended_split_rows_;
  std::optional<MatrixView> x_;
  Buffer<LeafAssignment> assignments_;
  std::array<TraversalState, kMaxActiveRows + kUnrollFactor> active_states_{};
};

}  // namespace weald
