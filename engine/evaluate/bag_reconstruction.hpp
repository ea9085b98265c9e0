#pragma once

// Rebuilds the inputs of the bag sampler for a trained model, without the features.

#include "data/prepared_data.hpp"
#include "model/model.hpp"
#include "weald/bags.hpp"

namespace weald {

/// Returns the model's options, with `class_weight` cleared if it has no effect on the bags.
Options get_sampling_options(const Model& model, const BagInputs& inputs);

/// Throws DataError if `inputs` do not match the model's training row count, or lack the targets
/// that its bags depend on.
PreparedData prepare_bag_rows(const Model& model, const BagInputs& inputs);

}  // namespace weald
