#pragma once

// Partial dependence: the mean prediction as a function of selected features.

#include <span>
#include <vector>

#include "model/model.hpp"
#include "weald/matrix.hpp"

namespace weald {

/// Implements partial_dependence(), for validated arguments.
std::vector<double> compute_partial_dependence(const Model& model, MatrixView background,
                                               std::span<const std::size_t> features,
                                               MatrixView points, int thread_count);

}  // namespace weald
