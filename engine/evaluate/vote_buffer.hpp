#pragma once

// Out-of-bag state that is passed between the shards of a forest.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace weald {

/// The weighted loss and the weight of the rows that have a prediction, in fixed point.
struct LossTotals {
  __extension__ __int128 loss = 0;
  __extension__ __int128 weight = 0;
};

/// A view of the bytes that carry the StagedErrorAccumulator state from one shard to the next: a
/// header, the error curve, and the per-row arrays. All zeros is the state before the first tree.
class VoteBuffer {
 public:
  struct Header {
    LossTotals totals{};
    std::uint64_t tree_count = 0;   ///< The number of trees added so far.
    std::uint64_t fingerprint = 0;  ///< Fingerprint of the training data.
  };

  /// The size in bytes of the header and the curve, for a forest of `max_tree_count` trees.
  static std::size_t get_prefix_size(std::size_t max_tree_count) {
    return sizeof(Header) + max_tree_count * sizeof(double);
  }

  VoteBuffer(std::span<std::byte> bytes, std::size_t max_tree_count)
      : prefix_(bytes.first(get_prefix_size(max_tree_count))),
        rows_(bytes.subspan(prefix_.size())) {}

  Header read_header() const {
    Header header;
    read_items(0, std::span(&header, 1));
    return header;
  }

  std::vector<double> read_curve(std::size_t tree_count) const {
    std::vector<double> curve(tree_count);
    read_items(sizeof(Header), std::span(curve));
    return curve;
  }

  void write_prefix(const Header& header, std::span<const double> curve) const {
    const auto end = std::ranges::copy(std::as_bytes(std::span(&header, 1)), prefix_.begin()).out;
    std::ranges::copy(std::as_bytes(curve), end);
  }

  std::span<std::byte> get_rows() const { return rows_; }

 private:
  // Copies from `prefix_` into `items` instead of casting, because `prefix_` may be unaligned.
  template <class T>
  void read_items(std::size_t offset, std::span<T> items) const {
    std::ranges::copy(prefix_.subspan(offset, items.size_bytes()),
                      std::as_writable_bytes(items).begin());
  }

  std::span<std::byte> prefix_;
  std::span<std::byte> rows_;
};

}  // namespace weald
