#pragma once

// Seeded right-censored data, and brute-force estimators to check a survival forest against.

#include <cmath>

#include "support/synthetic_dataset.hpp"

namespace weald::test {

/// The features of a SyntheticDataset, with integer times, so that many are tied.
struct SurvivalData : SyntheticDataset {
  explicit SurvivalData(DatasetSpec requested_spec)
      : SyntheticDataset((requested_spec.class_count = 0, requested_spec)) {
    Rng rng(spec.seed);
    for (const double value : y[0]) {
      times.push_back(std::floor(8 * value));
      events.push_back(rng.uniform() < 0.6 ? 1 : 0);
    }
  }

  Target make_target() const { return SurvivalTimes(times, events, "days", "died"); }

  Dataset make_survival_dataset() const {
    std::vector<std::vector<std::int32_t>> codes(x.columns);
    Table table;
    for (std::size_t column = 0; column < x.columns; ++column) {
      const std::string name = "x" + std::to_string(column);
      if (!is_categorical(column)) {
        table.push_back(Column::numbers(name, get_view().column(column)));
        continue;
      }
      for (std::size_t row = 0; row < x.rows; ++row) {
        const double value = get_view()(row, column);
        codes[column].push_back(std::isnan(value) ? -1 : static_cast<std::int32_t>(value));
      }
      table.push_back(Column::categories(name, codes[column], {"a", "b", "c", "d", "e", "f"}));
    }
    return {table, make_target(), {.weights = weights, .groups = groups}};
  }

  /// Harrell's index from all pairs of rows.
  double count_concordant_pairs(std::span<const double> risks) const {
    double concordant_weight = 0;
    double comparable_weight = 0;
    for (std::size_t i = 0; i < times.size(); ++i) {
      for (std::size_t j = 0; j < times.size(); ++j) {
        const bool is_outlasted = times[j] > times[i] || (times[j] == times[i] && events[j] == 0);
        if (events[i] == 0 || !is_outlasted || std::isnan(risks[i] + risks[j])) continue;
        const double weight = get_weight(i) * get_weight(j);
        comparable_weight += weight;
        concordant_weight += risks[i] > risks[j] ? weight : risks[i] == risks[j] ? weight / 2 : 0;
      }
    }
    return concordant_weight / comparable_weight;
  }

  struct CurveValues {
    double survival = 1;
    double cumulative_hazard = 0;
  };

  /// The Kaplan-Meier and Nelson-Aalen estimates at `time`, by their definitions.
  CurveValues estimate_curves(std::span<const double> row_weights, double time) const {
    CurveValues values;
    for (int step_time = 0; step_time <= time; ++step_time) {
      double event_weight = 0;
      double weight_at_risk = 0;
      for (std::size_t row = 0; row < times.size(); ++row) {
        if (times[row] >= step_time) weight_at_risk += row_weights[row];
        if (times[row] == step_time) event_weight += row_weights[row] * events[row];
      }
      if (weight_at_risk == 0) break;
      values.survival *= 1 - event_weight / weight_at_risk;
      values.cumulative_hazard += event_weight / weight_at_risk;
    }
    return values;
  }

  std::vector<double> times;
  std::vector<std::uint8_t> events;
};

}  // namespace weald::test
