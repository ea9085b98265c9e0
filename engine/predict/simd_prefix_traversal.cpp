#include "predict/simd_prefix_traversal.hpp"

#include <algorithm>
#include <array>

namespace weald {
namespace {

constexpr std::size_t kSampledRowCount = 64;
// The kernel uses at most 256-bit vectors.
constexpr std::size_t kMaxRowsPerVector = 32;
// With fewer rows than this, finding the hot splits costs more than the SIMD traversal saves.
constexpr std::size_t kMinPrefixTraversalRows = 8 * kSampledRowCount;
// Keys are prefetched only for rows with at most this many slots, because a traversal reads only a
// small fraction of a wider row. The blocks of a complete traversal stay in L2 without it.
constexpr std::size_t kMaxPrefetchedSlots = 128;
// The scalar traversal of a row, including its start and its leaf, costs about as much as this many
// SIMD steps, even in a small tree.
constexpr std::size_t kMinScalarTraversalCost = 8;

}  // namespace

std::uint32_t SimdPrefixTraversal::add_split(std::uint32_t id, LinkFormat link_format,
                                             const RowKeys& keys) {
  constexpr std::uint32_t kRepeatByte = 0x01010101;
  const Node* const node = nodes_[id];
  const auto left_id = static_cast<std::uint32_t>(2 * split_count_ + 1);
  nodes_[left_id] = node + link_format.get_offset(*node);
  nodes_[left_id + 1] = nodes_[left_id] + 1;
  const std::uint32_t slot = node->link & keys.get_slot_mask();
  const std::uint32_t* const numeric_masks = keys.get_numeric_masks();
  const std::uint32_t numeric_mask = numeric_masks == nullptr ? ~0U : numeric_masks[slot];
  splits_[split_count_++] = {id * kRepeatByte, left_id * kRepeatByte, slot,
                             node->payload | numeric_mask, node->payload & numeric_mask};
  return left_id;
}

void SimdPrefixTraversal::add_hot_splits(LinkFormat link_format, const RowKeys& keys,
                                         std::span<const std::uint32_t> rows,
                                         std::size_t min_sample_count) {
  std::array<const std::uint32_t*, kSampledRowCount> sampled_row_keys;
  for (std::size_t i = 0; i < kSampledRowCount; ++i) {
    sampled_row_keys[i] =
        keys.data() +
        RowKeys::get_key_offset(rows[i * rows.size() / kSampledRowCount], keys.get_slot_count());
  }
  struct StackEntry {
    std::uint32_t id;
    std::uint32_t begin;  ///< [begin, end) is the range of `sampled_row_keys` that reaches `id`.
    std::uint32_t end;
  };
  // The ranges in `stack` are non-empty and disjoint, so there are at most kSampledRowCount.
  std::array<StackEntry, kSampledRowCount + 1> stack;
  stack[0] = {0, 0, kSampledRowCount};
  std::size_t finished_count = 0;
  for (std::size_t stack_size = 1; stack_size > 0;) {
    const auto [id, begin, end] = stack[--stack_size];
    const Node node = *nodes_[id];
    finished_count += node.link == LinkFormat::encode_leaf() ? end - begin : 0;
    if (link_format.get_offset(node) == 0 || end - begin < min_sample_count ||
        split_count_ == kMaxSplits)
      continue;
    const std::uint32_t left_id = add_split(id, link_format, keys);
    const HotSplit split = splits_[split_count_ - 1];
    std::uint32_t partition_index = begin;
    for (std::uint32_t i = begin; i < end; ++i) {
      const std::uint32_t* const row_keys = sampled_row_keys[i];
      sampled_row_keys[i] = std::exchange(sampled_row_keys[partition_index], row_keys);
      partition_index += static_cast<std::uint32_t>(
          (row_keys[std::size_t{split.slot} * kStripRows] & split.mask) <= split.threshold);
    }
    stack[stack_size] = {left_id, begin, partition_index};
    stack_size += static_cast<std::size_t>(begin < partition_index);
    stack[stack_size] = {left_id + 1, partition_index, end};
    stack_size += static_cast<std::size_t>(partition_index < end);
  }
  has_mostly_finished_rows_ = 4 * finished_count > 3 * kSampledRowCount;
}

void SimdPrefixTraversal::select_splits(const Tree& tree, LinkFormat link_format,
                                        const RowKeys& keys, std::size_t block_row_count,
                                        std::span<const std::uint32_t> rows) {
  nodes_[0] = tree.nodes.data();
  split_count_ = 0;
  const std::size_t rows_per_vector =
      std::min<std::size_t>(kernels_.codes_per_vector * sizeof(Code), kMaxRowsPerVector);
  const std::size_t vector_count = (block_row_count + kTraversalBlockRows - 1) /
                                   kTraversalBlockRows * kTraversalBlockRows / rows_per_vector;
  const std::size_t tree_split_count = tree.nodes.size() / 2;
  // Adding a split costs about two SIMD steps.
  is_complete_ = tree_split_count <= kMaxSplits && tree.extended_splits.empty() &&
                 tree_split_count * (vector_count + 2) <= kMinScalarTraversalCost * rows.size();
  has_mostly_finished_rows_ = is_complete_;
  if (is_complete_) {
    for (std::uint32_t id = 0; id < get_nodes().size(); ++id) {
      if (nodes_[id]->link != LinkFormat::encode_leaf()) add_split(id, link_format, keys);
    }
  } else if (rows.size() >= kMinPrefixTraversalRows) {
    // A SIMD step costs about two scalar steps, so a split is hot if at least two rows per SIMD
    // vector reach it on average.
    add_hot_splits(link_format, keys, rows, 2 * kSampledRowCount * vector_count / rows.size());
  }
  node_ids_.ensure_capacity(block_row_count + kTraversalBlockRows);
  processed_row_count_ = 0;
}

const std::uint8_t* SimdPrefixTraversal::compute_node_ids(const RowKeys& keys,
                                                          std::size_t last_row) {
  const std::size_t slot_count = keys.get_slot_count();
  for (; processed_row_count_ <= last_row; processed_row_count_ += kTraversalBlockRows) {
    const std::uint32_t* const batch_keys = keys.data() + processed_row_count_ * slot_count;
    if (!is_complete_ && slot_count <= kMaxPrefetchedSlots) {
      for (std::size_t i = 0; i < kTraversalBlockRows * slot_count; i += kStripRows)
        __builtin_prefetch(batch_keys + kTraversalBlockRows * slot_count + i, 0, 2);
    }
    kernels_.traverse_hot_splits(batch_keys, slot_count, keys.get_numeric_masks() != nullptr,
                                 splits_.data(), split_count_, &node_ids_[processed_row_count_]);
  }
  return node_ids_.data();
}

}  // namespace weald
