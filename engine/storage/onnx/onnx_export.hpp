#pragma once

// Exports a model in the ONNX format.

#include <filesystem>

#include "model/model.hpp"

namespace weald {

/// Writes `model` to `path` as the graph of docs/guide/onnx.md. Throws Error if the graph
/// exceeds the ONNX size limit.
void write_onnx(const Model& model, const std::filesystem::path& path, bool use_float64_input);

}  // namespace weald
