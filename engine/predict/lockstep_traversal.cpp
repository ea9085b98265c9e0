#include "predict/lockstep_traversal.hpp"

#include <algorithm>
#include <limits>

namespace weald {
namespace {

template <bool HasCategoryMasks>
struct TransitionEvaluator {
  /// Returns the child that the row goes to, or `node` itself if it is not an inline split.
  std::size_t get_next_node(std::size_t node, const std::uint32_t* row_keys) const {
    const std::uint32_t key = row_keys[key_offsets[node]];
    return (transitions[node] + (HasCategoryMasks ? key & key_masks[node] : key)) >> 32;
  }

  /// Advances kStripRows rows by `step_count` > 0 steps. Appends the unfinished rows at
  /// `active_end`, and returns the new end. get_row_keys(i) returns the slot 0 of row i.
  std::uint32_t** advance_group(int step_count, auto get_start_node, auto get_row_keys,
                                std::uint32_t** active_end) const {
    std::array<std::size_t, kStripRows> nodes;
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kStripRows; ++i) nodes[i] = get_start_node(i);
    do {
      // This barrier keeps the compiler from copying the loop's invariants to the stack.
      asm("" ::: "memory");
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kStripRows; ++i)
        nodes[i] = get_next_node(nodes[i], get_row_keys(i));
    } while (--step_count > 0);
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kStripRows; ++i) {
      std::uint32_t* const row_keys = get_row_keys(i);
      row_keys[RowKeys::kNodeIndexOffset] = static_cast<std::uint32_t>(nodes[i]);
      *active_end = row_keys;
      active_end += static_cast<std::size_t>(key_offsets[nodes[i]] != 0);
    }
    return active_end;
  }

  const std::uint64_t* transitions;
  const std::uint16_t* key_offsets;
  const std::uint32_t* key_masks;
};

/// Advances the rows in [begin, end), and moves the unfinished ones to the front. Returns their
/// end. The last group is padded with `padding_row`, which must be finished.
template <class Evaluator>
[[gnu::noinline]] std::uint32_t** advance_listed_rows(Evaluator evaluator, int step_count,
                                                      std::uint32_t** begin, std::uint32_t** end,
                                                      std::uint32_t* padding_row) {
  std::fill_n(end, kStripRows, padding_row);
  std::uint32_t** active_end = begin;
  for (std::uint32_t** group = begin; group < end; group += kStripRows) {
    active_end = evaluator.advance_group(
        step_count, [=](std::size_t i) { return group[i][RowKeys::kNodeIndexOffset]; },
        [=](std::size_t i) { return group[i]; }, active_end);
  }
  return active_end;
}

/// Like advance_listed_rows() for all rows of the strips from `first_row` to `last_row`. It is
/// faster, because the keys of a strip's rows are at constant offsets from one pointer.
template <class Evaluator>
[[gnu::noinline]] std::uint32_t** advance_strips(Evaluator evaluator, int step_count, RowKeys& keys,
                                                 const std::uint32_t* start_nodes,
                                                 const std::uint8_t* node_ids,
                                                 std::size_t first_row, std::size_t last_row,
                                                 std::uint32_t** active_end) {
  for (std::size_t row = first_row - first_row % kStripRows; row <= last_row; row += kStripRows) {
    active_end = evaluator.advance_group(
        step_count, [=](std::size_t i) { return start_nodes[node_ids[row + i]]; },
        [strip_keys = keys.get_row_keys(row)](std::size_t i) { return strip_keys + i; },
        active_end);
  }
  return active_end;
}

/// Returns the number of steps, at least 1, after which most of a sample of `rows` is finished.
int count_median_steps(auto evaluator, RowKeys& keys, std::span<const std::uint32_t> rows,
                       auto get_start_node) {
  constexpr std::size_t kSampleSize = 16;
  constexpr std::size_t kMaxUnfinishedRows = 6;
  std::array<std::size_t, kSampleSize> nodes;
  std::array<const std::uint32_t*, kSampleSize> row_keys;
  for (std::size_t i = 0; i < kSampleSize; ++i) {
    const std::uint32_t row = rows[i * rows.size() / kSampleSize];
    nodes[i] = get_start_node(row);
    row_keys[i] = keys.get_row_keys(row);
  }
  for (int step_count = 1;; ++step_count) {
    std::size_t unfinished_count = 0;
    for (std::size_t i = 0; i < kSampleSize; ++i) {
      nodes[i] = evaluator.get_next_node(nodes[i], row_keys[i]);
      unfinished_count += static_cast<std::size_t>(evaluator.key_offsets[nodes[i]] != 0);
    }
    if (unfinished_count <= kMaxUnfinishedRows) return step_count;
  }
}

}  // namespace

bool LockstepTraversal::should_traverse(const Tree& tree, const RowKeys& keys,
                                        std::size_t row_count) {
  constexpr std::size_t kMaxNodesPerRow = 24;
  // A row that reaches an extended split must traverse the tree again.
  constexpr std::size_t kMinNodesPerExtendedSplit = 128;
  return row_count >= 4 * kStripRows && tree.nodes.size() <= kMaxNodesPerRow * row_count &&
         tree.extended_splits.size() * kMinNodesPerExtendedSplit <= tree.nodes.size() &&
         keys.get_slot_count() * kStripRows <= std::numeric_limits<std::uint16_t>::max();
}

void LockstepTraversal::visit_evaluator(const RowKeys& keys, auto function) const {
  if (keys.get_numeric_masks() == nullptr) {
    function(TransitionEvaluator<false>{transitions_.data(), key_offsets_.data(), nullptr});
  } else {
    function(
        TransitionEvaluator<true>{transitions_.data(), key_offsets_.data(), key_masks_.data()});
  }
}

void LockstepTraversal::load_tree(const Tree& tree, LinkFormat link_format, const RowKeys& keys,
                                  const SimdPrefixTraversal& prefix) {
  const std::size_t node_count = tree.nodes.size();
  // The headroom avoids a reallocation for each tree that is slightly larger than the last.
  if (node_count + kStripRows > transitions_.size()) {
    transitions_.ensure_capacity(node_count + node_count / 8 + kStripRows);
    key_offsets_.ensure_capacity(transitions_.size());
  }
  const Node* const nodes = tree.nodes.data();
  std::uint64_t* const transitions = transitions_.data();
  const std::uint16_t* const key_offsets = key_offsets_.data();
  kernels_.decode_transitions(
      {keys.get_slot_mask(), link_format.get_offset_shift(), transitions, key_offsets_.data()},
      nodes, node_count);
  if (const std::uint32_t* const numeric_masks = keys.get_numeric_masks()) {
    // A categorical split tests (key & payload) > 0.
    key_masks_.ensure_capacity(transitions_.size());
    std::uint32_t* const key_masks = key_masks_.data();
#pragma GCC unroll 4
    for (std::size_t i = 0; i < node_count; ++i) {
      const std::uint32_t numeric_mask = numeric_masks[key_offsets[i] / kStripRows];
      key_masks[i] = nodes[i].payload | numeric_mask;
      transitions[i] |= ~numeric_mask;
    }
  }
  std::ranges::transform(prefix.get_nodes(), start_nodes_.begin(),
                         [=](const Node* node) { return node - nodes; });
  // Children follow their parent, so the last node is a leaf.
  padding_row_[0] = static_cast<std::uint32_t>(node_count - 1);
}

void LockstepTraversal::advance_rows(RowKeys& keys, const std::uint8_t* node_ids,
                                     std::span<const std::uint32_t> rows) {
  const auto get_start_node = [=, this](std::uint32_t row) { return start_nodes_[node_ids[row]]; };
  std::uint32_t** const active_begin = active_rows_.data();
  std::uint32_t** active_end = active_begin;
  visit_evaluator(keys, [&](auto evaluator) {
    int step_count = count_median_steps(evaluator, keys, rows, get_start_node);
    if (rows.back() - rows.front() + 1 == rows.size()) {
      active_end = advance_strips(evaluator, step_count, keys, start_nodes_.data(), node_ids,
                                  rows.front(), rows.back(), active_end);
      step_count = kStepsPerRound;
    } else {
      for (const std::uint32_t row : rows) {
        std::uint32_t* const row_keys = keys.get_row_keys(row);
        row_keys[RowKeys::kNodeIndexOffset] = get_start_node(row);
        *active_end++ = row_keys;
      }
    }
    for (; active_end != active_begin; step_count = kStepsPerRound) {
      active_end = advance_listed_rows(evaluator, step_count, active_begin, active_end,
                                       padding_row_.data() - RowKeys::kNodeIndexOffset);
    }
  });
}

}  // namespace weald
