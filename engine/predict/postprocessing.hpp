#pragma once

// Applies a model's calibration and decision thresholds to its vote fractions.

#include <cstdint>
#include <span>

#include "model/model.hpp"
#include "predict/aggregation.hpp"

namespace weald {

/// Calibrates one row, with one element of `calibrations` for each output. `vote_fractions` and
/// `probabilities` have one element for each class, and may be the same array.
void apply_calibration(const Schema& schema, std::span<const CalibrationParameters> calibrations,
                       const double* vote_fractions, double* probabilities);

/// Calls visit(output_index, predicted class id, output_probabilities) for each output. Without
/// `thresholds`, the most probable class is predicted.
void for_each_predicted_class(const Schema& schema, std::span<const double> thresholds,
                              const double* probabilities, auto visit) {
  if (thresholds.empty()) return for_each_argmax(schema, probabilities, visit);
  for (std::size_t output_index = 0; output_index < thresholds.size(); ++output_index) {
    const std::span output_probabilities(probabilities + 2 * output_index, 2);
    visit(output_index,
          static_cast<std::uint32_t>(output_probabilities[1] >= thresholds[output_index]),
          output_probabilities);
  }
}

}  // namespace weald
