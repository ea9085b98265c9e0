#include "train/statistics/sorted_targets.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weald {
namespace {

/// Rounds a number in [0, 2^52) to the nearest integer, without a library call.
double round_search_weight(double scaled_weight) {
  return scaled_weight + 0x1p52 - 0x1p52;
}

/// Orders each run of equal keys by get_target(row).
void sort_equal_keys(std::span<KeyIndexPair<std::uint32_t>> keyed_rows, auto get_target) {
  const auto get_sort_key = [&](KeyIndexPair<std::uint32_t> keyed_row) {
    return std::pair(get_target(keyed_row.index), keyed_row.index);
  };
  for (auto begin = keyed_rows.begin(); begin != keyed_rows.end();) {
    const auto end = std::find_if(begin, keyed_rows.end(),
                                  [&](auto keyed_row) { return keyed_row.key != begin->key; });
    if (!std::ranges::is_sorted(begin, end, {}, get_sort_key))
      std::ranges::sort(begin, end, {}, get_sort_key);
    begin = end;
  }
}

}  // namespace

void SortedTargets::load_weights(const SampleView& sample, const NodeRows& rows) {
  // Sums of quarters of search weights must be exact too.
  constexpr int kSearchWeightExponent = 49;
  const auto weights = reserve_elements(weights_, row_count_);
  const auto statistics = get_statistics(rows, 0);
  const std::uint32_t weight_mask = sample.weight_encoding.get_weight_mask();
  double total_weight = 0;
  for (std::size_t row = 0; row < weights.size(); ++row) {
    weights[row] = sample.weights == nullptr ? statistics[row] & weight_mask
                                             : sample.weights[rows.sample_indices[row]];
    total_weight += weights[row];
  }
  weight_scale_ = std::ldexp(1.0, std::min(kSearchWeightExponent - std::ilogb(total_weight), 1023));
}

/// Sorts by the values in the statistics, which are short integer keys, and compares the targets
/// only where those values are too coarse.
void SortedTargets::sort_output(const SampleView& sample, const NodeRows& rows,
                                std::size_t output) {
  const std::uint32_t row_count = row_count_;
  const auto statistics = get_statistics(rows, output);
  KeyedRow* const unsorted_rows = reserve_elements(sort_buffer_, 2 * statistics.size()).data();
  const int weight_bits = sample.weight_encoding.weight_bits;
  std::uint32_t varying_bits = 0;
  for (std::uint32_t row = 0; row < row_count; ++row) {
    unsorted_rows[row] = {statistics[row] >> weight_bits, row};
    varying_bits |= statistics[row] ^ statistics[0];
  }
  const std::span keyed_rows(radix_sort(context_.kernels, unsorted_rows, unsorted_rows + row_count,
                                        row_count, varying_bits >> weight_bits),
                             row_count);
  const auto get_target = [targets = sample.targets + output, indices = rows.sample_indices,
                           stride = std::size_t{rows.output_count}](std::uint32_t row) {
    return targets[indices[row] * stride];
  };
  const std::span targets(&targets_[output * row_count], row_count);
  const auto copy_rows = [&, sorted_rows = &rows_[output * row_count],
                          ranks = &ranks_[output * row_count], scale = weight_scale_] {
    for (std::uint32_t rank = 0; rank < row_count; ++rank) {
      const std::uint32_t row = sorted_rows[rank] = keyed_rows[rank].index;
      ranks[row] = rank;
      targets[rank] = {get_target(row), round_search_weight(weights_[row] * scale)};
    }
  };
  copy_rows();
  const bool has_coarse_keys = !std::ranges::is_sorted(targets, {}, &WeightedTarget::target);
  if (has_coarse_keys) {
    sort_equal_keys(keyed_rows, get_target);
    copy_rows();
  }
  if (has_coarse_keys || row_count > kMaxRankedRows) store_dense_ranks(sample, rows, output);
}

/// Gives the node's children keys that are as short and as precise as possible.
void SortedTargets::store_dense_ranks(const SampleView& sample, const NodeRows& rows,
                                      std::size_t output) const {
  const int weight_bits = sample.weight_encoding.weight_bits;
  const std::uint32_t weight_mask = sample.weight_encoding.get_weight_mask();
  const int shift = std::max(0, static_cast<int>(std::bit_width(row_count_)) + weight_bits - 31);
  const auto statistics = get_statistics(rows, output);
  const auto targets = get_targets(output);
  const auto sorted_rows = get_rows(output);
  std::uint32_t dense_rank = 0;
  double previous_target = targets[0].target;
  for (std::size_t rank = 0; rank < targets.size(); ++rank) {
    const double target = targets[rank].target;
    dense_rank += static_cast<std::uint32_t>(target > std::exchange(previous_target, target));
    std::uint32_t& statistic = statistics[sorted_rows[rank]];
    statistic = dense_rank >> shift << weight_bits | (statistic & weight_mask);
  }
}

SortedTargets::MedianRank SortedTargets::find_median_rank(std::size_t output) {
  const auto targets = get_targets(output);
  MedianRank median{0, 2 * targets[0].weight - total_search_weight_};
  while (median.balance < 0) median.balance += 2 * targets[++median.rank].weight;
  return median;
}

bool SortedTargets::load_node(const SampleView& sample, const NodeRows& rows) {
  row_count_ = rows.row_count;
  const std::size_t element_count = std::size_t{row_count_} * rows.output_count;
  reserve_elements(targets_, element_count);
  reserve_elements(rows_, element_count);
  reserve_elements(ranks_, element_count);
  load_weights(sample, rows);
  total_search_weight_ = 0;
  for (const double weight : get_weights())
    total_search_weight_ += round_search_weight(scale_weight(weight));
  bool is_constant = true;
  for (std::size_t output = 0; output < rows.output_count; ++output) {
    sort_output(sample, rows, output);
    median_ranks_[output] = find_median_rank(output);
    is_constant &= get_targets(output).front().target == get_targets(output).back().target;
  }
  return !is_constant;
}

}  // namespace weald
