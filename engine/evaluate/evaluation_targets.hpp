#pragma once

// Ground-truth targets and sample weights for computing metrics.

#include <cstdint>
#include <span>
#include <vector>

#include "data/prepared_data.hpp"
#include "model/model.hpp"

namespace weald {

/// `classes` or `values` has shape (n_rows, n_outputs), in the original row order.
struct EvaluationTargets {
  std::size_t row_count = 0;
  std::vector<std::uint32_t> classes{};  ///< Ids within each output; may be kUnknownClass.
  std::vector<double> values{};
  std::span<const double> weights{};   ///< One for each row, or empty.
  std::vector<std::uint8_t> events{};  ///< For the task survival, whose `values` are the times.

  double get_weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
  /// Returns max - min over the `values` with positive weight and the leaf values of `trees`.
  double get_value_range(std::span<const Tree> trees = {}) const;
};

EvaluationTargets make_evaluation_targets(const PreparedData& data);

/// Throws DataError unless `targets` match `schema` and have `row_count` rows.
EvaluationTargets make_evaluation_targets(const Schema& schema, std::size_t row_count,
                                          const Targets& targets, std::span<const double> weights);

}  // namespace weald
