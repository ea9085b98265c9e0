#pragma once

// The arguments of the kernels that split one node with histograms.
//
// code:          a value's rank among its column's distinct values
// search code:   a code reduced to 16 bits; see data/prepared_data.hpp
// sample index:  a row's index in the arrays that a subtree reads
// statistic:     value << weight_bits | weight, where value is a label or a quantized target
// lane:          the position of a candidate feature among those that are searched together
// count-weight:  row_count << weight_bits | weight, packed so that one addition accumulates both
// channel:       one sum in a histogram: the count-weight of a class, or else the count-weight of
//                all rows followed by a fixed-point target sum for each output
// plane:         the 64-bit histogram elements that hold one channel in double precision, or two
//                32-bit channels in single precision

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(*-avoid-c-arrays): kernels must not share inline code, such as std::array's.
namespace weald {

using Code = std::int32_t;
using SearchCode = std::uint16_t;

/// The code of missing values, in a column that has any. In other columns, code 0 is a regular
/// value.
inline constexpr Code kMissingCode = 0;
inline constexpr Code kMaxSearchCode = 0xffff;
/// Greater than any code.
inline constexpr Code kCodeSentinel = 0x7fffffff;

inline constexpr std::uint32_t kMaxLanes = 8;
/// Kernels may access this many rows past the end of any per-row array.
inline constexpr std::uint32_t kPadding = 16;
/// Software prefetch distance, in rows. Arrays of sample indices need this much padding.
inline constexpr std::uint32_t kPrefetchDistance = 48;
/// Ranking compares all pairs of rows, which is faster than sorting up to about this row count.
inline constexpr std::uint32_t kMaxRankedRows = 256;

/// The gain formulas in kernels/criteria/.
enum class GainFunction : std::uint8_t { sum_of_squares, log_likelihood };

/// The rows of a node. Their statistics for output k start at sample_indices + (k + 1) * stride,
/// and move with the sample indices when the node is partitioned.
struct NodeRows {
  std::uint32_t* sample_indices;
  std::size_t stride;
  std::uint32_t row_count;
  std::uint32_t output_count;
};

/// Row-major search codes.
struct RowCodes {
  const void* codes;
  std::size_t column_count;
  std::uint32_t bytes_per_code;  ///< 1 or 2.
  bool should_prefetch;
};

/// Columns with codes of one size.
struct ColumnCodes {
  const void* columns[kMaxLanes];
  std::uint32_t column_count;  ///< Must be 1 if `bytes_per_code` is 4.
  std::uint32_t bytes_per_code;
  std::int32_t shift;  ///< Reduces a 4-byte code to its search code.
  bool should_prefetch;
};

/// Search codes with shape (row_count + kPadding, width). `width` is kMaxLanes or half that.
struct CodeMatrix {
  SearchCode* codes;
  std::uint32_t row_count;
  std::uint32_t width;
};

/// Each lane's range in a CodeMatrix. Only the first `width` elements are meaningful.
struct CodeRanges {
  SearchCode min_code[2 * kMaxLanes];
  SearchCode min_positive_code[2 * kMaxLanes];  ///< 0 if all codes are 0, or if not requested.
  SearchCode max_code[2 * kMaxLanes];
};

inline constexpr std::uint32_t kMaxBinCopies = 4;

/// Maps each lane's codes to bins. Codes up to `pivot` are binned upward from the minimum, and the
/// others downward from the maximum. With x = 1 + the distance from that end, the bin is
/// 1 + min(end_bin_count + (x * scale >> 16), x * end_scale >> 16), so bins are narrow near the
/// ends of the range. Missing values take bin 0.
struct Binning {
  SearchCode min_code[kMaxLanes];
  SearchCode max_code[kMaxLanes];
  SearchCode pivot[kMaxLanes];
  std::uint16_t scale[kMaxLanes];
  std::uint16_t end_scale[kMaxLanes];
  std::uint16_t end_bin_count[kMaxLanes];
  std::uint16_t missing_mask[kMaxLanes];  ///< All ones if the lane has missing values.
  /// If positive, the lane uses only this many bins, and consecutive rows add to separate copies of
  /// the bins, which are then merged. This shortens the dependency chains of additions to one
  /// element. The histogram must have capacity for kMaxBinCopies copies.
  std::uint16_t copied_bin_count[kMaxLanes];
  std::uint8_t active_lanes[kMaxLanes];  ///< The lanes to fill.
  std::uint32_t active_lane_count;
  bool has_end_bins;  ///< False if `end_bin_count` is 0 in every lane.
  bool has_missing;   ///< True if any lane has missing values.
  bool has_bin_copies;
};

/// The values that a node's rows add to a histogram. Both arrays have the shape
/// (array_count, stride).
struct RowIncrements {
  std::uint64_t* values;
  std::uint32_t* planes;  ///< Null if array k adds to plane k.
  std::size_t stride;
  std::uint32_t array_count;
};

/// The extremes of the values in one output's statistics, and the sum of the weights.
struct ValueRange {
  std::uint32_t min_value;
  std::uint32_t max_value;
  std::uint64_t weight;
};

/// Parameters for converting statistics to single-precision increments. A row's count-weight is
/// `count_unit` plus its weight, and its target sum is ((value + offsets[output]) >> shift) *
/// weight.
struct IncrementEncoding {
  std::int32_t weight_bits;
  std::uint32_t count_unit;
  const std::int32_t* offsets;
  std::int32_t shift;
};

/// Element (plane, bin, column) is values[plane * plane_stride + bin * width + column]. Lane k has
/// two columns: 2k for its lower codes, and 2k + 1 for its upper codes. Bin 0 of both holds all its
/// missing values.
struct Histogram {
  std::uint64_t* values;
  std::uint32_t plane_count;
  std::uint32_t bin_count;
  std::uint32_t width;  ///< kMaxLanes or twice that.
  std::size_t plane_stride;
  void* scratch;  ///< For the scan: kScanScratchBytes per plane, aligned to a cache line.
};

inline constexpr std::size_t kScanScratchBytes = 192;

/// A node's channel totals, and the constraints on its splits.
struct SplitScanParameters {
  GainFunction gain_function;
  bool is_double_precision;
  bool has_target_sums;  ///< If false, each channel is a class.
  std::int32_t weight_bits;
  std::uint32_t channel_count;
  std::uint32_t count_channel_count;  ///< Leading channels that together count each row once.
  const std::uint64_t* totals;        ///< By plane.
  std::uint64_t count_weight;         ///< The node's total count-weight.
  std::uint64_t min_count_weight;     ///< The minimum count-weight of a child.
  double min_weight;                  ///< The minimum weight of a child.
  bool has_monotonic_constraints;
  double min_mean;  ///< Bounds on both children's means, for a constrained feature.
  double max_mean;
};

/// The histogram columns to scan.
struct ScanColumns {
  std::uint32_t count;
  bool has_missing;
  /// Used only with monotonic constraints. The mean of the later bins minus the mean of the earlier
  /// bins must be >= 0 if the direction is 1, and <= 0 if it is -1.
  std::int8_t direction[2 * kMaxLanes];
};

/// The best split of each column. One child has the bins from 1 to `encoded_split / 2`, and also
/// bin 0 if `encoded_split` is odd. `gain` is -infinity if there is no valid split.
struct BestSplitPerColumn {
  double gain[2 * kMaxLanes];
  std::uint32_t encoded_split[2 * kMaxLanes];
};

/// Rows with a search code up to `threshold` go left, except missing values if `missing_right`.
struct SplitRule {
  Code threshold;
  bool missing_right;
};

struct Partition {
  std::uint32_t left_row_count;
  Code max_left_code;
  Code min_right_code;  ///< kCodeSentinel if only missing values went right.
};

}  // namespace weald
// NOLINTEND(*-avoid-c-arrays)
