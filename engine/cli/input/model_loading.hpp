#pragma once

// Loads model files within the memory budget.

#include <span>
#include <string>
#include <vector>

#include "cli/arguments.hpp"

namespace weald::cli {

/// Loads models for a command that reads one tree at a time. If the total file size exceeds 1/8 of
/// the memory budget, the trees are spilled to the directory from get_scratch_directory().
std::vector<Forest> load_spillable_forests(std::span<const std::string> paths,
                                           const LoadOptions& load_options,
                                           const ResourceArguments& resources,
                                           const std::string& output_path = {});

/// Loads a model for a command that needs all trees in memory.
Forest load_resident_forest(const ModelArguments& model, Bytes memory_limit);

/// Returns the total size of the files. An unreadable file counts as 0 bytes.
double count_file_bytes(std::span<const std::string> paths);

}  // namespace weald::cli
