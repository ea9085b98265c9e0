#pragma once

// Harrell's concordance index; weald/survival.hpp defines it.

#include <cstdint>
#include <span>
#include <vector>

#include "data/dense_ranks.hpp"
#include "data/time_axis.hpp"

namespace weald {

/// Right-censored rows, each with a weight.
struct SurvivalRows {
  void add_row(double time, std::uint8_t event, double weight) {
    times.push_back(time);
    events.push_back(event);
    weights.push_back(weight);
  }

  std::vector<double> times;
  std::vector<std::uint8_t> events;
  std::vector<double> weights;
};

/// Scores any number of rankings of the same `rows`, which must outlive this object.
class ConcordanceScorer {
 public:
  explicit ConcordanceScorer(const SurvivalRows& rows);

  /// `risk_ranks` has the rank of each row's risk, which is less than `rank_count`. Returns NaN if
  /// no pair is comparable.
  double compute_index(std::span<const std::uint32_t> risk_ranks, std::size_t rank_count) const;

 private:
  std::span<const double> weights_;
  TimeAxis axis_;
  double max_weight_ = 0;
};

/// Collects batches of scored rows. The index depends on all pairs, so it keeps every row.
class ConcordanceAccumulator {
 public:
  /// Skips the rows whose risk is NaN. `weights` may be empty.
  void add_rows(std::span<const double> times, std::span<const std::uint8_t> events,
                std::span<const double> risks, std::span<const double> weights);

  double compute_index() const;

 private:
  SurvivalRows rows_;
  std::vector<double> risks_;
};

}  // namespace weald
