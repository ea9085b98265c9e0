#pragma once

// Compiles the input rules of a schema into an ONNX graph.

#include <string>

#include "storage/onnx/onnx_proto.hpp"
#include "weald/schema.hpp"

namespace weald::onnx {

/// Adds nodes that cast the input "features" to double, through float if the schema rounds to
/// float32, and replace masked values (see is_masked_value()) and invalid category indices with
/// NaN. Returns the name of the result.
std::string add_input_nodes(ProtobufMessage& graph, const Schema& schema, bool use_float64_input);

}  // namespace weald::onnx
