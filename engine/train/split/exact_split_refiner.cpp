#include "train/split/exact_split_refiner.hpp"

#include <algorithm>
#include <bit>

#include "train/split/binning.hpp"

namespace weald {
namespace {

constexpr std::uint32_t kMissingBin = 0;
constexpr std::uint32_t kPrefixBin = 1;

}  // namespace

void ExactSplitRefiner::start_group(const NodeStatistics& statistics, const LaneGroup& group) {
  statistics_ = &statistics;
  group_ = &group;
  columns_ = {};
  window_rows_.ensure_capacity(statistics.get_row_count() + kPadding);
  missing_sums_.ensure_capacity(std::size_t{kMaxLanes} * statistics.get_plane_count());
  prefix_sums_.ensure_capacity(missing_sums_.size());
}

ExactSplitRefiner::InitialSums ExactSplitRefiner::add_lane(std::uint32_t lane, Code min_code,
                                                           Code max_code) {
  const Candidate& candidate = group_->candidates[lane];
  const std::uint32_t column = lane_to_column_[lane] = columns_.count++;
  columns_.has_missing |= candidate.has_missing;
  if (context_.monotonic_constraints != nullptr)
    columns_.direction[column] = context_.monotonic_constraints[candidate.feature];

  const std::uint32_t row_count = context_.kernels.select_code_range(group_->matrix, lane, min_code,
                                                                     max_code, window_rows_.data());
  Buffer<SortedRow>& sorted_rows = sorted_rows_[column];
  sorted_rows.ensure_capacity(row_count);
  sort_scratch_.ensure_capacity(row_count);
  const bool has_merged_codes = candidate.shift > 0;
  const Code key_origin = has_merged_codes ? candidate.get_min_code(min_code) : min_code;
  const Code max_key =
      (has_merged_codes ? candidate.get_max_code(max_code) : max_code) - key_origin;
  const LaneCodes codes = group_->get_lane_codes(lane);
  for (std::uint32_t i = 0; i < row_count; ++i)
    sorted_rows[i] = {static_cast<std::uint32_t>(codes[window_rows_[i]] - min_code),
                      window_rows_[i]};
  if (has_merged_codes) {
    const std::span sample_indices(window_rows_.data(), row_count);
    for (std::uint32_t& row : sample_indices) row = statistics_->get_rows().sample_indices[row];
    window_codes_.ensure_capacity(row_count);
    reader_.read_full_codes(candidate.feature, sample_indices, window_codes_.data());
    for (std::uint32_t i = 0; i < row_count; ++i)
      sorted_rows[i].key = window_codes_[i] - key_origin;
  }
  if (radix_sort(context_.kernels, sorted_rows.data(), sort_scratch_.data(), row_count,
                 std::bit_ceil<std::uint32_t>(max_key + 1) - 1) == sort_scratch_.data()) {
    std::swap(sorted_rows, sort_scratch_);
  }
  windows_[column] = {lane, min_code,          key_origin, {sorted_rows.data(), row_count},
                      0,    kNoValidSplitGain, 0,          false,
                      false};

  const std::size_t plane_count = statistics_->get_plane_count();
  const InitialSums sums{missing_sums_.span().subspan(column * plane_count, plane_count),
                         prefix_sums_.span().subspan(column * plane_count, plane_count)};
  std::ranges::fill(sums.missing_sums, 0);
  std::ranges::fill(sums.prefix_sums, 0);
  return sums;
}

void ExactSplitRefiner::fill_column(const Histogram& histogram, std::uint32_t column) {
  std::uint64_t* const prefix_sums = &prefix_sums_[std::size_t{column} * histogram.plane_count];
  for (std::size_t plane = 0; plane < histogram.plane_count; ++plane) {
    get_histogram_element(histogram, plane, kMissingBin, column) =
        missing_sums_[std::size_t{column} * histogram.plane_count + plane];
    get_histogram_element(histogram, plane, kPrefixBin, column) = prefix_sums[plane];
  }
  const std::span<const SortedRow> rows = windows_[column].rows;
  std::uint32_t* const bin_ends = &bin_ends_[std::size_t{column} * histogram.bin_count];
  const std::size_t first_row_index = bin_ends[kPrefixBin] = windows_[column].scanned_count;
  // Copy `histogram`, so that the compiler need not reload its fields after each addition.
  const Histogram layout = histogram;
  // Reuse `window_rows_`, which is no longer needed, for the bin index of each row.
  std::uint32_t* const bins = window_rows_.data();
  std::size_t end_row_index = first_row_index;
  for (std::uint32_t bin = kPrefixBin, previous_key = ~0U; end_row_index < rows.size();
       ++end_row_index) {
    const SortedRow row = rows[end_row_index];
    bin += static_cast<std::uint32_t>(row.key != std::exchange(previous_key, row.key));
    if (bin == layout.bin_count) break;
    bins[end_row_index - first_row_index] = bin;
    bin_ends[bin] = static_cast<std::uint32_t>(end_row_index + 1);
  }
  windows_[column].scanned_count = static_cast<std::uint32_t>(end_row_index);
  statistics_->for_each_row_increment(
      end_row_index - first_row_index,
      [sorted = rows.data() + first_row_index](std::size_t i) { return sorted[i].index; },
      [=, elements = layout.values + column](std::size_t i, std::size_t plane,
                                             std::uint64_t value) {
        elements[plane * layout.plane_stride + std::size_t{bins[i]} * kMaxLanes] += value;
      });
  if (end_row_index == rows.size()) return;
  for (std::size_t plane = 0; plane < layout.plane_count; ++plane) {
    std::uint64_t sum = 0;
    for (std::size_t bin = kPrefixBin; bin < layout.bin_count; ++bin)
      sum += get_histogram_element(layout, plane, bin, column);
    prefix_sums[plane] = sum;
  }
}

void ExactSplitRefiner::search_lanes(std::uint32_t max_codes_per_block) {
  const auto windows = std::span(windows_).first(columns_.count);
  while (true) {
    std::uint32_t max_remaining_count = 0;
    for (const Window& window : windows) {
      max_remaining_count =
          std::max(max_remaining_count,
                   static_cast<std::uint32_t>(window.rows.size()) - window.scanned_count);
    }
    if (max_remaining_count == 0) return;
    const std::uint32_t bin_count =
        kPrefixBin + 1 + std::min(max_remaining_count, max_codes_per_block);
    const Histogram histogram =
        make_histogram(histogram_buffer_, statistics_->get_plane_count(), bin_count, kMaxLanes);
    std::fill_n(histogram.values, histogram.plane_count * histogram.plane_stride, 0);
    bin_ends_.ensure_capacity(std::size_t{kMaxLanes} * bin_count);
    for (std::uint32_t column = 0; column < columns_.count; ++column)
      fill_column(histogram, column);
    BestSplitPerColumn best;
    context_.kernels.scan_histogram(histogram, statistics_->get_scan_parameters(), columns_, best);
    for (std::uint32_t column = 0; column < columns_.count; ++column) {
      Window& window = windows[column];
      if (best.gain[column] <= window.gain) continue;
      const std::uint32_t bin = best.encoded_split[column] / 2;
      window.gain = best.gain[column];
      window.is_missing_only = bin == kMissingBin;
      window.is_missing_left = best.encoded_split[column] % 2 == 1;
      window.left_count = bin == kMissingBin ? 0 : bin_ends_[std::size_t{column} * bin_count + bin];
    }
  }
}

LaneSplit ExactSplitRefiner::apply_split(std::uint32_t lane) const {
  const Window& window = windows_[lane_to_column_[lane]];
  const Candidate& candidate = group_->candidates[lane];
  if (window.is_missing_only) return {.gain = window.gain, .rule = {kMissingCode, false}};
  const LaneCodes codes = group_->get_lane_codes(lane);
  const auto left_rows = window.rows.first(window.left_count);
  const auto right_rows = window.rows.subspan(window.left_count);
  const Code threshold = left_rows.empty() ? window.min_code - 1 : codes[left_rows.back().index];
  LaneSplit split{.gain = window.gain,
                  .rule = {threshold, candidate.has_missing && !window.is_missing_left}};
  if (candidate.shift == 0) return split;
  if (!left_rows.empty()) split.max_left_code = window.key_origin + left_rows.back().key;
  if (!right_rows.empty()) split.min_right_code = window.key_origin + right_rows.front().key;
  for (const SortedRow& row : right_rows) {
    if (codes[row.index] != threshold) break;
    ++codes[row.index];
  }
  return split;
}

}  // namespace weald
