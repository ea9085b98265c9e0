#include "train/split/median_screen.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weald {
namespace {

// Search weights in these steps sum to at most 2^28, so add_gains() can use 32-bit integers.
constexpr double kScreenWeightStep = 0x1p22;
// A count-weight has the weight in its low half.
constexpr int kScreenCountShift = 32;
// The bounds of the intervals, as fractions of the rows on either side of the median. A weak split
// moves the children's medians by few ranks, so the intervals near the median are narrow.
constexpr std::array kIntervalBounds{-0.99, -0.85, -0.62, -0.4, -0.22, -0.1, -0.03,
                                     0.03,  0.1,   0.22,  0.4,  0.62,  0.85, 0.99};

/// Replaces each element by the sum over the planes and bins up to its own.
void accumulate_planes_and_bins(const Histogram histogram) {
  const std::size_t element_count = std::size_t{histogram.bin_count} * histogram.width;
  for (std::size_t plane = 0; plane < histogram.plane_count; ++plane) {
    std::uint64_t* const elements = histogram.values + plane * histogram.plane_stride;
    const std::size_t width = histogram.width;
#pragma omp simd safelen(kMaxLanes)
    for (std::size_t i = width; i < element_count; ++i) elements[i] += elements[i - width];
    if (plane == 0) continue;
    const std::uint64_t* const previous_elements = elements - histogram.plane_stride;
#pragma omp simd
    for (std::size_t i = 0; i < element_count; ++i) elements[i] += previous_elements[i];
  }
}

/// Removes bin 0 from the sums of accumulate_planes_and_bins().
void subtract_missing_bin(const Histogram histogram) {
  for (std::size_t plane = 0; plane < histogram.plane_count; ++plane) {
    std::uint64_t* const missing_bin = histogram.values + plane * histogram.plane_stride;
    for (std::size_t bin = histogram.bin_count; bin-- > 0;) {
      for (std::size_t column = 0; column < histogram.width; ++column)
        missing_bin[bin * histogram.width + column] -= missing_bin[column];
    }
  }
}

}  // namespace

void MedianScreen::assign_levels(std::size_t output) {
  static_assert(kIntervalBounds.size() == kMaxGapCount + 1);
  const auto targets = node_.get_targets(output);
  const auto rows = node_.get_rows(output);
  const std::uint32_t median_rank = node_.get_median_rank(output).rank;
  const auto get_bound = [&](double fraction) {
    const std::size_t side_count = fraction < 0 ? median_rank : targets.size() - 1 - median_rank;
    return targets[std::lround(median_rank + fraction * static_cast<double>(side_count))].target;
  };
  std::uint32_t* const row_levels = &row_levels_[output * (targets.size() + kPadding)];
  Levels& levels = levels_[output];
  std::uint32_t level = 0;
  std::size_t rank = 0;
  std::int32_t weight = 0;
  const auto add_rows_up_to = [&](double max_target) {
    for (; rank < targets.size() && targets[rank].target <= max_target; ++rank) {
      const auto row_weight = static_cast<std::int32_t>(targets[rank].weight / kScreenWeightStep);
      row_count_weights_[rows[rank]] = (std::uint64_t{1} << kScreenCountShift) + row_weight;
      row_levels[rows[rank]] = level;
      weight += row_weight;
    }
  };
  double high = get_bound(kIntervalBounds[0]);
  for (const double fraction : std::span(kIntervalBounds).subspan(1)) {
    const double low = std::exchange(high, get_bound(fraction));
    if (low == high) continue;
    add_rows_up_to((low + high) / 2);
    levels.interval_widths[level] = high - low;
    levels.weights_below[level++] = weight;
    max_interval_width_ = std::max(max_interval_width_, high - low);
  }
  add_rows_up_to(targets.back().target);
  levels.gap_count = level;
  node_weight_ = weight;
}

void MedianScreen::start_node(const ChildLimits& limits) {
  // Fewer bins, above all at the ends of the range, raise the test error.
  constexpr std::uint32_t kMinBinCount = 24;
  constexpr std::uint32_t kEndBinCount = 12;
  constexpr std::uint32_t kRowsPerBin = 8;
  constexpr std::uint32_t kMinRowsPerEndBin = 3;
  const std::uint32_t half_row_count = node_.get_row_count() / 2;
  limits_ = limits;
  budget_ = {std::clamp(half_row_count / kRowsPerBin, kMinBinCount, kMaxBinCount), kEndBinCount,
             half_row_count / std::max(kMinRowsPerEndBin, limits.min_row_count / 2)};
  const std::size_t stride = node_.get_row_count() + kPadding;
  reserve_elements(row_count_weights_, stride);
  reserve_elements(row_levels_, stride * levels_.size());
  max_interval_width_ = 0;
  for (std::size_t output = 0; output < levels_.size(); ++output) assign_levels(output);
}

/// `histogram` has cumulative sums. A gain of 1 is max_interval_width_ * kScreenWeightStep / 4.
void MedianScreen::add_gains(const Histogram& histogram, const Levels& levels,
                             Children& children) const {
  const std::size_t element_count = std::size_t{histogram.bin_count} * histogram.width;
  const std::uint64_t* const totals = histogram.values + levels.gap_count * histogram.plane_stride;
  std::copy_n(totals, element_count, children.count_weights.begin());
  for (std::size_t gap = 0; gap < levels.gap_count; ++gap) {
    const std::uint64_t* const sums = histogram.values + gap * histogram.plane_stride;
    const std::int32_t balance = 2 * levels.weights_below[gap] - node_weight_;
    const float radius = std::abs(static_cast<float>(balance));
    const auto width = static_cast<float>(levels.interval_widths[gap] / max_interval_width_);
#pragma omp simd
    for (std::size_t i = 0; i < element_count; ++i) {
      const auto child_balance = static_cast<std::int32_t>(2 * sums[i] - totals[i]);
      const float excess = std::abs(static_cast<float>(2 * child_balance - balance)) - radius;
      // This is twice max(excess, 0), in a form that compilers vectorize.
      children.gains[i] += width * (excess + std::abs(excess));
    }
  }
}

void MedianScreen::keep_max_gains(const Histogram& histogram, const Children& children,
                                  std::array<double, kMaxLanes>& max_gains) const {
  // The weights were rounded down, so a child that passes has at least `limits_.min_weight`.
  const auto min_weight =
      static_cast<std::int32_t>(std::ceil(limits_.min_weight / kScreenWeightStep));
  const std::uint32_t row_count = node_.get_row_count();
  const std::size_t column_mask = histogram.width - 1;
  for (std::size_t i = 0; i < std::size_t{histogram.bin_count} * histogram.width; ++i) {
    const auto weight = static_cast<std::int32_t>(children.count_weights[i]);
    const auto count = static_cast<std::uint32_t>(children.count_weights[i] >> kScreenCountShift);
    if (std::min(weight, node_weight_ - weight) < min_weight ||
        std::min(count, row_count - count) < limits_.min_row_count)
      continue;
    double& max_gain = max_gains[(i & column_mask) / 2];
    max_gain = std::max<double>(max_gain, children.gains[i]);
  }
}

std::array<double, kMaxLanes> MedianScreen::estimate_gains(const LaneGroup& group,
                                                           std::uint32_t lane_mask) {
  Binning binning{};
  binning.has_end_bins = true;
  std::uint32_t bin_count = 0;
  for (; lane_mask != 0; lane_mask &= lane_mask - 1) {
    const int lane = std::countr_zero(lane_mask);
    bin_count = std::max(bin_count, set_lane_bins(binning, lane, group.candidates[lane], budget_));
    binning.has_missing |= group.candidates[lane].has_missing;
    binning.active_lanes[binning.active_lane_count++] = lane;
  }
  const auto variants = std::span(children_).first(binning.has_missing ? 2 : 1);
  const std::uint32_t width = 2 * group.matrix.width;
  for (Children& children : variants)
    std::fill_n(children.gains.begin(), (1 + bin_count) * width, 0.0F);
  const std::size_t stride = node_.get_row_count() + kPadding;
  Histogram histogram{};
  for (std::size_t output = 0; output < levels_.size(); ++output) {
    const Levels& levels = levels_[output];
    histogram = make_histogram(histogram_buffer_, levels.gap_count + 1, 1 + bin_count, width);
    context_.kernels.fill_histogram(
        histogram, {row_count_weights_.data(), &row_levels_[output * stride], stride, 1},
        group.matrix, binning);
    accumulate_planes_and_bins(histogram);
    add_gains(histogram, levels, children_[0]);
    if (!binning.has_missing) continue;
    subtract_missing_bin(histogram);
    add_gains(histogram, levels, children_[1]);
  }
  std::array<double, kMaxLanes> gains{};
  for (const Children& children : variants) keep_max_gains(histogram, children, gains);
  for (double& gain : gains) gain *= max_interval_width_ * kScreenWeightStep / 4;
  return gains;
}

}  // namespace weald
