#pragma once

// Right-censored rows grouped by time, and the hazard estimate that every survival statistic uses.

#include <cstdint>
#include <span>
#include <vector>

#include "weald/export.hpp"

namespace weald {

/// The distinct times of the rows with a positive weight, and the rows at each time.
class WEALD_API TimeAxis {
 public:
  /// `weights` has one element for each row, or is empty.
  TimeAxis(std::span<const double> times, std::span<const std::uint8_t> events,
           std::span<const double> weights);

  std::size_t size() const { return times_.size(); }
  /// Ascending. A time index is an index into this list.
  const std::vector<double>& get_times() const { return times_; }
  std::span<const std::uint32_t> get_event_rows(std::size_t time_index) const {
    return get_rows(2 * time_index);
  }
  std::span<const std::uint32_t> get_censored_rows(std::size_t time_index) const {
    return get_rows(2 * time_index + 1);
  }

  /// Calls visit(stratum, time_index, hazard) for each stratum and each time at which it has an
  /// event of positive weight, in descending order of time. `hazard` is the weight of those events
  /// divided by that of the stratum's rows with the same or a later time, so it is in (0, 1].
  /// get_stratum(row) is less than `stratum_count`.
  void for_each_hazard(std::size_t stratum_count, auto get_stratum, auto get_weight,
                       auto visit) const {
    struct StratumWeights {
      double at_risk = 0;
      double events = 0;
    };
    std::vector<StratumWeights> strata(stratum_count);
    for (std::size_t time_index = size(); time_index-- > 0;) {
      for (const std::uint32_t row : get_rows(2 * time_index, 2))
        strata[get_stratum(row)].at_risk += get_weight(row);
      for (const std::uint32_t row : get_event_rows(time_index))
        strata[get_stratum(row)].events += get_weight(row);
      for (const std::uint32_t row : get_event_rows(time_index)) {
        StratumWeights& weights = strata[get_stratum(row)];
        if (weights.events == 0) continue;
        visit(get_stratum(row), time_index, weights.events / weights.at_risk);
        weights.events = 0;
      }
    }
  }

  /// The Kaplan-Meier estimate of the survival function at each time. `weights` are the same as in
  /// the constructor.
  std::vector<double> estimate_survival(std::span<const double> weights) const;

 private:
  std::span<const std::uint32_t> get_rows(std::size_t first_run, std::size_t run_count = 1) const {
    return {rows_.data() + offsets_[first_run], rows_.data() + offsets_[first_run + run_count]};
  }

  std::vector<double> times_;
  /// Each time has two runs of `rows_`: its events, then its censored rows.
  std::vector<std::uint32_t> rows_;
  std::vector<std::uint32_t> offsets_;  ///< The start of each run, then the size of `rows_`.
};

}  // namespace weald
