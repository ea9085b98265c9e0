#include "train/split/histogram_splitter.hpp"

#include <algorithm>

namespace weald {
namespace {

// Up to this row count, ranking is exact and costs about as much as coarse bins.
constexpr std::uint32_t kDefaultMaxRankedRows = 32;
// A split is refined only if its node has at least kMinRefinedRows rows. In a tree without growth
// limits, later splits correct a coarse threshold, so the threshold must also be within
// kMaxRefinedBin bins of an end of the range, where the gain is most sensitive to it.
constexpr std::uint32_t kMinRefinedRows = 2048;
constexpr std::uint32_t kMaxRefinedBin = 2;
// Bounds on the bin count for each half of a code range. A histogram with more than kMaxBins bins
// per half does not fit in the L1 cache.
constexpr std::uint32_t kMinBins = 16;
constexpr std::uint32_t kMaxBins = 128;

/// Narrow end bins let a node whose candidates are all noise split off a few rows, as an exact
/// search would, instead of halving its data. They lower the test error in benchmarks, except with
/// two classes.
BinBudget choose_bin_budget(const TrainingContext& context, const NodeStatistics& statistics) {
  constexpr std::uint32_t kEndBinCount = 11;
  constexpr std::uint32_t kMinRowsPerBin = 4;
  constexpr std::uint32_t kRowsPerRegressionBin = 32;
  // The scan costs O(bins * channels), which must stay proportional to the row count.
  constexpr std::uint32_t kMaxChannelBins = 4096;
  const std::uint32_t half_row_count = statistics.get_row_count() / 2;
  const std::uint32_t channel_count = statistics.get_channel_count();
  const bool has_wide_bins = context.is_regression && !context.has_growth_limits;
  const std::uint32_t end_bin_count = context.total_class_count == 2 ? 0 : kEndBinCount;
  const std::uint32_t rows_per_bin =
      has_wide_bins ? kRowsPerRegressionBin : std::max(kMinRowsPerBin, channel_count);
  const std::uint32_t bin_count =
      std::min(half_row_count / rows_per_bin, kMaxChannelBins / channel_count);
  // An end bin is useless if it is far narrower than a leaf.
  const std::uint32_t rows_per_end_bin =
      std::max(context.is_regression ? 3U : 2U, context.min_samples_leaf / 2);
  const std::uint32_t min_bin_count = has_wide_bins ? kMinBins : kMinBins + end_bin_count / 2;
  return {std::clamp(bin_count, min_bin_count, kMaxBins), end_bin_count,
          half_row_count / rows_per_end_bin};
}

}  // namespace

std::uint32_t HistogramSplitter::get_max_ranked_rows() const {
  return context_.options.exact ? kMaxRankedRows : kDefaultMaxRankedRows;
}

void HistogramSplitter::start_node(const NodeStatistics& statistics, bool is_root) {
  statistics_ = &statistics;
  is_root_ = is_root;
  budget_ = choose_bin_budget(context_, statistics);
  if (statistics.get_row_count() <= get_max_ranked_rows())
    budget_.bin_count = (statistics.get_row_count() + 1) / 2;
}

void HistogramSplitter::fill_histogram(LaneGroup& group) {
  const bool is_random = context_.options.splitter == Splitter::random;
  const RowIncrements& increments = statistics_->get_increments();
  const bool uses_pivot_kernel =
      is_random && (increments.planes == nullptr || increments.array_count == 1);
  std::uint32_t bin_count = 0;
  std::uint32_t dense_lane_count = 0;
  // Replicate bins only if merging the copies costs much less than filling them.
  constexpr std::uint32_t kMinRowsPerCopiedBin = 96;
  const std::size_t min_rows_per_copied_bin =
      std::size_t{kMinRowsPerCopiedBin} * statistics_->get_plane_count();
  binning_.has_missing = binning_.has_bin_copies = false;
  for (std::uint32_t lane = 0; lane < group.lane_count; ++lane) {
    const Candidate& candidate = group.candidates[lane];
    if (candidate.is_constant()) continue;
    // Skip the lane: refining its entire range reads only the missing-value sums from the
    // histogram, and the lane has no missing values.
    if (context_.options.exact && !is_random && !candidate.has_missing && is_coarse(candidate) &&
        (group.unwritten_lane_mask >> lane & 1) == 0)
      continue;
    const std::uint32_t lane_bin_count = is_random
                                             ? set_lane_pivot(binning_, lane, candidate)
                                             : set_lane_bins(binning_, lane, candidate, budget_);
    const bool should_copy =
        !uses_pivot_kernel && lane_bin_count * kMaxBinCopies <= budget_.bin_count &&
        lane_bin_count * min_rows_per_copied_bin <= statistics_->get_row_count();
    binning_.copied_bin_count[lane] = should_copy ? lane_bin_count : 0;
    binning_.has_bin_copies |= should_copy;
    bin_count = std::max(bin_count, lane_bin_count * (should_copy ? kMaxBinCopies : 1));
    binning_.has_missing |= candidate.has_missing;
    binning_.active_lanes[dense_lane_count] = lane;
    dense_lane_count += ~group.unwritten_lane_mask >> lane & 1;
  }
  binning_.has_end_bins = budget_.end_bin_count > 0;
  binning_.active_lane_count = dense_lane_count;
  histogram_ = make_histogram(histogram_buffer_, statistics_->get_plane_count(), 1 + bin_count,
                              2 * group.matrix.width);
  if (uses_pivot_kernel) {
    context_.kernels.fill_pivot_histogram(histogram_, increments, group.matrix, binning_,
                                          statistics_->get_scan_parameters().totals);
  } else {
    context_.kernels.fill_histogram(histogram_, increments, group.matrix, binning_);
  }
  for (std::uint32_t lanes = group.unwritten_lane_mask; lanes != 0; lanes &= lanes - 1)
    add_sparse_entries(group, std::countr_zero(lanes));
}

void HistogramSplitter::add_sparse_entries(const LaneGroup& group, std::uint32_t lane) {
  const Candidate& candidate = group.candidates[lane];
  const std::uint64_t* const totals = statistics_->get_scan_parameters().totals;
  zero_sums_.assign(totals, totals + histogram_.plane_count);
  const auto get_elements = [&, histogram = histogram_, shift = candidate.shift](Code code) {
    return histogram.values +
           get_element_offset(histogram, binning_, lane, reduce_code(code, shift));
  };
  const std::span<const SparseNode::Entry> entries = group.sparse_entries[lane];
  statistics_->for_each_row_increment(
      entries.size(), [=](std::size_t i) { return entries[i].row; },
      [=, stride = histogram_.plane_stride, zero_sums = zero_sums_.data()](
          std::size_t i, std::size_t plane, std::uint64_t value) {
        get_elements(entries[i].code)[plane * stride] += value;
        zero_sums[plane] -= value;
      });
  const bool has_zeros = entries.size() < group.matrix.row_count;
  const Code zero_code = reader_.get_sparse_node()->get_zero_code(candidate.feature);
  for (std::size_t plane = 0; plane < histogram_.plane_count; ++plane) {
    if (has_zeros) get_elements(zero_code)[plane * histogram_.plane_stride] += zero_sums_[plane];
    get_histogram_element(histogram_, plane, 0, 2 * lane + 1) =
        get_histogram_element(histogram_, plane, 0, 2 * lane);
  }
}

void HistogramSplitter::scan_histogram(const LaneGroup& group) {
  ScanColumns columns{
      .count = 2 * group.lane_count, .has_missing = binning_.has_missing, .direction = {}};
  for (std::size_t lane = 0; context_.monotonic_constraints != nullptr && lane < kMaxLanes;
       ++lane) {
    // The upper column is scanned in descending order.
    columns.direction[2 * lane] = context_.monotonic_constraints[group.candidates[lane].feature];
    columns.direction[2 * lane + 1] = -columns.direction[2 * lane];
  }
  context_.kernels.scan_histogram(histogram_, statistics_->get_scan_parameters(), columns,
                                  scan_result_);
  for (std::uint32_t lane = 0; lane < group.lane_count; ++lane)
    lane_gains_[lane] = std::max(scan_result_.gain[2 * lane], scan_result_.gain[2 * lane + 1]);
}

std::uint32_t HistogramSplitter::get_best_column(std::uint32_t lane) const {
  return 2 * lane + (scan_result_.gain[2 * lane + 1] > scan_result_.gain[2 * lane] ? 1 : 0);
}

std::uint32_t HistogramSplitter::find_best_lane(const LaneGroup& group) const {
  std::uint32_t best_lane = 0;
  double max_gain = kNoValidSplitGain;
  for (std::uint32_t lane = 0; lane < group.lane_count; ++lane) {
    const double gain = lane_gains_[lane] * group.candidates[lane].gain_multiplier;
    best_lane = gain > max_gain ? lane : best_lane;
    max_gain = std::max(max_gain, gain);
  }
  return best_lane;
}

LaneSplit HistogramSplitter::get_scanned_split(const LaneGroup& group, std::uint32_t lane) const {
  if (lane_gains_[lane] == kNoValidSplitGain) return {};
  const std::uint32_t column = get_best_column(lane);
  const std::uint32_t encoded_split = scan_result_.encoded_split[column];
  return {.gain = lane_gains_[lane],
          .rule = {get_bin_threshold(binning_, column, encoded_split / 2),
                   group.candidates[lane].has_missing && encoded_split % 2 == column % 2}};
}

bool HistogramSplitter::should_refine_best_lane(std::uint32_t lane) const {
  const bool is_near_end = scan_result_.encoded_split[get_best_column(lane)] / 2 <= kMaxRefinedBin;
  return statistics_->get_row_count() >= kMinRefinedRows &&
         (is_near_end || context_.has_growth_limits);
}

void HistogramSplitter::add_refinement_window(const Candidate& candidate, std::uint32_t lane) {
  // Index the bins by ascending code: the lower column, then the upper column in reverse.
  const std::uint32_t half_count = histogram_.bin_count - 1;
  const auto get_element = [&](std::size_t plane, std::uint32_t index) {
    return index < half_count
               ? get_histogram_element(histogram_, plane, index + 1, 2 * lane)
               : get_histogram_element(histogram_, plane, 2 * half_count - index, 2 * lane + 1);
  };
  const auto is_empty = [&](std::uint32_t index) {
    for (std::size_t plane = 0; plane < histogram_.plane_count; ++plane) {
      if (get_element(plane, index) != 0) return false;
    }
    return true;
  };
  const auto get_threshold_before = [&](std::uint32_t index) {
    return index <= half_count ? get_bin_threshold(binning_, 2 * lane, index)
                               : get_bin_threshold(binning_, 2 * lane + 1, 2 * half_count - index);
  };
  std::uint32_t first = 0;
  Code min_code = candidate.min_code;
  Code max_code = candidate.max_code;
  if (!context_.options.exact && lane_gains_[lane] != kNoValidSplitGain) {
    // Extend the window to the nearest nonempty bin on each side of the best bin edge.
    const std::uint32_t column = get_best_column(lane);
    const std::uint32_t bin = scan_result_.encoded_split[column] / 2;
    first = column % 2 == 0 ? bin : 2 * half_count - bin;
    std::uint32_t end = first;
    while (first > 0 && is_empty(--first)) {
    }
    while (end < 2 * half_count && is_empty(end++)) {
    }
    min_code = get_threshold_before(first) + 1;
    max_code = get_threshold_before(end);
  }
  const auto sums = refiner_.add_lane(lane, min_code, max_code);
  for (std::size_t plane = 0; plane < histogram_.plane_count; ++plane) {
    sums.missing_sums[plane] = get_histogram_element(histogram_, plane, 0, 2 * lane);
    for (std::uint32_t index = 0; index < first; ++index)
      sums.prefix_sums[plane] += get_element(plane, index);
  }
}

/// Refines the lanes in `lane_mask` that have coarse bins, updates their `lane_gains_`, and returns
/// their mask.
std::uint32_t HistogramSplitter::refine_lanes(LaneGroup& group, std::uint32_t lane_mask) {
  if (context_.options.splitter == Splitter::random) return 0;
  std::uint32_t refined_lanes = 0;
  for (std::uint32_t lane = 0; lane < group.lane_count; ++lane) {
    const Candidate& candidate = group.candidates[lane];
    if ((lane_mask >> lane & 1) == 0 || candidate.is_constant() || !is_coarse(candidate)) continue;
    if (refined_lanes == 0) refiner_.start_group(*statistics_, group);
    refined_lanes |= 1U << lane;
    group.write_lane_codes(lane, reader_);
    add_refinement_window(candidate, lane);
  }
  if (refined_lanes == 0) return 0;
  // Limit the block size, so that the O(bins * channels) scan cost stays proportional to the row
  // count, and the histogram fits in the L1 cache.
  constexpr std::uint32_t kMaxCodesPerBlock = 96;
  refiner_.search_lanes(
      std::clamp(2 * statistics_->get_row_count() / statistics_->get_channel_count(), 2 * kMinBins,
                 kMaxCodesPerBlock));
  for (std::uint32_t lanes = refined_lanes; lanes != 0; lanes &= lanes - 1)
    lane_gains_[std::countr_zero(lanes)] = refiner_.get_gain(std::countr_zero(lanes));
  return refined_lanes;
}

std::optional<HistogramSplitter::Result> HistogramSplitter::find_best_split(LaneGroup& group,
                                                                            Priority min_priority) {
  fill_histogram(group);
  scan_histogram(group);
  // Recompute each gain from the real weights. Extra trees have one threshold per feature, so a
  // gain distorted by clamped weights would eliminate the feature. The scan still determines which
  // splits are valid.
  if (statistics_->has_clamped_weights() && context_.options.splitter == Splitter::random &&
      context_.is_regression && context_.criterion.is_shift_invariant) {
    for (std::uint32_t lane = 0; lane < group.lane_count; ++lane) {
      if (lane_gains_[lane] == kNoValidSplitGain) continue;
      group.write_lane_codes(lane, reader_);
      lane_gains_[lane] = statistics_->compute_unquantized_gain(
          group.matrix.codes + lane, group.matrix.width, get_scanned_split(group, lane).rule);
    }
  }
  std::uint32_t lane = find_best_lane(group);
  // At the root, refine all lanes, so that a coarse bin edge cannot make a worse feature outscore a
  // feature that separates the rows perfectly.
  const bool always_refines = context_.options.exact || is_root_;
  const bool is_preferred = always_refines || lane_gains_[lane] != kNoValidSplitGain;
  if (!is_preferred && min_priority.is_preferred) return {};
  std::uint32_t refined_lanes = 0;
  if (always_refines || !is_preferred) {
    refined_lanes = refine_lanes(group, ~0U);
    lane = find_best_lane(group);
  }
  const Priority priority{is_preferred, lane_gains_[lane] * group.candidates[lane].gain_multiplier};
  if (lane_gains_[lane] == kNoValidSplitGain || !priority.exceeds(min_priority)) return {};
  if (refined_lanes == 0 && should_refine_best_lane(lane))
    refined_lanes = refine_lanes(group, 1U << lane);
  const bool is_refined = (refined_lanes >> lane & 1) != 0;
  return Result{lane, is_refined ? refiner_.apply_split(lane) : get_scanned_split(group, lane),
                priority};
}

}  // namespace weald
