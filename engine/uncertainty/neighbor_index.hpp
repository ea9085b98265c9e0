#pragma once

// The training rows near each leaf. A leaf of a full tree holds too few rows to estimate a tail, so
// it is extended to a window of the tree's in-bag rows in depth-first order. The window is centered
// on the leaf, and lies within the smallest subtree that has enough rows.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "data/bag_sampler.hpp"
#include "data/oob_mask.hpp"
#include "model/model.hpp"
#include "util/buffer.hpp"
#include "util/thread_arena.hpp"

namespace weald {

/// A range of one tree's entries.
struct NeighborWindow {
  std::uint32_t begin;
  std::uint32_t size;
};

class NeighborIndex {
 public:
  /// Records the bag of each tree in `oob_mask`. The entries are row indices. A row has entries in
  /// proportion to its weight in the bag, so all entries have equal weight.
  NeighborIndex(const Model& model, const BagSampler& bag_sampler, OobMask& oob_mask,
                const ThreadArena& arena);

  /// Returns the peak memory of the constructor, with `oob_mask`.
  static double estimate_peak_bytes(const Model& model, std::size_t worker_count) {
    const auto row_count = static_cast<double>(model.training_row_count);
    double index_bytes = 0;
    double max_node_count = 0;
    for (const Tree& tree : model.trees) {
      index_bytes += (sizeof(std::uint32_t) + 1.0 / 8) * row_count +
                     static_cast<double>(tree.values.size() * sizeof(NeighborWindow));
      max_node_count = std::max(max_node_count, static_cast<double>(tree.nodes.size()));
    }
    const double indexer_bytes = 17 * row_count + 24 * max_node_count;
    return index_bytes +
           static_cast<double>(std::min(worker_count, model.trees.size())) * indexer_bytes;
  }

  /// The number of entries that sample_window() writes, whatever the size of the window.
  std::size_t get_samples_per_tree() const { return samples_per_tree_; }

  /// `payload` is the Node::payload of a leaf. The window is not empty.
  NeighborWindow get_window(std::size_t tree_index, std::uint32_t payload) const {
    return trees_[tree_index].windows[payload];
  }

  void prefetch_window(std::size_t tree_index, NeighborWindow window) const {
    const std::uint32_t* const entries = trees_[tree_index].entries.data() + window.begin;
    __builtin_prefetch(entries);
    __builtin_prefetch(entries + window.size / 2);
    __builtin_prefetch(entries + window.size);
  }

  /// Writes evenly spaced entries of `window` to `samples`. The phase differs between trees, so
  /// trees with similar windows give different rows.
  void sample_window(std::size_t tree_index, NeighborWindow window, std::uint32_t* samples) const {
    const TreeNeighbors& tree = trees_[tree_index];
    const std::uint32_t* const entries = tree.entries.data() + window.begin;
    const std::uint64_t step = window.size * step_per_entry_;
    std::uint64_t offset = (step >> kPhaseBits) * tree.phase;
    for (std::size_t i = 0; i < samples_per_tree_; ++i, offset += step)
      samples[i] = entries[offset >> kOffsetFractionBits];
  }

  /// Replaces each entry by `labels[entry]`.
  void relabel_entries(std::span<const std::uint32_t> labels, const ThreadArena& arena);

 private:
  static constexpr int kOffsetFractionBits = 32;
  static constexpr int kPhaseBits = 16;

  struct TreeNeighbors {
    Buffer<std::uint32_t> entries;
    Buffer<NeighborWindow> windows;  ///< Indexed by leaf payload.
    std::uint16_t phase = 0;         ///< The offset of the first sample, as a fraction of a step.
  };
  class TreeIndexer;

  std::size_t samples_per_tree_;
  std::uint64_t step_per_entry_;  ///< 1 / samples_per_tree_, in fixed point.
  std::vector<TreeNeighbors> trees_;
};

}  // namespace weald
