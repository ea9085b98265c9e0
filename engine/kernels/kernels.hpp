#pragma once

// The interface of the SIMD kernels, which are compiled once for each instruction set. All builds
// give bit-identical results.

#include <cstddef>
#include <cstdint>

#include "kernels/batch_types.hpp"
#include "kernels/training_types.hpp"

namespace weald {

/// Prediction stores keys in strips of this many rows, each with shape (slot count, kStripRows).
inline constexpr std::uint32_t kStripRows = 16;
/// The number of rows that one call of traverse_hot_splits processes.
inline constexpr std::uint32_t kTraversalBlockRows = 4 * kStripRows;

/// A split that many rows of a block reach. Rows with (key & mask) > threshold go to the node whose
/// id follows the left child's. Each 8-bit id is repeated four times, so that a load broadcasts it.
struct HotSplit {
  std::uint32_t repeated_id;
  std::uint32_t repeated_left_id;
  std::uint32_t slot;
  std::uint32_t mask;
  std::uint32_t threshold;
};

/// The layout of a packed node's link, and the arrays that receive the decoded nodes.
struct TransitionDecoding {
  std::uint32_t slot_mask;
  int offset_shift;
  /// The left child's index in the high half, and the complement of the payload in the low half.
  /// Adding a key greater than the payload carries into the index.
  std::uint64_t* transitions;
  std::uint16_t* key_offsets;  ///< The slot times kStripRows; 0 unless the node is an inline split.
};

/// SHAP integrates over this many quadrature points at a time, so that a node's data stays in L1.
inline constexpr std::uint32_t kMaxQuadraturePoints = 16;

/// The edge from a split to one child, for a block of rows; see explain/shap_tree.hpp. A
/// frame is an array of shape (point_count, row_count). A row is *active* if it took every earlier
/// edge of the path on the same feature, and *inactive* otherwise. An active row *follows* if it
/// also takes this edge, and *diverges* if not.
struct ShapEdge {
  std::uint32_t point_count;
  std::uint32_t row_count;  ///< A multiple of the number of doubles in a SIMD vector.
  /// By row: 1 if active, else 0. Null if no row is active; then only `inactive_factor` is set.
  const double* active_mask;
  const double* follow_mask;
  double inactive_factor;
  // NOLINTBEGIN(*-avoid-c-arrays)
  double follow_factor[kMaxQuadraturePoints];
  double diverge_factor[kMaxQuadraturePoints];
  double follow_coefficient[kMaxQuadraturePoints];
  double diverge_coefficient[kMaxQuadraturePoints];
  // NOLINTEND(*-avoid-c-arrays)
};

inline constexpr std::uint32_t kMinSortedWords = 64;

inline constexpr std::size_t kShortColumnLanes = 8;
inline constexpr std::size_t kMaxShortColumnRows = 256;

struct SmallMedianSearch;

/// The shape of the result of multiply_panel.
inline constexpr std::size_t kProductRows = 4;
inline constexpr std::size_t kPanelColumns = 32;

/// The size of a bitmap of count_set_bits in 16-bit words. Its bit i is bit i / kBitmapWords of
/// word i % kBitmapWords.
inline constexpr std::size_t kBitmapWords = 16;
inline constexpr std::size_t kBitmapBits = 16 * kBitmapWords;
inline constexpr std::size_t kBitmapsPerStep = 8;

struct Kernels {
  const char* name;
  std::uint32_t codes_per_vector;  ///< The number of codes or keys in a SIMD vector.

  /// Both gather kernels copy the search codes at `sample_indices` into the leading lanes of
  /// `matrix`. gather_row_codes may also overwrite the other lanes.
  void (*gather_row_codes)(const RowCodes& source, const std::uint32_t* features,
                           std::uint32_t feature_count, const std::uint32_t* sample_indices,
                           CodeMatrix matrix);
  void (*gather_column_codes)(const ColumnCodes& source, const std::uint32_t* sample_indices,
                              CodeMatrix matrix);
  void (*find_code_ranges)(CodeMatrix matrix, bool needs_positive_minimum, CodeRanges& ranges);

  ValueRange (*find_value_range)(const std::uint32_t* statistics, std::uint32_t row_count,
                                 std::int32_t weight_bits);
  /// Writes the increments of the count-weight and of each output, and their totals by plane.
  void (*encode_target_sums)(const NodeRows& rows, const IncrementEncoding& encoding,
                             const RowIncrements& increments, std::uint64_t* totals);
  /// Writes the increments and totals of a single output whose rows are sorted by label. Returns
  /// the number of classes.
  std::uint32_t (*encode_sorted_labels)(const NodeRows& rows, const IncrementEncoding& encoding,
                                        const RowIncrements& increments, std::uint64_t* totals);

  /// Clears `histogram` and adds each row's `increments` to its bins. `histogram.width` must be 2 *
  /// `matrix.width`.
  void (*fill_histogram)(const Histogram& histogram, const RowIncrements& increments,
                         CodeMatrix matrix, const Binning& binning);
  /// A faster fill_histogram for lanes with one bin on each side of the pivot. `totals` has the sum
  /// of each plane. If `increments` has planes, they must form a single nondecreasing array.
  void (*fill_pivot_histogram)(const Histogram& histogram, const RowIncrements& increments,
                               CodeMatrix matrix, const Binning& binning,
                               const std::uint64_t* totals);
  /// Scores the split after each bin of each column.
  void (*scan_histogram)(const Histogram& histogram, const SplitScanParameters& parameters,
                         const ScanColumns& columns, BestSplitPerColumn& best_splits);

  /// Writes to `rows` the indices of the rows whose code in `lane` is in [min_code, max_code], and
  /// returns their count.
  std::uint32_t (*select_code_range)(CodeMatrix matrix, std::uint32_t lane, Code min_code,
                                     Code max_code, std::uint32_t* rows);
  /// Sets the bit in `left_bits` of each row that goes left.
  Partition (*apply_split_rule)(CodeMatrix matrix, std::uint32_t lane, SplitRule rule,
                                std::uint8_t* left_bits);
  /// Stable partition: moves the rows whose bit is set to the front. `scratch` needs capacity for
  /// 2 * (row_count + kPadding) elements.
  void (*partition_rows)(const NodeRows& rows, const std::uint8_t* left_bits,
                         std::uint32_t* scratch);

  /// Encodes the statistics of the nodes, and resets their best splits.
  void (*prepare_batch)(NodeBatch& batch);
  void (*gather_batch)(const BatchSource& source, const NodeBatch& batch,
                       BatchCandidates& candidates);
  /// Writes to `differences` one padded row of codes, which is nonzero for each feature that varies
  /// among the rows at `sample_indices`.
  void (*find_varying_features)(const RowCodes& source, const std::uint32_t* sample_indices,
                                std::uint32_t row_count, std::uint8_t* differences);
  void (*find_batch_ranges)(const NodeBatch& batch, BatchCandidates& candidates);
  /// Evaluates every threshold of `candidates`, and updates the best splits in `batch`. An earlier
  /// slot wins ties.
  void (*search_batch)(const BatchCandidates& candidates, NodeBatch& batch);
  /// Stably partitions the rows of each node whose bit is set in `lane_mask` by its best split.
  void (*partition_batch)(NodeBatch& batch, std::uint32_t lane_mask);

  /// Finds the best threshold of each lane by absolute error; see median_types.hpp.
  void (*search_small_median_node)(SmallMedianSearch& search);

  /// Sets ranks[i] to the number of codes less than codes[i]. Both arrays need padding.
  void (*compute_ranks)(const Code* codes, std::uint32_t count, std::uint32_t* ranks);

  /// Writes to `indices` the indices of the set bits among the first `row_count` bits, and returns
  /// their count.
  std::uint32_t (*list_set_bits)(const std::uint64_t* bits, std::uint32_t row_count,
                                 std::uint32_t* indices);

  /// Writes to `node_ids` the node that each of kTraversalBlockRows rows reaches from id 0 through
  /// `splits`, in which parents must precede their children. HotSplit::mask is read only if
  /// `has_key_masks`.
  void (*traverse_hot_splits)(const std::uint32_t* keys, std::size_t slot_count, bool has_key_masks,
                              const HotSplit* splits, std::size_t split_count,
                              std::uint8_t* node_ids);

  /// Decodes `node_count` packed nodes. It may write kStripRows further elements to each array.
  void (*decode_transitions)(TransitionDecoding decoding, const void* nodes,
                             std::size_t node_count);

  /// Returns true if any of `count` 32-bit words, with its sign bit cleared, equals `magnitude`.
  bool (*has_magnitude)(const void* words, std::size_t count, Code magnitude);

  /// Sets frame `destination` to frame `source` times the factors of `edge` and `scale`.
  void (*extend_path)(const ShapEdge& edge, const double* source, double scale,
                      double* destination);

  /// Adds to values[row] the dot product of that row's points in frame `sums` and the coefficients
  /// of `edge`. Also adds `sums` to frame `merged_sums`, unless that is null.
  void (*add_edge_contribution)(const ShapEdge& edge, const double* sums, double* values,
                                double* merged_sums);

  /// Sets `products`, of shape (kProductRows, kPanelColumns), to `rows`, of shape (kProductRows,
  /// depth), times `panel`, of shape (depth, kPanelColumns).
  void (*multiply_panel)(const float* rows, std::size_t row_stride, const float* panel,
                         std::size_t depth, float* products);

  /// Adds to counts[i] the number of bitmaps whose bit i is set. The bitmaps are at `offsets` from
  /// `bitmaps`, and `bitmap_count` is a multiple of kBitmapsPerStep.
  void (*count_set_bits)(const std::uint16_t* bitmaps, const std::size_t* offsets,
                         std::size_t bitmap_count, std::uint16_t* counts);
  /// Writes to `indices` the indices of those of kBitmapBits `counts` that are at least
  /// `min_count`, and returns their number.
  std::size_t (*list_large_counts)(const std::uint16_t* counts, std::uint16_t min_count,
                                   std::uint8_t* indices);
  /// Returns the largest of kBitmapBits `counts`.
  std::uint16_t (*find_max_count)(const std::uint16_t* counts);

  /// Writes `words` to `sorted` in ascending order, and overwrites `words`. `count` must be a power
  /// of two, and at least kMinSortedWords.
  void (*sort_words)(std::uint32_t* words, std::size_t count, std::uint32_t* sorted);

  /// Writes the row indices of each column of `keys` to `sorted_rows`, ordered by the 24 leading
  /// bits of the key's offset in the column's range. Both have shape (row_count,
  /// kShortColumnLanes), and `row_count` must be in [1, kMaxShortColumnRows].
  void (*sort_short_columns)(const std::uint32_t* keys, std::uint32_t row_count,
                             std::uint32_t* sorted_rows);
};

}  // namespace weald
