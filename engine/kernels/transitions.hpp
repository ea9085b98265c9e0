#pragma once

// Decodes packed tree nodes into the transitions of a lockstep traversal.

#include <cstring>

#include "kernels/training_simd.hpp"

namespace weald {
namespace {

/// Takes the even (`Parity` = 0) or odd (1) lanes.
template <std::size_t Parity>
struct ParityOrder {
  static constexpr int get_source(std::size_t lane) { return 2 * lane + Parity; }
};

/// Decodes Shorts::size nodes, of which the first has index `first_index`.
inline void decode_node_group(const TransitionDecoding& decoding, const void* nodes,
                              std::size_t first_index) {
  static constexpr std::uint64_t kLaneIndices[] = {0, 1, 2, 3};
  const Longs payload_mask(~std::uint32_t{0});
  Words words[4];
  for (std::size_t i = 0; i < 4; ++i) {
    const std::size_t index = first_index + i * Longs::size;
    const auto packed =
        load_vector<Longs>(static_cast<const std::uint64_t*>(nodes) + i * Longs::size);
    const Longs left_children =
        (packed >> (32 + decoding.offset_shift)) + Longs(index) + load_vector<Longs>(kLaneIndices);
    store_vector(decoding.transitions + index, left_children << 32 | (~packed & payload_mask));
    words[i] = cast_bits<Words>(packed);
  }
  const auto compute_key_offsets = [&](Words a, Words b) {
    const Words links = shuffle_lanes<ParityOrder<1>>(a, b);
    const Words is_inline = mask_greater(links >> decoding.offset_shift, Words(0));
    return cast_bits<Shorts>(links & Words(decoding.slot_mask) & is_inline);
  };
  store_vector(decoding.key_offsets + first_index,
               shuffle_lanes<ParityOrder<0>>(compute_key_offsets(words[0], words[1]),
                                             compute_key_offsets(words[2], words[3])) *
                   Shorts(kStripRows));
}

WEALD_KERNEL inline void decode_transitions(TransitionDecoding decoding, const void* nodes,
                                            std::size_t node_count) {
  const auto* const packed_nodes = static_cast<const std::uint64_t*>(nodes);
  std::size_t index = 0;
  for (; index + Shorts::size <= node_count; index += Shorts::size)
    decode_node_group(decoding, packed_nodes + index, index);
  std::uint64_t last_nodes[Shorts::size] = {};
  std::memcpy(last_nodes, packed_nodes + index, (node_count - index) * sizeof(std::uint64_t));
  decode_node_group(decoding, last_nodes, index);
}

}  // namespace
}  // namespace weald
