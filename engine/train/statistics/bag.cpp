#include "train/statistics/bag.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weald {
namespace {

constexpr int kMaxWeightBits = 12;
// Real weights that round to fewer steps than this are too coarse for single-precision search.
constexpr double kMinWeightSteps = 16;

/// Returns the bit width of the largest count.
template <class Count>
int count_used_bits(std::span<Count> counts) {
  Count bits = 0;
  for (const Count count : counts) bits |= count;
  return static_cast<int>(std::bit_width(bits));
}

}  // namespace

Bag::Bag(const TrainingContext& context, const BagSampler& bag_sampler)
    : context_(context),
      bag_sampler_(bag_sampler),
      counts_(context.data.row_count),
      rows_(row_buffer_.allocate_rows(context.data.row_count, context.output_count)) {}

void Bag::sample_rows(std::uint32_t tree_index) {
  sample_ = {.row_codes = context_.data.row_codes.data(),
             .targets = context_.is_regression ? context_.data.targets.data() : nullptr};
  collect_rows(tree_index);
  sample_.weight_encoding.needs_double_precision |= context_.options.exact;
  if (!context_.is_regression) return add_labels();
  // SortedTargets sorts by the quantized targets in either precision.
  if (!sample_.weight_encoding.needs_double_precision || context_.criterion.has_median_leaves)
    target_scale_ = quantize_targets(context_, sample_, rows_).value_or(TargetScale{});
}

void Bag::release_counts() {
  counts_ = {};
  wide_counts_ = {};
  original_weights_ = {};
}

/// Fills `rows_` with the in-bag rows, using their `counts` as weights.
void Bag::collect_counted_rows(int weight_bits, const auto* counts) {
  std::uint32_t* const sample_indices = rows_.sample_indices;
  std::uint32_t* const statistics = get_statistics(rows_, 0).data();
  std::size_t in_bag_count = 0;
  std::uint64_t total_count = 0;
  for (std::uint32_t row = 0; const std::uint32_t original : context_.data.original_row_indices) {
    const std::uint32_t count = counts[original];
    sample_indices[in_bag_count] = row++;
    statistics[in_bag_count] = count;
    in_bag_count += static_cast<std::size_t>(count > 0);
    total_count += count;
  }
  rows_.row_count = static_cast<std::uint32_t>(in_bag_count);
  weight_ = static_cast<double>(total_count);
  sample_.weight_encoding = {.weight_bits = weight_bits};
}

void Bag::collect_rows(std::uint32_t tree_index) {
  bag_sampler_.sample_bag(tree_index, counts_.span());
  const int byte_count_bits = count_used_bits(counts_.span());
  const bool may_be_saturated = byte_count_bits == 8;
  if (!may_be_saturated && !bag_sampler_.has_real_weights())
    return collect_counted_rows(byte_count_bits, counts_.data());
  wide_counts_.ensure_capacity(counts_.size());
  if (may_be_saturated) {
    bag_sampler_.sample_bag(tree_index, wide_counts_.span());
  } else {
    std::ranges::copy(counts_.span(), wide_counts_.data());
  }
  if (bag_sampler_.has_real_weights()) return collect_weighted_rows();
  const int weight_bits = count_used_bits(wide_counts_.span());
  weight_bits > kMaxWeightBits ? collect_weighted_rows()
                               : collect_counted_rows(weight_bits, wide_counts_.data());
}

void Bag::collect_weighted_rows() {
  const PreparedData& data = context_.data;
  original_weights_.ensure_capacity(data.row_count);
  weights_.ensure_capacity(data.row_count);
  sample_.weights = weights_.data();
  bag_sampler_.compute_sample_weights(wide_counts_.span(), original_weights_.span());
  std::uint32_t in_bag_count = 0;
  for (std::uint32_t row = 0; row < data.row_count; ++row) {
    weights_[row] = original_weights_[data.original_row_indices[row]];
    rows_.sample_indices[in_bag_count] = row;
    in_bag_count += static_cast<std::uint32_t>(weights_[row] > 0);
  }
  rows_.row_count = in_bag_count;
  double max_weight = 0;
  weight_ = 0;
  for (const std::uint32_t row : get_sample_indices(rows_)) {
    max_weight = std::max(max_weight, weights_[row]);
    weight_ += weights_[row];
  }
  // A power-of-two step keeps integer weights exact.
  const int exponent = std::max(std::ilogb(max_weight) + 1 - kMaxWeightBits, -1022);
  const double steps_per_weight = std::ldexp(1.0, -exponent);
  bool is_too_coarse = false;
  for (std::uint32_t i = 0; i < in_bag_count; ++i) {
    const double steps = weights_[rows_.sample_indices[i]] * steps_per_weight;
    const auto rounded = std::min(static_cast<int>(2 * steps + 1) / 2, (1 << kMaxWeightBits) - 1);
    is_too_coarse |= steps < kMinWeightSteps && steps != std::max(rounded, 1);
    get_statistics(rows_, 0)[i] = rounded;
  }
  sample_.weight_encoding = {
      .weight_bits = kMaxWeightBits,
      .weight_step = std::ldexp(1.0, exponent),
      .needs_double_precision = is_too_coarse || context_.options.min_weight_fraction_leaf > 0};
}

/// Adds the labels to the statistics. On entry, the statistics of the first output must hold only
/// the weights.
void Bag::add_labels() {
  const std::size_t output_count = context_.output_count;
  const int weight_bits = sample_.weight_encoding.weight_bits;
  const auto weights = get_statistics(rows_, 0);
  const auto sample_indices = get_sample_indices(rows_);
  for (std::size_t output = output_count; output-- > 0;) {
    const std::uint32_t* const labels = context_.data.labels.data() + output;
    const auto statistics = get_statistics(rows_, output);
    for (std::size_t i = 0; i < statistics.size(); ++i)
      statistics[i] = labels[sample_indices[i] * output_count] << weight_bits | weights[i];
  }
}

}  // namespace weald
