#pragma once

// Carries SHAP values of vote fractions through a model's calibration, by DeepLIFT's rescale rule:
// each step is replaced by its secant between the base value and the row's value. The results sum
// to the calibrated probability minus the calibrated base value.

#include <span>
#include <vector>

#include "model/model.hpp"
#include "util/thread_arena.hpp"

namespace weald {

/// Returns `base_values` unchanged if the model has no calibration.
std::vector<double> calibrate_base_values(const Model& model, std::vector<double> base_values);

/// `values` has shape (n_rows, n_features, n_classes), and `base_values` are not calibrated. Does
/// nothing if the model has no calibration.
void calibrate_shap_values(const Model& model, const std::vector<double>& base_values,
                           std::span<double> values, const ThreadArena& arena);

}  // namespace weald
