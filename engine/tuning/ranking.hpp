#pragma once

// What the grid search and the default search share: their metric and their option checks.

#include <algorithm>
#include <optional>
#include <span>

#include "weald/metrics.hpp"
#include "weald/options.hpp"

namespace weald {

/// Returns `rank_by`, which defaults to `mae` if all `candidates` minimize the absolute error.
inline std::optional<Metric> apply_criterion_metric(std::optional<Metric> rank_by,
                                                    std::span<const Options> candidates) {
  const bool should_use_mae = !rank_by && std::ranges::all_of(candidates, [](const auto& options) {
    return options.criterion == Criterion::absolute_error;
  });
  return should_use_mae ? Metric::mae : rank_by;
}

/// Returns `rank_by`, or the default of `task`. Throws OptionError for a metric of another task.
Metric resolve_ranking_metric(std::optional<Metric> rank_by, Task task);

/// Returns `metric` as a loss that is 0 for perfect predictions, or infinity if it is undefined.
double get_ranking_loss(const std::optional<Metrics>& metrics, Metric metric);

/// Throws OptionError if `options` is invalid, or sets an option that tuning does not support.
void validate_candidate(const Options& options);

}  // namespace weald
