#include "train/split/median_categories.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace weald {
namespace {

constexpr std::uint32_t kMaxEnumeratedCategories = 8;
// The last category always goes right.
constexpr std::uint32_t kMaxSubsetCount = 1U << (kMaxEnumeratedCategories - 1);

using SubsetValues = std::array<double, kMaxSubsetCount>;

/// Element [category][subset] is 1 if the bit of `category` is set in `subset`, and else 0.
constexpr auto kSubsetMemberships = [] {
  std::array<SubsetValues, kMaxEnumeratedCategories> memberships{};
  for (std::uint32_t category = 0; category < kMaxEnumeratedCategories; ++category) {
    for (std::uint32_t subset = 0; subset < kMaxSubsetCount; ++subset)
      memberships[category][subset] = subset >> category & 1;
  }
  return memberships;
}();

}  // namespace

/// Replaces each target by the midpoint of the cumulative weight over the rows with that target.
void MedianCategoryRanker::load_rank_statistics() {
  const std::size_t row_count = node_.get_row_count();
  const std::uint32_t output_count = node_.get_output_count();
  const auto midranks = reserve_elements(midranks_, row_count * output_count);
  for (std::size_t output = 0; output < output_count; ++output) {
    const auto targets = node_.get_targets(output);
    const auto rows = node_.get_rows(output);
    double weight_below = 0;
    for (std::size_t begin = 0, end = 0; begin < row_count;) {
      // A step of at least 1 keeps different targets different.
      double run_weight = 0;
      for (; end < row_count && targets[end].target == targets[begin].target; ++end)
        run_weight += std::max(targets[end].weight, 1.0);
      for (; begin < end; ++begin)
        midranks[std::size_t{rows[begin]} * output_count + output] = weight_below + run_weight / 2;
      weight_below += run_weight;
    }
  }
  // With real weights in double precision, NodeStatistics reads only the sample indices.
  NodeRows rows = row_buffer_.allocate_rows(row_count, 0);
  rows.output_count = output_count;
  std::iota(rows.sample_indices, rows.sample_indices + row_count, 0);
  rank_sample_ = {.targets = midranks.data(),
                  .weights = node_.get_weights().data(),
                  .weight_encoding = {.needs_double_precision = true}};
  statistics_.load_node(rank_sample_, rows, nullptr);
}

/// Returns the bit mask of the best left child, or 0 if no split is valid. `codes` must be below
/// `category_count`. See median_types.hpp for the formula.
std::uint32_t MedianCategoryRanker::find_best_subset(LaneCodes codes,
                                                     std::uint32_t category_count) const {
  const std::uint32_t subset_count = 1U << (category_count - 1);
  std::array<double, kMaxEnumeratedCategories> category_weights{};
  std::array<std::uint32_t, kMaxEnumeratedCategories> category_row_counts{};
  node_.for_each_gap(0, [&](const TargetGap& gap) {
    category_weights[codes[gap.row]] += gap.weight;
    ++category_row_counts[codes[gap.row]];
  });
  SubsetValues weights{};
  std::array<std::uint32_t, kMaxSubsetCount> row_counts{};
  for (std::uint32_t subset = 1; subset < subset_count; ++subset) {
    const int category = std::countr_zero(subset);
    weights[subset] = weights[subset & (subset - 1)] + category_weights[category];
    row_counts[subset] = row_counts[subset & (subset - 1)] + category_row_counts[category];
  }
  SubsetValues gains{};
  for (std::size_t output = 0; output < node_.get_output_count(); ++output) {
    SubsetValues balances;
    std::ranges::transform(weights, balances.begin(), [](double weight) { return -weight / 2; });
    node_.for_each_gap(output, [&](const TargetGap gap) {
      const SubsetValues& memberships = kSubsetMemberships[codes[gap.row]];
#pragma omp simd
      for (std::size_t subset = 0; subset < subset_count; ++subset) {
        balances[subset] += memberships[subset] * gap.weight;
        gains[subset] += compute_double_gap_gain(gap, balances[subset]);
      }
    });
  }
  std::uint32_t best_subset = 0;
  for (std::uint32_t subset = 1; subset < subset_count; ++subset) {
    const bool is_valid =
        std::min(weights[subset], limits_.node_weight - weights[subset]) >= limits_.min_weight &&
        std::min(row_counts[subset], node_.get_row_count() - row_counts[subset]) >=
            limits_.min_row_count;
    if (is_valid && (best_subset == 0 || gains[subset] > gains[best_subset])) best_subset = subset;
  }
  return best_subset;
}

void MedianCategoryRanker::rank_categories(Candidate& candidate, LaneCodes codes,
                                           const Random& node_random) {
  if (!std::exchange(has_statistics_, true)) load_rank_statistics();
  encoder_.rank_categories(candidate, statistics_, codes, node_random);
  const std::uint32_t category_count = candidate.table_size;
  if (!context_.options.exact || context_.options.splitter == Splitter::random ||
      category_count <= 2 || category_count > kMaxEnumeratedCategories)
    return;
  encoder_.move_ranks_to_front(candidate, find_best_subset(codes, category_count), codes,
                               node_.get_row_count());
}

}  // namespace weald
