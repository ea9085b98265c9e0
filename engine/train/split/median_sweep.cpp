#include "train/split/median_sweep.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "train/statistics/median_summarizer.hpp"

namespace weald {
namespace {

/// A set of ranks that starts as the entire node and shrinks. It tracks the set's median, and by
/// how much that lowers the set's absolute error compared with the node's median.
class ShrinkingMedian {
 public:
  ShrinkingMedian(const SortedTargets& node, std::size_t output, std::span<std::uint64_t> bits)
      : targets_(node.get_targets(output).data()),
        bits_(bits.data()),
        rank_(node.get_median_rank(output).rank),
        balance_(node.get_median_rank(output).balance),
        median_(targets_[rank_].target),
        median_weight_(targets_[rank_].weight),
        node_median_(median_) {
    std::ranges::fill(bits, ~std::uint64_t{0});
  }

  void remove_rank(std::size_t rank) {
    const auto [target, weight] = targets_[rank];
    bits_[rank / 64] &= ~(std::uint64_t{1} << rank % 64);
    // Flipping the sign bit avoids an unpredictable branch.
    balance_ -= std::bit_cast<double>(std::bit_cast<std::uint64_t>(weight) |
                                      static_cast<std::uint64_t>(rank > rank_) << 63);
    if (rank == rank_) [[unlikely]]
      median_weight_ = 0;
    gain_ -= weight * compute_error_decrease(target, node_median_, median_);
  }

  /// Moves to the median of the remaining ranks, and returns the gain.
  double update_median() {
    while (balance_ < 0) {
      move_to_rank(find_next_rank(), balance_);
      balance_ += 2 * median_weight_;
    }
    while (balance_ > 2 * median_weight_) {
      balance_ -= 2 * median_weight_;
      move_to_rank(find_previous_rank(), balance_);
    }
    return gain_;
  }

  /// The median by the convention of MedianSummarizer. Requires update_median(), and a positive
  /// remaining weight.
  double compute_midpoint_median() const {
    const std::size_t lower_rank = balance_ == 2 * median_weight_ ? find_previous_rank() : rank_;
    const std::size_t upper_rank = balance_ == 0 ? find_next_rank() : rank_;
    return (targets_[lower_rank].target + targets_[upper_rank].target) / 2;
  }

 private:
  /// `slope` is the derivative of the absolute error between the old and the new median.
  void move_to_rank(std::size_t rank, double slope) {
    gain_ -= slope * (targets_[rank].target - median_);
    rank_ = rank;
    median_ = targets_[rank].target;
    median_weight_ = targets_[rank].weight;
    // This discards rounding errors, so that a split that changes no median has exactly no gain.
    if (median_ == node_median_) gain_ = 0;
  }

  // The balance guarantees that the set has a rank in the direction of the search.
  std::size_t find_next_rank() const {
    std::size_t index = rank_ / 64;
    std::uint64_t word = bits_[index] & ~std::uint64_t{1} << rank_ % 64;
    while (word == 0) word = bits_[++index];
    return 64 * index + std::countr_zero(word);
  }
  std::size_t find_previous_rank() const {
    std::size_t index = rank_ / 64;
    std::uint64_t word = bits_[index] & ~(~std::uint64_t{0} << rank_ % 64);
    while (word == 0) word = bits_[--index];
    return 64 * index + 63 - std::countl_zero(word);
  }

  const WeightedTarget* targets_;
  std::uint64_t* bits_;
  std::size_t rank_;
  double balance_;  ///< The set's weight up to and including `rank_`, minus that of higher ranks.
  double median_;
  double median_weight_;  ///< 0 if `rank_` has been removed.
  double node_median_;
  double gain_ = 0;
};

}  // namespace

void MedianSweep::sort_rows(std::span<const Code> keys) {
  const auto row_count = static_cast<std::uint32_t>(keys.size());
  KeyedRow* const rows = reserve_elements(sort_buffer_, 2 * keys.size()).data();
  Code varying_bits = 0;
  for (std::uint32_t row = 0; row < row_count; ++row) {
    rows[row] = {static_cast<std::uint32_t>(keys[row]), row};
    varying_bits |= keys[row] ^ keys[0];
  }
  order_ = {radix_sort(context_.kernels, rows, rows + row_count, row_count,
                       static_cast<std::uint32_t>(varying_bits)),
            row_count};
}

void MedianSweep::find_valid_boundaries(double min_weight) {
  const auto order = order_;
  const auto boundaries = reserve_elements(boundaries_, order.size() - 1);
  const auto targets = node_.get_targets(0);
  const auto ranks = node_.get_ranks(0);
  const double node_weight = limits_.node_weight;
  constexpr std::array kInitialGains{kNoValidSplitGain, 0.0};
  double left_weight = 0;
  for (std::size_t i = 0; i < boundaries.size(); ++i) {
    left_weight += targets[ranks[order[i].index]].weight;
    const double child_weight = std::min(left_weight, node_weight - left_weight);
    boundaries[i] = {kInitialGains[static_cast<std::size_t>(order[i].key != order[i + 1].key) &
                                   static_cast<std::size_t>(child_weight >= min_weight)],
                     child_weight};
  }
  for (std::size_t i = 0; i + 1 < limits_.min_row_count; ++i)
    boundaries[i].gain = boundaries[boundaries.size() - 1 - i].gain = kNoValidSplitGain;
}

/// Adds the gains of `output` to the valid boundaries. Calls visit_right_child(index, set) for each
/// of them, and then visit_left_child(index, set).
void MedianSweep::add_gains(std::size_t output, auto visit_right_child, auto visit_left_child) {
  const KeyedRow* const order = order_.data();
  Boundary* const boundaries = boundaries_.data();
  const std::size_t boundary_count = order_.size() - 1;
  const std::uint32_t* const ranks = node_.get_ranks(output).data();
  const auto bits = reserve_elements(member_bits_, order_.size() / 64 + 1);
  ShrinkingMedian right_child(node_, output, bits);
  for (std::size_t i = 0; i < boundary_count; ++i) {
    right_child.remove_rank(ranks[order[i].index]);
    if (boundaries[i].gain == kNoValidSplitGain) continue;
    boundaries[i].gain += right_child.update_median();
    visit_right_child(i, right_child);
  }
  ShrinkingMedian left_child(node_, output, bits);
  for (std::size_t i = boundary_count; i-- > 0;) {
    left_child.remove_rank(ranks[order[i + 1].index]);
    if (boundaries[i].gain == kNoValidSplitGain) continue;
    boundaries[i].gain += left_child.update_median();
    visit_left_child(i, left_child);
  }
}

/// Also invalidates the boundaries whose medians violate `direction` or `bounds_`.
void MedianSweep::add_constrained_gains(int direction) {
  const auto right_medians = reserve_elements(right_medians_, order_.size());
  add_gains(
      0,
      [&](std::size_t i, const ShrinkingMedian& child) {
        right_medians[i] = child.compute_midpoint_median();
      },
      [&](std::size_t i, const ShrinkingMedian& child) {
        double low = child.compute_midpoint_median();
        double high = right_medians[i];
        if (direction < 0) std::swap(low, high);
        if (low > high || low < bounds_.min_mean || high > bounds_.max_mean)
          boundaries_[i].gain = kNoValidSplitGain;
      });
}

KeySplit MedianSweep::search_order(int direction) {
  if (direction == 0) {
    find_valid_boundaries(limits_.min_weight);
    const auto ignore_child = [](std::size_t, const ShrinkingMedian&) {};
    for (std::size_t output = 0; output < node_.get_output_count(); ++output)
      add_gains(output, ignore_child, ignore_child);
  } else {
    // A child whose search weights are all 0 has no median to compare.
    find_valid_boundaries(std::max(limits_.min_weight, 1.0));
    add_constrained_gains(direction);
  }
  const ChildLimits limits = limits_;
  KeySplit best;
  for (std::size_t i = 0; i + 1 < order_.size(); ++i) {
    const auto [gain, min_child_weight] = boundaries_[i];
    const double score = compute_median_score(gain, min_child_weight, limits);
    if (score > best.score) best = {score, {static_cast<Code>(order_[i].key), false}};
  }
  return best;
}

KeySplit MedianSweep::find_best_split(const Candidate& candidate, std::span<const Code> keys) {
  const int* const constraints = context_.monotonic_constraints;
  const int direction = constraints == nullptr ? 0 : constraints[candidate.feature];
  sort_rows(keys);
  const KeySplit missing_left = search_order(direction);
  if (!candidate.has_missing) return missing_left;
  std::ranges::rotate(order_, std::ranges::upper_bound(order_, 0U, {}, &KeyedRow::key));
  KeySplit missing_right = search_order(direction);
  missing_right.rule.missing_right = true;
  return missing_right.score > missing_left.score ? missing_right : missing_left;
}

}  // namespace weald
