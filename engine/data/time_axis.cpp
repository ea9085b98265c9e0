#include "data/time_axis.hpp"

#include <numeric>

#include "data/dense_ranks.hpp"

namespace weald {

TimeAxis::TimeAxis(std::span<const double> times, std::span<const std::uint8_t> events,
                   std::span<const double> weights) {
  const auto has_weight = [&](std::size_t row) { return weights.empty() || weights[row] > 0; };
  std::vector<double> weighted_times;
  for (std::size_t row = 0; row < weights.size(); ++row) {
    if (has_weight(row)) weighted_times.push_back(times[row]);
  }
  DenseRanks ranks = compute_dense_ranks(weights.empty() ? times : weighted_times);
  times_ = std::move(ranks.distinct_values);
  const auto for_each_row_in_reverse = [&](auto visit) {
    for (std::size_t row = times.size(), index = ranks.ranks.size(); row-- > 0;) {
      if (has_weight(row))
        visit(static_cast<std::uint32_t>(row),
              2 * std::size_t{ranks.ranks[--index]} + 1 - events[row]);
    }
  };
  offsets_.resize(2 * size() + 1);
  rows_.resize(ranks.ranks.size());
  for_each_row_in_reverse([&](std::uint32_t, std::size_t run) { ++offsets_[run]; });
  // Each run is filled backwards, which turns its end offset into its start offset.
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  for_each_row_in_reverse(
      [&](std::uint32_t row, std::size_t run) { rows_[--offsets_[run]] = row; });
}

std::vector<double> TimeAxis::estimate_survival(std::span<const double> weights) const {
  std::vector<double> survival(size(), 1);
  for_each_hazard(
      1, [](std::uint32_t) { return 0U; },
      [&](std::uint32_t row) { return weights.empty() ? 1 : weights[row]; },
      [&](std::uint32_t, std::size_t time_index, double hazard) {
        survival[time_index] = 1 - hazard;
      });
  std::partial_sum(survival.begin(), survival.end(), survival.begin(), std::multiplies());
  return survival;
}

}  // namespace weald
