#pragma once

// Compiles the trees of a model into a TreeEnsembleRegressor operator.

#include <string_view>

#include "model/model.hpp"
#include "storage/onnx/onnx_proto.hpp"

namespace weald::onnx {

/// Returns the graph node that averages the trees. In `input`, a categorical feature must be a
/// category index or NaN. The result generates its attributes from `model`, so `model` must outlive
/// the result.
ProtobufMessage make_tree_ensemble(const Model& model, std::string_view input,
                                   std::string_view output);

}  // namespace weald::onnx
