#pragma once

// The out-of-bag (OOB) rows of each tree, as a bit mask.

#include <cstdint>
#include <span>
#include <vector>

namespace weald {

/// One bit per tree and original row, set if the row is out of bag. record_bag() may be called
/// concurrently for different trees.
class OobMask {
 public:
  static constexpr std::size_t kRowsPerWord = 64;

  explicit OobMask(std::size_t tree_count) : bits_(tree_count) {}

  bool has_tree(std::size_t tree_index) const { return !bits_[tree_index].empty(); }
  void record_bag(std::size_t tree_index, std::span<const std::uint8_t> counts);

  bool is_oob(std::size_t tree_index, std::size_t row) const;
  /// The bits of the rows starting at `first_row`, which must be a multiple of kRowsPerWord.
  const std::uint64_t* get_bits(std::size_t tree_index, std::size_t first_row) const {
    return &bits_[tree_index][first_row / kRowsPerWord];
  }

 private:
  std::vector<std::vector<std::uint64_t>> bits_;
};

}  // namespace weald
