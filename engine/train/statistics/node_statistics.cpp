#include "train/statistics/node_statistics.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/model.hpp"
#include "train/statistics/node_summary.hpp"

namespace weald {
namespace {

constexpr std::uint32_t kNoChannel = ~0U;
constexpr int kSinglePrecisionBits = 31;
// The maximum total weight of a node in single precision. In regression, the limit leaves 10 bits
// for each row's target.
constexpr std::uint64_t kMaxClassificationWeight = (1 << 30) - 1;
constexpr std::uint64_t kMaxRegressionWeight = (1 << 21) - 1;

int count_bits(std::uint64_t value) {
  return static_cast<int>(std::bit_width(value));
}

}  // namespace

NodeStatistics::NodeStatistics(const TrainingContext& context)
    : context_(context),
      parameters_(),
      totals_(get_prediction_width(context.data.schema) + 1),
      value_offsets_(context.output_count),
      origins_(context.output_count),
      label_to_channel_(context.total_class_count, kNoChannel) {
  parameters_.gain_function = context.criterion.gain_function;
  parameters_.totals = totals_.data();
  parameters_.has_monotonic_constraints = context.monotonic_constraints != nullptr;
}

void NodeStatistics::allocate_increments(std::uint32_t array_count, bool has_planes) {
  const std::size_t stride = rows_.row_count + kPadding;
  // Bag sizes vary slightly; the extra capacity avoids reallocating for each larger bag.
  const auto reserve = [&](auto& buffer) {
    if (buffer.size() < stride * array_count)
      buffer.ensure_capacity((stride + stride / 32) * array_count);
    return buffer.data();
  };
  increments_ = {reserve(increment_values_), has_planes ? reserve(increment_planes_) : nullptr,
                 stride, array_count};
}

/// Returns the maximum value range, the maximum value and the total weight of the node. In
/// regression, also sets `value_offsets_` to the negated minimum of each output.
NodeStatistics::ValueSummary NodeStatistics::find_value_ranges() {
  ValueSummary result{};
  for (std::size_t output = 0; output < (context_.is_regression ? rows_.output_count : 1);
       ++output) {
    const ValueRange range =
        context_.kernels.find_value_range(get_statistics(rows_, output).data(), rows_.row_count,
                                          sample_->weight_encoding.weight_bits);
    if (context_.is_regression)
      value_offsets_[output] = -static_cast<std::int32_t>(range.min_value);
    result = {std::max(result.max_range, range.max_value - range.min_value),
              std::max(result.max_value, range.max_value), range.weight};
  }
  return result;
}

bool NodeStatistics::load_node(const SampleView& sample, const NodeRows& rows, TargetScale* scale) {
  sample_ = &sample;
  rows_ = rows;
  const WeightEncoding& encoding = sample.weight_encoding;
  if (encoding.needs_double_precision) return load_double_precision();
  target_scale_ = {};
  if (!context_.is_regression) {
    // An upper bound on the weight suffices, unless the row counts need the remaining bits.
    ValueSummary range{1, 1, std::uint64_t{rows.row_count} << encoding.weight_bits};
    if (context_.min_samples_leaf > 1 || range.weight > kMaxClassificationWeight)
      range.weight = find_value_ranges().weight;
    if (range.weight > kMaxClassificationWeight) return load_double_precision();
    encode_single_precision(range);
    return true;
  }
  const bool is_shift_invariant = context_.criterion.is_shift_invariant;
  const std::uint32_t min_steps = 1U
                                  << std::min(18, kSinglePrecisionBits - encoding.weight_bits - 4);
  ValueSummary range = find_value_ranges();
  if (scale != nullptr && (is_shift_invariant ? range.max_range : range.max_value) < min_steps) {
    const auto new_scale = quantize_targets(context_, sample, rows);
    if (!new_scale) return false;
    *scale = *new_scale;
    range = find_value_ranges();
  }
  if (range.weight > kMaxRegressionWeight ||
      (!is_shift_invariant && has_dominant_offset(range.max_range, range.max_value)))
    return load_double_precision();
  if (scale != nullptr) target_scale_ = *scale;
  encode_single_precision(range);
  return true;
}

void NodeStatistics::encode_single_precision(const ValueSummary& range) {
  const std::uint32_t min_child_row_count = context_.min_samples_leaf;
  const bool packs_counts =
      min_child_row_count > 1 &&
      count_bits(rows_.row_count) + count_bits(range.weight) <= kSinglePrecisionBits;
  has_row_counts_ = min_child_row_count == 1 || packs_counts;
  has_clamped_weights_ = false;
  weight_step_ = sample_->weight_encoding.weight_step;
  parameters_.is_double_precision = false;
  parameters_.has_target_sums = context_.has_target_sums;
  parameters_.weight_bits = packs_counts ? count_bits(range.weight) : kSinglePrecisionBits;
  parameters_.min_count_weight =
      packs_counts ? min_child_row_count << parameters_.weight_bits : min_child_row_count;
  IncrementEncoding encoding{.weight_bits = sample_->weight_encoding.weight_bits,
                             .count_unit = packs_counts ? 1U << parameters_.weight_bits : 0,
                             .offsets = value_offsets_.data(),
                             .shift = 0};
  if (context_.is_regression) {
    const bool is_shift_invariant = context_.criterion.is_shift_invariant;
    encoding.shift =
        std::max(0, count_bits(is_shift_invariant ? range.max_range : range.max_value) +
                        count_bits(range.weight) - kSinglePrecisionBits);
    // Rounding up keeps a positive target positive.
    if (!is_shift_invariant) std::ranges::fill(value_offsets_, (1 << encoding.shift) - 1);
    if (is_shift_invariant) target_scale_.origin -= value_offsets_[0] * target_scale_.step;
    target_scale_.step *= 1 << encoding.shift;
  }
  if (context_.has_target_sums) {
    parameters_.channel_count = rows_.output_count + 1;
    parameters_.count_channel_count = 1;
    allocate_increments(get_plane_count(), false);
    context_.kernels.encode_target_sums(rows_, encoding, increments_, totals_.data());
  } else if (rows_.output_count == 1) {
    allocate_increments(1, true);
    parameters_.channel_count = parameters_.count_channel_count =
        context_.kernels.encode_sorted_labels(rows_, encoding, increments_, totals_.data());
    if (get_plane_count() == 1) increments_.planes = nullptr;
  } else {
    allocate_increments(rows_.output_count, true);
    encode_labels([&, statistics = get_statistics(rows_, 0)](std::size_t row) {
      return (statistics[row] & sample_->weight_encoding.get_weight_mask()) + encoding.count_unit;
    });
  }
  sum_count_channels();
}

void NodeStatistics::sum_count_channels() {
  std::uint64_t sum = 0;
  for (std::uint32_t channel = 0; channel < parameters_.count_channel_count; ++channel) {
    sum += parameters_.is_double_precision
               ? totals_[channel]
               : static_cast<std::uint32_t>(totals_[channel / 2] >> channel % 2 * 32);
  }
  assert(sum >> (parameters_.is_double_precision ? 62 : kSinglePrecisionBits) == 0);
  parameters_.count_weight = sum;
}

/// Assigns channels to the classes in order of first appearance, and writes `increments_` and
/// `totals_`. get_count_weight(row) may read the first array of increments, which is written last.
void NodeStatistics::encode_labels(auto get_count_weight) {
  const int weight_bits = sample_->weight_encoding.weight_bits;
  const std::uint32_t half_mask = parameters_.is_double_precision ? 0 : 1;
  channel_to_label_.clear();
  for (std::size_t output = 0; output < rows_.output_count; ++output) {
    for (const std::uint32_t statistic : get_statistics(rows_, output)) {
      std::uint32_t& channel = label_to_channel_[statistic >> weight_bits];
      if (channel != kNoChannel) continue;
      channel = static_cast<std::uint32_t>(channel_to_label_.size());
      channel_to_label_.push_back(statistic >> weight_bits);
    }
    parameters_.channel_count = static_cast<std::uint32_t>(channel_to_label_.size());
    if (output == 0) parameters_.count_channel_count = parameters_.channel_count;
  }
  std::fill_n(totals_.begin(), get_plane_count(), 0);
  for (std::size_t output = rows_.output_count; output-- > 0;) {
    const auto statistics = get_statistics(rows_, output);
    for (std::size_t row = 0, i = output * increments_.stride; row < statistics.size();
         ++row, ++i) {
      const std::uint32_t channel = label_to_channel_[statistics[row] >> weight_bits];
      const std::uint64_t increment = std::uint64_t{get_count_weight(row)}
                                      << (channel & half_mask) * 32;
      increments_.values[i] = increment;
      increments_.planes[i] = channel >> half_mask;
      totals_[channel >> half_mask] += increment;
    }
  }
  for (const std::uint32_t label : channel_to_label_) label_to_channel_[label] = kNoChannel;
}

/// Assigns one channel to each class, and writes `increments_.planes` and `totals_`. Requires a
/// single output, rows sorted by label, and count-weights in `increments_.values`.
void NodeStatistics::encode_class_runs() {
  const auto statistics = get_statistics(rows_, 0);
  const std::uint32_t weight_mask = sample_->weight_encoding.get_weight_mask();
  const std::uint64_t* const values = increments_.values;
  std::uint32_t* const planes = increments_.planes;
  std::uint64_t* const totals = totals_.data();
  std::uint32_t channel = 0;
  std::uint64_t sum = 0;
  // Store cumulative sums in `totals`, which needs no branch, and take their differences below.
  for (std::size_t row = 0; row < statistics.size(); ++row) {
    channel += static_cast<std::uint32_t>((statistics[row] ^ statistics[row - (row > 0 ? 1 : 0)]) >
                                          weight_mask);
    planes[row] = channel;
    totals[channel] = sum += values[row];
  }
  parameters_.channel_count = parameters_.count_channel_count = channel + 1;
  std::adjacent_difference(totals, totals + channel + 1, totals);
}

bool NodeStatistics::load_double_precision() {
  has_row_counts_ = true;
  target_scale_ = {};
  parameters_.is_double_precision = true;
  parameters_.has_target_sums = context_.is_regression;
  // The weight uses all bits that the row count does not need, up to 51 so that its conversion to
  // double is exact.
  parameters_.weight_bits = std::min(51, 62 - count_bits(context_.data.row_count));
  parameters_.min_count_weight = std::uint64_t{context_.min_samples_leaf}
                                 << parameters_.weight_bits;
  allocate_increments(rows_.output_count + (context_.is_regression ? 1 : 0),
                      !context_.is_regression);
  encode_count_weights();
  if (context_.is_regression) {
    parameters_.channel_count = rows_.output_count + 1;
    parameters_.count_channel_count = 1;
    if (!encode_real_targets()) return false;
  } else {
    rows_.output_count == 1
        ? encode_class_runs()
        : encode_labels([&](std::size_t row) { return increments_.values[row]; });
  }
  sum_count_channels();
  return true;
}

/// Writes the count-weights to the first increment array, and in regression their sum to
/// `totals_[0]`. Also sets `weight_step_` and `has_clamped_weights_`.
void NodeStatistics::encode_count_weights() {
  const std::uint64_t count_unit = std::uint64_t{1} << parameters_.weight_bits;
  const std::span count_weights(increments_.values, rows_.row_count);
  has_clamped_weights_ = false;
  weight_step_ = 1;
  if (sample_->weights == nullptr) {
    const std::uint32_t weight_mask = sample_->weight_encoding.get_weight_mask();
    std::ranges::transform(get_statistics(rows_, 0), count_weights.begin(),
                           [=](std::uint32_t word) { return count_unit + (word & weight_mask); });
  } else {
    double weight = 0;
    for (const std::uint32_t index : get_sample_indices(rows_)) weight += sample_->weights[index];
    // A power-of-two step keeps integer weights exact. One extra bit absorbs the increase from
    // rounding up.
    const int exponent = std::max(std::ilogb(weight) + 2 - parameters_.weight_bits, -1022);
    weight_step_ = std::ldexp(1.0, exponent);
    const double steps_per_weight = 1 / weight_step_;
    std::ranges::transform(get_sample_indices(rows_), count_weights.begin(), [&](auto index) {
      const double steps = sample_->weights[index] * steps_per_weight;
      has_clamped_weights_ |= steps < 1;
      return count_unit + static_cast<std::int64_t>(std::max(1.0, steps + 0.5));
    });
  }
  if (context_.is_regression) totals_[0] = std::reduce(count_weights.begin(), count_weights.end());
}

/// Quantizes get_target(row, output), and writes the weighted values to `increments_` and their
/// sums to `totals_`. Returns false if every output is constant.
bool NodeStatistics::encode_real_targets_with(auto get_target) {
  const std::size_t row_count = rows_.row_count;
  double range = 0;
  bool is_constant = true;
  for (std::size_t output = 0; output < rows_.output_count; ++output) {
    double min_target = get_target(0, output);
    double max_target = min_target;
    for (std::size_t row = 0; row < row_count; ++row) {
      min_target = std::min(min_target, get_target(row, output));
      max_target = std::max(max_target, get_target(row, output));
    }
    origins_[output] = context_.criterion.is_shift_invariant ? min_target : 0;
    range = std::max(range, max_target - origins_[output]);
    is_constant &= min_target == max_target;
  }
  if (is_constant) return false;
  const std::uint64_t weight_mask = (std::uint64_t{1} << parameters_.weight_bits) - 1;
  const auto unpack_weight = [=](std::uint64_t count_weight) {
    return static_cast<double>(static_cast<std::int64_t>(count_weight & weight_mask));
  };
  // No sum exceeds 2^51, so the scan converts each to a double exactly.
  const double steps_per_target = std::min(0x1p51 / (unpack_weight(totals_[0]) * range), 0x1p1023);
  target_scale_ = {origins_[0], 1 / steps_per_target};
  const std::uint64_t* const count_weights = increments_.values;
  for (std::size_t output = 0; output < rows_.output_count; ++output) {
    std::uint64_t* const sums = increments_.values + (output + 1) * increments_.stride;
    const double origin = origins_[output];
    std::uint64_t total = 0;
    for (std::size_t row = 0; row < row_count; ++row) {
      const double offset = get_target(row, output) - origin;
      // A positive target must stay positive, for Poisson deviance.
      total += sums[row] = std::max<std::int64_t>(
          static_cast<std::int64_t>(offset * steps_per_target * unpack_weight(count_weights[row])),
          offset > 0 ? 1 : 0);
    }
    assert(total >> 52 == 0);
    totals_[output + 1] = total;
  }
  return true;
}

bool NodeStatistics::encode_real_targets() {
  const auto get_target = [targets = sample_->targets, sample_indices = rows_.sample_indices,
                           output_count = std::size_t{rows_.output_count}](std::size_t row,
                                                                           std::size_t output) {
    return targets[sample_indices[row] * output_count + output];
  };
  if (!has_clamped_weights_) return encode_real_targets_with(get_target);
  // Clamping overstates a weight. Moving the row's target toward the mean by the same factor keeps
  // weight * (target - mean) exact, so that low-weight outliers cannot dominate the gain.
  NodeSummary summary(context_);
  summary.summarize_rows(*sample_, rows_);
  const auto get_shrunk_target = [&](std::size_t row, std::size_t output) {
    const double steps = sample_->weights[rows_.sample_indices[row]] / weight_step_;
    const double mean = summary.get_mean(output);
    const double target = get_target(row, output);
    // A zero target must stay zero, or else a Poisson leaf could predict 0.
    const bool should_shrink = steps < 1 && (context_.criterion.is_shift_invariant || target > 0);
    return should_shrink ? mean + (target - mean) * steps : target;
  };
  return encode_real_targets_with(get_shrunk_target) || encode_real_targets_with(get_target);
}

void NodeStatistics::set_constraints(double min_weight, double min_mean, double max_mean) {
  // Round the bound up to an integer, so that its conversion to float cannot admit a lower weight.
  parameters_.min_weight = min_weight > 0 ? std::ceil(min_weight / weight_step_) : 0;
  if (!parameters_.has_monotonic_constraints) return;
  // Clamp the bounds so that a float can represent them. Every quantized mean is within +/-2^60.
  const auto convert_mean = [&](double mean) {
    return std::clamp((mean - target_scale_.origin) / target_scale_.step, -0x1p60, 0x1p60);
  };
  parameters_.min_mean = convert_mean(min_mean);
  parameters_.max_mean = convert_mean(max_mean);
}

double NodeStatistics::compute_unquantized_gain(const SearchCode* codes, std::size_t code_stride,
                                                SplitRule rule) const {
  double gain = 0;
  for (std::size_t output = 0; output < rows_.output_count; ++output) {
    // Each side has its own sums, since total minus left would cancel a low-weight side to zero.
    std::array<double, 2> weights{};
    std::array<double, 2> sums{};
    for (std::size_t row = 0; row < rows_.row_count; ++row) {
      const std::size_t sample_index = rows_.sample_indices[row];
      const Code code = codes[row * code_stride];
      const bool is_right = code > rule.threshold || (rule.missing_right && code == kMissingCode);
      weights[is_right ? 1 : 0] += sample_->weights[sample_index];
      sums[is_right ? 1 : 0] += sample_->weights[sample_index] *
                                sample_->targets[sample_index * rows_.output_count + output];
    }
    gain += compute_impurity_decrease(context_.criterion,
                                      {weights[0], std::array{sums[0] / weights[0]}},
                                      {weights[1], std::array{sums[1] / weights[1]}});
  }
  return std::min(gain / weight_step_ / target_scale_.step / target_scale_.step,
                  std::numeric_limits<double>::max());
}

}  // namespace weald
