#pragma once

// Finds the features that vary in a node by comparing its rows in all features at once. With many
// low-cardinality features, such as one-hot columns, that costs less than searching the constant
// ones as candidates.

#include <algorithm>
#include <cstdint>

#include "train/split/code_reader.hpp"

namespace weald {

class VaryingFeatures {
 public:
  VaryingFeatures(const TrainingContext& context, const CodeReader& reader)
      : kernels_(context.kernels),
        reader_(reader),
        code_shift_(context.data.row_code_width - 1),
        code_differences_(has_many_constant_candidates(context)
                              ? context.data.get_code_bytes_per_row() + kRowPadding
                              : 0) {}

  /// compare_rows() requires this to be true.
  bool should_compare_rows(const SampleView& sample) const {
    return code_differences_.size() > 0 && sample.row_codes != nullptr;
  }

  void compare_rows(const SampleView& sample, const std::uint32_t* sample_indices,
                    std::uint32_t row_count) {
    kernels_.find_varying_features(reader_.get_row_codes(sample), sample_indices, row_count,
                                   code_differences_.data());
  }

  /// True if `feature` varies in the most recently compared rows.
  bool contains(std::size_t feature) const {
    return (code_differences_[feature << code_shift_] |
            code_differences_[(feature << code_shift_) + code_shift_]) != 0;
  }

 private:
  static bool has_many_constant_candidates(const TrainingContext& context) {
    // A feature with at most this many values is constant in most small nodes.
    constexpr std::size_t kMaxDistinctCount = 3;
    // Searching a candidate costs about as much as comparing this many bytes.
    constexpr std::size_t kBytesPerCandidate = 48;
    const PreparedData& data = context.data;
    // Comparison is invalid for wide codes, since different wide codes can share a search code.
    if (get_max_code_width(data) > data.row_code_width) return false;
    const std::size_t low_cardinality_column_count =
        std::ranges::count_if(data.columns, [](const EncodedColumn& column) {
          return column.get_distinct_count() <= kMaxDistinctCount;
        });
    return 2 * low_cardinality_column_count >= data.columns.size() &&
           data.get_code_bytes_per_row() <= kBytesPerCandidate * context.features_per_split;
  }

  const Kernels& kernels_;
  const CodeReader& reader_;
  std::size_t code_shift_;                 ///< 0 for 1-byte codes, and 1 for 2-byte codes.
  Buffer<std::uint8_t> code_differences_;  ///< A row of search codes, nonzero where they vary.
};

}  // namespace weald
