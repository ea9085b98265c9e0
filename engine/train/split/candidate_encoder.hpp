#pragma once

// Re-encodes a candidate's search codes for one node, and decodes the resulting splits.

#include <cstdint>
#include <vector>

#include "train/split/category_sorter.hpp"
#include "train/split/code_reader.hpp"

namespace weald {

class CandidateEncoder {
 public:
  /// Before a candidate is encoded, `reader.start_node()` must have selected its node.
  CandidateEncoder(const TrainingContext& context, const CodeReader& reader)
      : context_(context),
        reader_(reader),
        category_sorter_(context),
        full_codes_(kMaxRankedRows + kPadding) {}

  /// True if each search code represents several codes (`shift` > 0), and `code_range` is so small
  /// relative to `row_count` that distinct codes would often share a search code.
  static bool should_rescale(int shift, Code code_range, std::uint32_t row_count) {
    constexpr std::uint32_t kMaxRowCount = 128;
    return shift > 0 && code_range < static_cast<Code>(2 * std::min(row_count, kMaxRowCount));
  }

  /// Recomputes `codes` from the node's range of unreduced codes, and updates `candidate`.
  /// Afterwards, `candidate` is constant only if its unreduced codes are all equal.
  void rescale_codes(Candidate& candidate, const NodeRows& rows, LaneCodes codes);
  /// Replaces each code by the number of rows with a lower code, and updates `candidate`. The node
  /// must have at most kMaxRankedRows rows.
  void rank_codes(Candidate& candidate, const NodeRows& rows, LaneCodes codes);
  /// Replaces `codes` by category ranks, and updates `candidate`; see CategorySorter. `statistics`
  /// must be loaded for the node.
  void rank_categories(Candidate& candidate, const NodeStatistics& statistics, LaneCodes codes,
                       const Random& node_random);
  /// Reorders the at most 32 categories that rank_categories() has ranked, so that those whose rank
  /// has its bit set in `rank_mask` come first.
  void move_ranks_to_front(const Candidate& candidate, std::uint32_t rank_mask, LaneCodes codes,
                           std::size_t row_count);

  /// truncate_table(size) invalidates the candidates that were encoded after get_table_size()
  /// returned `size`.
  std::size_t get_table_size() const { return table_.size(); }
  void truncate_table(std::size_t size) { table_.resize(size); }

  /// Converts a split on the search codes of `candidate` to a split on its unreduced codes. Does
  /// not set the gain.
  void decode_split(const Candidate& candidate, bool missing_right, const Partition& partition,
                    std::uint32_t row_count, NodeSplit& result) const {
    // Assigning each field avoids a temporary, whose copy would stall on these stores.
    MutableSplit& split = result.split;
    split.feature = candidate.feature;
    // If the node has no missing values, route missing values to the larger child.
    split.missing_right =
        candidate.has_missing ? missing_right : 2 * partition.left_row_count <= row_count;
    split.max_left_code = candidate.get_max_code(partition.max_left_code);
    split.min_right_code = partition.min_right_code == kCodeSentinel
                               ? kCodeSentinel
                               : candidate.get_min_code(partition.min_right_code);
    split.random_threshold = candidate.random_threshold;
    result.left_row_count = partition.left_row_count;
    result.category_codes = {};
    if (candidate.table_size > 0) decode_with_table(candidate, partition, result);
  }

 private:
  std::span<Code> read_full_codes(const Candidate& candidate, const NodeRows& rows);
  void decode_with_table(const Candidate& candidate, const Partition& partition,
                         NodeSplit& result) const;

  const TrainingContext& context_;
  const CodeReader& reader_;
  CategorySorter category_sorter_;
  std::vector<Code> table_;
  Buffer<Code> full_codes_;
};

}  // namespace weald
