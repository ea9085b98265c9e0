#pragma once

// The steps that follow a classifier's vote: calibration, then the decision threshold.

#include <cstddef>
#include <optional>
#include <vector>

namespace weald {

/// Maps each vote fraction p of one output to (p + offset)^exponent, normalized to sum to 1.
struct CalibrationParameters {
  double offset = 0;
  double exponent = 1;

  bool operator==(const CalibrationParameters&) const = default;
};

/// The values that Options::calibration and Options::decision_threshold resolved to. Each vector
/// has one element for each output, or is empty if its option is none.
struct Postprocessing {
  std::vector<CalibrationParameters> calibrations{};
  /// The second class is predicted if its calibrated probability is at least the threshold.
  std::vector<double> thresholds{};
  /// The number of trees whose out-of-bag votes were fitted, or 0 if nothing was fitted.
  std::size_t fitted_tree_count = 0;
  /// The score that Options::contamination resolved to. A row with a higher score is an outlier.
  std::optional<double> anomaly_threshold{};

  bool empty() const { return calibrations.empty() && thresholds.empty(); }
  bool operator==(const Postprocessing&) const = default;
};

}  // namespace weald
