#pragma once

// Applies the `class_weight` option to row weights.

#include <span>
#include <vector>

#include "data/prepared_data.hpp"
#include "weald/options.hpp"

namespace weald {

// In both functions `weights` is indexed by original row.

/// Scales `weights` so that, within each output, all classes with nonzero total weight have the
/// same total weight.
void balance_classes(const PreparedData& data, std::span<double> weights);

/// Multiplies `weights` by the weight in `maps` of each row's class. Throws OptionError for a label
/// that is not a class.
void apply_class_weight_maps(const PreparedData& data, std::span<const ClassWeight::Map> maps,
                             std::span<double> weights);

}  // namespace weald
