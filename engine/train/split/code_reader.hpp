#pragma once

// Reads the codes of a node's rows from row-major, column-major or sparse storage.

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "train/split/candidate.hpp"
#include "train/split/sparse_node.hpp"
#include "util/random.hpp"

namespace weald {

/// The properties of a column that split search reads for every candidate, stored compactly.
struct ColumnInfo {
  std::uint32_t active_index;  ///< The index among the features that are not ignored.
  std::uint8_t bytes_per_code;
  std::uint8_t search_shift;
  bool has_missing;
  bool is_categorical;
};

class CodeReader {
 public:
  explicit CodeReader(const TrainingContext& context);

  /// Selects the node that the other functions read. See SparseNode for `may_mark_features`.
  void start_node(const SampleView& sample, const NodeRows& rows, bool may_mark_features = true) {
    sample_ = &sample;
    rows_ = rows;
    if (sparse_node_) sparse_node_->start_node(get_sample_indices(rows), may_mark_features);
  }

  const ColumnInfo& get_column_info(std::uint32_t feature) const { return columns_[feature]; }
  bool has_missing_values() const { return has_missing_values_; }
  /// Returns the random stream for candidate `feature` of a node. Stream labels 0 and 1 are
  /// reserved for the node's children.
  Random get_candidate_stream(const Random& node_random, std::uint32_t feature) const {
    return node_random.derive_stream(2 + columns_[feature].active_index);
  }
  /// Null for dense data.
  SparseNode* get_sparse_node() const { return sparse_node_.get(); }
  /// Returns the address of each column's codes. Returns null unless the data is dense, is in
  /// memory, has no row-major codes, and stores every column with `row_code_width` bytes per code.
  const void* const* get_uniform_columns() const {
    return uniform_columns_.empty() ? nullptr : uniform_columns_.data();
  }
  /// The result's `codes` is null if `sample` has no row-major codes.
  RowCodes get_row_codes(const SampleView& sample) const;

  /// Returns a candidate for `feature` with the given range of search codes; see CodeRanges.
  Candidate make_candidate(std::uint32_t feature, Code min_code, Code min_positive_code,
                           Code max_code) const {
    const ColumnInfo& column = columns_[feature];
    const bool has_missing = column.has_missing && min_code == kMissingCode;
    return {.feature = feature,
            .min_code = has_missing ? std::max(min_positive_code, 1) : min_code,
            .max_code = max_code,
            .has_missing = has_missing,
            .is_categorical = column.is_categorical,
            .shift = column.search_shift};
  }

  /// Copies the search codes of each of `features` into its lane of `matrix`.
  void gather_codes(std::span<const std::uint32_t> features, CodeMatrix matrix);
  /// Writes the search codes of a sparse feature with the given `entries`.
  void write_sparse_codes(std::uint32_t feature, std::span<const SparseNode::Entry> entries,
                          LaneCodes codes) const;
  /// Reads the unreduced codes of `feature` at `sample_indices`.
  void read_full_codes(std::uint32_t feature, std::span<const std::uint32_t> sample_indices,
                       Code* codes) const;
  bool is_constant(std::uint32_t feature);

 private:
  bool should_gather_from_columns() const;
  void gather_from_columns(std::span<const std::uint32_t> features, CodeMatrix matrix) const;
  void release_mapped_pages() const;

  const TrainingContext& context_;
  std::vector<ColumnInfo> columns_;
  std::vector<const void*> uniform_columns_;
  bool has_missing_values_ = false;
  std::unique_ptr<SparseNode> sparse_node_;
  const SampleView* sample_ = nullptr;
  NodeRows rows_{};
  std::vector<SparseNode::Entry> entries_;
  Buffer<Code> full_codes_;
};

}  // namespace weald
