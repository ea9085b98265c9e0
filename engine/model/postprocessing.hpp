#pragma once

// The options and invariants of a model's Postprocessing.

#include <memory>

#include "model/model.hpp"

namespace weald {

// Within these ranges, calibration is finite and keeps the order of distinct vote fractions.
inline constexpr CalibrationParameters kMinCalibration{.offset = 1e-12, .exponent = 0x1p-5};
inline constexpr CalibrationParameters kMaxCalibration{.offset = 16, .exponent = 128};

/// Whether `options` selects a calibration or a threshold that is fitted to out-of-bag votes.
inline bool needs_oob_postprocessing(const Options& options) {
  return options.calibration == Calibration::oob || options.decision_threshold.is_fitted();
}

/// Throws OptionError if `calibration` or `decision_threshold` does not suit the targets.
void check_postprocessing_options(const Options& options, const Schema& schema);

/// Returns a copy of `model` with `postprocessing`, and with the `calibration` and
/// `decision_threshold` of `options`. Throws OptionError or DataError if these are inconsistent.
Model replace_postprocessing(Model model, const Options& options, Postprocessing postprocessing);

}  // namespace weald
