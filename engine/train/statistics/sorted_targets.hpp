#pragma once

// The rows of one node in ascending order of each output's target, for absolute error.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "data/radix_sort.hpp"
#include "kernels/median_types.hpp"
#include "train/statistics/sample_view.hpp"

namespace weald {

struct WeightedTarget {
  double target;
  double weight;
};

/// Twice the gain that `gap` adds to a split; see median_types.hpp for it and for `left_balance`.
inline double compute_double_gap_gain(const TargetGap& gap, double left_balance) {
  const double excess = std::abs(left_balance - gap.half_balance) - std::abs(gap.half_balance);
  // The sum is twice max(excess, 0), in a form that compiles without a branch.
  return gap.double_gap * (excess + std::abs(excess));
}

/// A *row* is an index into the node's rows, and a *rank* an index into one output's order. Equal
/// targets keep the order of their rows.
///
/// *Search weights* are the weights, scaled by a power of two and rounded to integers that sum to
/// about 2^50. Their sums are exact, and so are the comparisons that find a median.
class SortedTargets {
 public:
  explicit SortedTargets(const TrainingContext& context)
      : context_(context), median_ranks_(context.output_count) {}

  /// Sorts `rows`. Returns false if every output is constant. The values in the statistics of
  /// `rows` must be a nondecreasing function of the targets, and may be replaced by a finer one.
  bool load_node(const SampleView& sample, const NodeRows& rows);

  std::uint32_t get_row_count() const { return row_count_; }
  std::uint32_t get_output_count() const { return context_.output_count; }
  /// By rank, with search weights.
  std::span<const WeightedTarget> get_targets(std::size_t output) const {
    return {&targets_[output * row_count_], row_count_};
  }
  /// By rank.
  std::span<const std::uint32_t> get_rows(std::size_t output) const {
    return {&rows_[output * row_count_], row_count_};
  }
  /// By row.
  std::span<const std::uint32_t> get_ranks(std::size_t output) const {
    return {&ranks_[output * row_count_], row_count_};
  }
  /// By row: the real weights.
  std::span<const double> get_weights() const { return {weights_.data(), row_count_}; }

  double get_total_search_weight() const { return total_search_weight_; }
  double scale_weight(double real_weight) const { return real_weight * weight_scale_; }

  struct MedianRank {
    std::uint32_t rank;
    double balance;  ///< The search weight up to and including `rank`, minus that of higher ranks.
  };
  /// The lowest rank whose `balance` is not negative. Its target minimizes the absolute error.
  MedianRank get_median_rank(std::size_t output) const { return median_ranks_[output]; }

  /// Calls visit(gap) with the TargetGap of each rank in ascending order. The last gap is 0.
  void for_each_gap(std::size_t output, auto visit) const {
    const auto targets = get_targets(output);
    const auto rows = get_rows(output);
    double balance = -total_search_weight_ / 2;
    for (std::size_t rank = 0; rank < targets.size(); ++rank) {
      const auto [target, weight] = targets[rank];
      const double next_target = targets[std::min(rank + 1, targets.size() - 1)].target;
      balance += weight;
      visit(TargetGap{rows[rank], weight, 2 * (next_target - target), balance / 2});
    }
  }

 private:
  using KeyedRow = KeyIndexPair<std::uint32_t>;

  void load_weights(const SampleView& sample, const NodeRows& rows);
  void sort_output(const SampleView& sample, const NodeRows& rows, std::size_t output);
  void store_dense_ranks(const SampleView& sample, const NodeRows& rows, std::size_t output) const;
  MedianRank find_median_rank(std::size_t output);

  const TrainingContext& context_;
  std::uint32_t row_count_ = 0;
  double weight_scale_ = 1;
  double total_search_weight_ = 0;
  Buffer<double> weights_;
  Buffer<WeightedTarget> targets_;
  Buffer<std::uint32_t> rows_;
  Buffer<std::uint32_t> ranks_;
  Buffer<KeyedRow> sort_buffer_;
  std::vector<MedianRank> median_ranks_;  ///< By output.
};

/// Returns `buffer` with `size` elements. Bag sizes vary slightly; the extra capacity avoids
/// reallocating for each larger bag.
template <class T>
std::span<T> reserve_elements(Buffer<T>& buffer, std::size_t size) {
  if (buffer.size() < size) buffer.ensure_capacity(size + size / 32);
  return {buffer.data(), size};
}

}  // namespace weald
