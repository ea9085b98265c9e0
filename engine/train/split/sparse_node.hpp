#pragma once

// Finds the stored entries of sparse columns in the rows of a node.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "train/split/feature_sampler.hpp"
#include "train/statistics/sample_view.hpp"

namespace weald {

/// Reads sparse columns at a cost proportional to the node's entries instead of its rows.
class SparseNode {
 public:
  struct Entry {
    std::uint32_t row;  ///< The row index within the node.
    Code code;
  };

  explicit SparseNode(const TrainingContext& context);

  /// `sample_indices` must be ascending. If `may_mark_features` is true, may scan the node's
  /// entries so that may_have_entries() can return false for the features that have no entry.
  void start_node(std::span<const std::uint32_t> sample_indices, bool may_mark_features);

  /// If false, the feature is zero in every row of the node.
  bool may_have_entries(std::uint32_t feature) const {
    return !has_marked_features_ || feature_marks_[feature] == mark_;
  }
  /// Advances `sequence` to `max_sampled_count` features, and returns those that may have entries.
  /// The result is valid until the next call.
  std::span<const std::uint32_t> sample_features(FeatureSampler::Sequence& sequence,
                                                 std::size_t max_sampled_count);
  /// Replaces `entries` by those of `feature` in the node, in row order.
  void find_entries(std::uint32_t feature, std::vector<Entry>& entries);
  /// The code of `feature` in the rows that have no entry. Arbitrary if every row has an entry.
  Code get_zero_code(std::uint32_t feature) const {
    return static_cast<Code>(context_.data.columns[feature].get_code(
        std::min<std::size_t>(csc_.get_indices(feature).size(), context_.data.row_count - 1)));
  }
  Code find_code(std::uint32_t feature, std::uint32_t sample_index) const;

 private:
  /// A row of the node, and the index of its entry within a column.
  struct Match {
    std::uint32_t row;
    std::uint32_t entry_index;
  };

  void mark_features();
  std::span<const Match> match_rows(std::span<const std::uint32_t> column_rows);

  const TrainingContext& context_;
  const CompressedSparseMatrix& csc_;
  std::span<const std::uint32_t> sample_indices_;
  /// `row_offset_` plus the row index within the node. Less than `row_offset_` for all other rows,
  /// because `row_offset_` increases with each node.
  std::vector<std::uint32_t> sample_to_row_;
  /// Starts near its maximum, so that even short fits exercise the wraparound in start_node().
  std::uint32_t row_offset_ = ~0U - (1U << 14);
  Buffer<Match> matches_;
  Buffer<std::uint32_t> features_;
  /// Equal to `mark_` for each feature with an entry in the node, if `has_marked_features_`.
  std::vector<std::uint8_t> feature_marks_;
  std::uint8_t mark_ = 0;
  bool has_marked_features_ = false;
};

}  // namespace weald
