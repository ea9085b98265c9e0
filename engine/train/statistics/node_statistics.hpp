#pragma once

// The fixed-point values that the rows of one node add to its histograms.

#include <cstdint>
#include <span>
#include <vector>

#include "train/statistics/sample_view.hpp"
#include "train/statistics/target_quantizer.hpp"

namespace weald {

/// Quantizes the weights and targets of one node at a time, relative to that node's range. Integer
/// sums are exact, so they are independent of row order.
///
/// Single precision reads the rows' statistics with SIMD. Double precision reads the real weights
/// and targets, and is used for `options.exact` and for nodes whose sums do not fit in 31 bits.
class NodeStatistics {
 public:
  explicit NodeStatistics(const TrainingContext& context);

  /// Computes the increments of `rows`. Returns false if the regression targets are constant. If
  /// `scale` is not null and the quantized targets are too coarse for this node, requantizes the
  /// statistics of `rows` in place and updates `scale`.
  bool load_node(const SampleView& sample, const NodeRows& rows, TargetScale* scale);
  /// Reloads the current node in double precision. Returns false if the regression targets are
  /// constant.
  bool load_double_precision();

  /// False if the scan cannot enforce `min_samples_leaf`, because the row count and the weight do
  /// not fit in one channel. The scan then compares each child's weight with `min_samples_leaf`.
  bool has_row_counts() const { return has_row_counts_; }
  /// True if some real weight was rounded up to one step.
  bool has_clamped_weights() const { return has_clamped_weights_; }

  const SampleView& get_sample() const { return *sample_; }
  const NodeRows& get_rows() const { return rows_; }
  std::uint32_t get_row_count() const { return rows_.row_count; }
  std::uint32_t get_channel_count() const { return parameters_.channel_count; }
  std::uint32_t get_plane_count() const {
    return parameters_.is_double_precision ? get_channel_count() : (get_channel_count() + 1) / 2;
  }
  const RowIncrements& get_increments() const { return increments_; }
  const SplitScanParameters& get_scan_parameters() const { return parameters_; }

  /// Sets the bounds on each child's real weight and mean.
  void set_constraints(double min_weight, double min_mean, double max_mean);

  /// Calls add(plane, increment) for each increment of `row`.
  template <class Add>
  void for_each_increment(std::size_t row, Add add) const {
    for (std::size_t array = 0, i = row; array < increments_.array_count;
         ++array, i += increments_.stride) {
      add(increments_.planes == nullptr ? array : increments_.planes[i], increments_.values[i]);
    }
  }

  /// Calls add(i, plane, increment) for each increment of row get_row(i), for each i < `count`.
  template <class GetRow, class Add>
  void for_each_row_increment(std::size_t count, GetRow get_row, Add add) const {
    for (std::size_t array = 0; array < increments_.array_count; ++array) {
      const std::uint64_t* const values = increments_.values + array * increments_.stride;
      const std::uint32_t* const planes =
          increments_.planes == nullptr ? nullptr : increments_.planes + array * increments_.stride;
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t row = get_row(i);
        add(i, planes == nullptr ? array : planes[row], values[row]);
      }
    }
  }

  /// Calls visit(channel, sum) for each channel in `element` of `plane`. `sum` is a weight or a
  /// target sum, in quantization steps.
  template <class Visitor>
  void for_each_channel(std::uint32_t plane, std::uint64_t element, Visitor visit) const {
    const auto visit_channel = [&](std::uint32_t channel, std::uint64_t sum) {
      if (!parameters_.has_target_sums || channel == 0)
        sum &= (std::uint64_t{1} << parameters_.weight_bits) - 1;
      visit(channel, static_cast<double>(static_cast<std::int64_t>(sum)));
    };
    if (parameters_.is_double_precision) return visit_channel(plane, element);
    visit_channel(2 * plane, static_cast<std::uint32_t>(element));
    if (2 * plane + 1 < get_channel_count()) visit_channel(2 * plane + 1, element >> 32);
  }

  /// Converts a classification `gain` from the scan to impurity decrease times real weight.
  double convert_gain(double gain) const {
    return context_.convert_gain(gain, weight_step_, parameters_.has_target_sums);
  }
  /// The squared-error gain, in the scan's units, from the real weights and targets.
  double compute_unquantized_gain(const SearchCode* codes, std::size_t code_stride,
                                  SplitRule rule) const;

 private:
  struct ValueSummary {
    std::uint32_t max_range;  ///< The maximum over the outputs.
    std::uint32_t max_value;
    std::uint64_t weight;
  };

  void allocate_increments(std::uint32_t array_count, bool has_planes);
  ValueSummary find_value_ranges();
  void encode_single_precision(const ValueSummary& range);
  void encode_count_weights();
  void encode_labels(auto get_count_weight);
  void encode_class_runs();
  bool encode_real_targets();
  bool encode_real_targets_with(auto get_target);
  void sum_count_channels();

  const TrainingContext& context_;
  const SampleView* sample_ = nullptr;
  NodeRows rows_{};
  SplitScanParameters parameters_;
  RowIncrements increments_{};
  bool has_row_counts_ = true;
  bool has_clamped_weights_ = false;
  double weight_step_ = 1;
  TargetScale target_scale_;  ///< The scale of the histogram's target sums.

  Buffer<std::uint64_t> increment_values_;
  Buffer<std::uint32_t> increment_planes_;
  std::vector<std::uint64_t> totals_;            ///< By plane.
  std::vector<std::int32_t> value_offsets_;      ///< By output.
  std::vector<double> origins_;                  ///< By output.
  std::vector<std::uint32_t> label_to_channel_;  ///< kNoChannel between calls.
  std::vector<std::uint32_t> channel_to_label_;
};

}  // namespace weald
