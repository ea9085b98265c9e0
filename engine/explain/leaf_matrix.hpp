#pragma once

// The leaf of each row in each tree, which is all that proximities depend on.

#include <cstdint>
#include <span>
#include <vector>

#include "util/buffer.hpp"

namespace weald {

struct LeafMatrix {
  std::size_t row_count = 0;
  std::vector<std::uint32_t> id_limits;  ///< For each tree, an exclusive upper bound of its ids.
  Buffer<std::uint32_t> leaf_ids;        ///< Shape (row_count, tree count).

  std::size_t get_tree_count() const { return id_limits.size(); }
  double get_memory_size() const { return static_cast<double>(leaf_ids.span().size_bytes()); }
  std::span<std::uint32_t> get_row(std::size_t row) const {
    return {leaf_ids.data() + row * get_tree_count(), get_tree_count()};
  }
  /// Returns the leaf of each row in one tree.
  std::vector<std::uint32_t> copy_column(std::size_t tree_index) const;
};

/// The indices of an array of leaf ids, grouped by id.
class LeafMembers {
 public:
  LeafMembers() = default;
  LeafMembers(std::span<const std::uint32_t> leaf_ids, std::uint32_t id_limit);

  /// The indices that have `leaf_id`, in ascending order.
  std::span<const std::uint32_t> get_members(std::uint32_t leaf_id) const {
    return {indices_.data() + offsets_[leaf_id], indices_.data() + offsets_[leaf_id + 1]};
  }
  void prefetch_offset(std::uint32_t leaf_id) const { __builtin_prefetch(&offsets_[leaf_id]); }

 private:
  std::vector<std::uint32_t> offsets_;
  std::vector<std::uint32_t> indices_;
};

/// Returns the number of occurrences of each id below `id_limit`.
std::vector<std::uint32_t> count_leaf_members(std::span<const std::uint32_t> leaf_ids,
                                              std::uint32_t id_limit);

}  // namespace weald
