#include "explain/outlier_scores.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "explain/proximity_index.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

using ClassRows = std::vector<std::vector<std::uint32_t>>;

ClassRows group_rows_by_label(std::size_t row_count, std::span<const std::int64_t> labels) {
  std::vector<std::uint32_t> rows(row_count);
  std::iota(rows.begin(), rows.end(), 0);
  if (labels.empty()) return {rows};
  std::ranges::stable_sort(rows, {}, [&](std::uint32_t row) { return labels[row]; });
  ClassRows classes;
  for (const std::uint32_t row : rows) {
    if (classes.empty() || labels[classes.back().front()] != labels[row]) classes.emplace_back();
    classes.back().push_back(row);
  }
  return classes;
}

/// Replaces the leaf ids of a tree by consecutive ids of the pairs of a leaf and a class. Returns
/// the sum of the squared sizes of those pairs.
std::uint64_t split_leaves_by_class(LeafMatrix& leaves, std::size_t tree_index,
                                    const ClassRows& classes) {
  std::vector<std::uint32_t> column = leaves.copy_column(tree_index);
  std::vector<std::uint32_t> next_ids(leaves.id_limits[tree_index]);  // The new id plus 1.
  std::vector<std::uint64_t> sizes;
  for (const auto& rows : classes) {
    const std::size_t first_class_id = sizes.size();
    for (const std::uint32_t row : rows) {
      std::uint32_t& next_id = next_ids[column[row]];
      if (next_id <= first_class_id) {
        sizes.push_back(0);
        next_id = static_cast<std::uint32_t>(sizes.size());
      }
      ++sizes[column[row] = next_id - 1];
    }
  }
  for (std::size_t row = 0; row < leaves.row_count; ++row)
    leaves.get_row(row)[tree_index] = column[row];
  leaves.id_limits[tree_index] = static_cast<std::uint32_t>(sizes.size());
  return std::inner_product(sizes.begin(), sizes.end(), sizes.begin(), std::uint64_t{0});
}

// Both of the following functions return each row's sum of squared shared leaf counts.

std::vector<std::uint64_t> sum_squares_by_search(const LeafMatrix& leaves, Bytes memory,
                                                 const ThreadArena& arena) {
  const ProximityIndex index(leaves, MemoryBudget(memory.count, leaves.get_memory_size()), arena);
  std::vector<std::uint64_t> sums(leaves.row_count);
  search_proximities(index, leaves, index.get_ordered_rows(), leaves.row_count, arena,
                     [&](std::uint32_t row, auto matches, std::size_t) {
                       for (const ProximityMatch match : matches)
                         sums[row] +=
                             std::uint64_t{match.get_shared_count()} * match.get_shared_count();
                     });
  return sums;
}

/// The sum equals that over all pairs of trees of the number of rows that share both leaves. This
/// takes time quadratic in the tree count, but linear in the row count.
std::vector<std::uint64_t> sum_squares_by_tree_pairs(const LeafMatrix& leaves,
                                                     const ThreadArena& arena) {
  const std::size_t tree_count = leaves.get_tree_count();
  std::vector<std::size_t> offsets(tree_count + 1);
  for (std::size_t index = 0; index < tree_count; ++index)
    offsets[index + 1] = offsets[index] + leaves.id_limits[index];
  std::vector<std::uint64_t> sums(leaves.row_count);
  std::vector<std::vector<std::uint32_t>> worker_counts(arena.size());
  arena.parallel_for(tree_count, [&](std::size_t tree_index, std::size_t worker_index) {
    worker_counts[worker_index].resize(offsets.back());
    const auto for_each_later_leaf = [&, counts = worker_counts[worker_index].data()](
                                         std::uint32_t row, auto visit) {
      const std::uint32_t* const leaf_ids = leaves.get_row(row).data();
      for (std::size_t index = tree_index + 1; index < tree_count; ++index)
        visit(counts[offsets[index] + leaf_ids[index]]);
    };
    const LeafMembers members(leaves.copy_column(tree_index), leaves.id_limits[tree_index]);
    for (std::uint32_t leaf_id = 0; leaf_id < leaves.id_limits[tree_index]; ++leaf_id) {
      arena.throw_if_stopped();
      const std::span<const std::uint32_t> rows = members.get_members(leaf_id);
      for (const std::uint32_t row : rows) for_each_later_leaf(row, [](auto& count) { ++count; });
      for (const std::uint32_t row : rows) {
        std::uint64_t sum = 0;
        for_each_later_leaf(row, [&](auto count) { sum += count; });
        std::atomic_ref(sums[row]).fetch_add(2 * sum + rows.size(), std::memory_order_relaxed);
      }
      for (const std::uint32_t row : rows) for_each_later_leaf(row, [](auto& count) { count = 0; });
    }
  });
  return sums;
}

double compute_sample_median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Subtracts the median, and divides by a robust estimate of the standard deviation.
void standardize_robustly(std::vector<double>& values) {
  // These factors make both deviations consistent for a normal distribution.
  constexpr double kMedianDeviationFactor = 1.4826;
  constexpr double kMeanDeviationFactor = 1.2533;
  const double median = compute_sample_median(values);
  std::vector<double> deviations;
  deviations.reserve(values.size());
  for (double& value : values) deviations.push_back(std::abs(value -= median));
  double scale = kMedianDeviationFactor * compute_sample_median(deviations);
  if (scale == 0) {
    scale = kMeanDeviationFactor * std::accumulate(deviations.begin(), deviations.end(), 0.0) /
            static_cast<double>(values.size());
  }
  if (scale == 0) return;
  for (double& value : values) value /= scale;
}

}  // namespace

std::vector<double> score_outliers(LeafMatrix leaves, std::span<const std::int64_t> labels,
                                   Bytes memory, const ThreadArena& arena) {
  if (leaves.row_count == 0) return {};
  const ClassRows classes = group_rows_by_label(leaves.row_count, labels);
  if (classes.size() == leaves.row_count && classes.size() > 1) {
    throw DataError(
        "every row has a different label, so it has no rows to be compared with; pass classes as "
        "the labels, or none");
  }
  std::vector<double> pair_counts(leaves.get_tree_count());
  // Adjacent columns share a cache line, so one task writes them.
  arena.parallel_for_ranges(
      pair_counts.size(), kCacheLineBytes / sizeof(std::uint32_t),
      [&](std::size_t begin, std::size_t end, std::size_t) {
        for (std::size_t index = begin; index < end; ++index) {
          arena.throw_if_stopped();
          pair_counts[index] = static_cast<double>(split_leaves_by_class(leaves, index, classes));
        }
      });
  const double search_cost = std::accumulate(pair_counts.begin(), pair_counts.end(), 0.0);
  const auto tree_pair_cost = static_cast<double>(leaves.row_count * pair_counts.size()) *
                              static_cast<double>(pair_counts.size());
  const std::vector<std::uint64_t> sums = search_cost <= tree_pair_cost
                                              ? sum_squares_by_search(leaves, memory, arena)
                                              : sum_squares_by_tree_pairs(leaves, arena);
  std::vector<double> scores(leaves.row_count);
  for (const auto& rows : classes) {
    std::vector<double> values(rows.size());
    for (std::size_t index = 0; index < rows.size(); ++index)
      values[index] = 1 / static_cast<double>(sums[rows[index]]);
    standardize_robustly(values);
    for (std::size_t index = 0; index < rows.size(); ++index) scores[rows[index]] = values[index];
  }
  return scores;
}

}  // namespace weald
