#pragma once

// Exact split search within a range of search codes, to refine the result of a coarse histogram.

#include <array>
#include <cstdint>
#include <span>

#include "data/radix_sort.hpp"
#include "train/split/lane_group.hpp"
#include "train/statistics/node_statistics.hpp"

namespace weald {

/// Evaluates every threshold within a window (a range of search codes) of each added lane. It sorts
/// the window's rows by their unreduced codes, and passes them to the histogram scan in blocks,
/// with one code per bin and one column per lane.
class ExactSplitRefiner {
 public:
  ExactSplitRefiner(const TrainingContext& context, const CodeReader& reader)
      : context_(context), reader_(reader) {}

  /// The initial sums of a lane, indexed by plane. The caller of add_lane() fills them.
  struct InitialSums {
    std::span<std::uint64_t> missing_sums;
    std::span<std::uint64_t> prefix_sums;  ///< Sums of the non-missing rows below the window.
  };

  void start_group(const NodeStatistics& statistics, const LaneGroup& group);
  /// Adds the window [min_code, max_code] of `lane`, and returns its zeroed sums.
  InitialSums add_lane(std::uint32_t lane, Code min_code, Code max_code);
  void search_lanes(std::uint32_t max_codes_per_block);

  double get_gain(std::uint32_t lane) const { return windows_[lane_to_column_[lane]].gain; }
  /// Returns the best split of `lane`. If the split separates rows with equal search codes,
  /// increments the search codes of the rows that go right, in the group's `matrix`.
  LaneSplit apply_split(std::uint32_t lane) const;

 private:
  using SortedRow = KeyIndexPair<std::uint32_t>;

  struct Window {
    std::uint32_t lane;
    Code min_code;
    Code key_origin;  ///< A row's code is `key_origin` plus its sort key.
    std::span<const SortedRow> rows;
    std::uint32_t scanned_count;
    // The best split so far.
    double gain;
    std::uint32_t left_count;  ///< The number of `rows` that go left.
    bool is_missing_only;      ///< True if only missing values go left.
    bool is_missing_left;
  };

  void fill_column(const Histogram& histogram, std::uint32_t column);

  const TrainingContext& context_;
  const CodeReader& reader_;
  const NodeStatistics* statistics_ = nullptr;
  const LaneGroup* group_ = nullptr;
  ScanColumns columns_{};
  std::array<Window, kMaxLanes> windows_{};
  std::array<std::uint32_t, kMaxLanes> lane_to_column_{};

  Buffer<std::uint32_t> window_rows_;
  Buffer<Code> window_codes_;
  std::array<Buffer<SortedRow>, kMaxLanes> sorted_rows_;
  Buffer<SortedRow> sort_scratch_;
  Buffer<std::uint64_t> missing_sums_;  ///< By column and plane.
  Buffer<std::uint64_t> prefix_sums_;   ///< By column and plane; includes scanned rows.
  Buffer<std::uint64_t> histogram_buffer_;
  Buffer<std::uint32_t> bin_ends_;  ///< By column and bin: the number of sorted rows up to the bin.
};

}  // namespace weald
