#pragma once

// Branch-free traversal of one tree by groups of rows whose current nodes stay in registers.

#include <array>
#include <cstdint>
#include <span>

#include "predict/row_keys.hpp"
#include "predict/simd_prefix_traversal.hpp"

namespace weald {

/// Decodes a tree into transitions, so that a step is three loads, an addition and a shift. The
/// decoding takes time proportional to the node count, so it suits blocks with many rows.
class LockstepTraversal {
 public:
  /// The maximum number of rows per call of advance_rows().
  static constexpr std::size_t kMaxRows = 1024;

  /// Whether the faster steps of `row_count` rows outweigh the decoding of `tree`.
  static bool should_traverse(const Tree& tree, const RowKeys& keys, std::size_t row_count);

  /// Decodes `tree`, whose splits `prefix` must have selected.
  void load_tree(const Tree& tree, LinkFormat link_format, const RowKeys& keys,
                 const SimdPrefixTraversal& prefix);

  /// Advances each of the ascending `rows` from the prefix node with id node_ids[row] to a leaf or
  /// an extended split, and stores the index of that node at RowKeys::kNodeIndexOffset.
  void advance_rows(RowKeys& keys, const std::uint8_t* node_ids,
                    std::span<const std::uint32_t> rows);

  /// Returns a function from the index of a leaf to its Node::payload. The decoded tree is cached,
  /// unlike the packed one.
  auto get_payload_reader() const {
    return [transitions = transitions_.data()](std::uint32_t leaf) {
      return ~static_cast<std::uint32_t>(transitions[leaf]);
    };
  }

 private:
  /// Calls function(evaluator) with the evaluator of the loaded tree.
  void visit_evaluator(const RowKeys& keys, auto function) const;

  const Kernels& kernels_ = get_active_kernels();
  Buffer<std::uint64_t> transitions_;  ///< See TransitionDecoding.
  Buffer<std::uint16_t> key_offsets_;
  Buffer<std::uint32_t> key_masks_;  ///< By node, if the model has categorical bitmasks.
  std::array<std::uint32_t, SimdPrefixTraversal::kMaxNodes> start_nodes_;  ///< By prefix id.
  /// The node index and the slot 0 of a row that is at a leaf.
  std::array<std::uint32_t, 1 - RowKeys::kNodeIndexOffset> padding_row_{};
  /// The slot 0 of each unfinished row.
  std::array<std::uint32_t*, kMaxRows + 3 * kStripRows> active_rows_;
};

}  // namespace weald
