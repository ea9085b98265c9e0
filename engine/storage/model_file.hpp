#pragma once

// Reads and writes model files, as specified in docs/reference/file-formats.md.

#include <cstddef>
#include <span>

#include <filesystem>

#include "model/model.hpp"
#include "storage/blocks.hpp"

namespace weald {

/// Serializes `model` to `sink`, in chunks of at most about one tree.
void write_model(const Model& model, const ByteSink& sink);

/// Throws FileError unless `bytes` is a complete, valid model file. The trees refer to `bytes`,
/// which must be 8-byte aligned and owned by `storage`.
Model read_model(std::span<const std::byte> bytes, const std::shared_ptr<const void>& storage,
                 MappedRegion region = {});

/// Loads a model with spilled trees, mapped from a private copy of the file in `scratch_directory`.
/// Saving, out-of-core scoring and permutation importance release a tree's pages after each use.
WEALD_API Model load_spilled_model(const std::filesystem::path& path,
                                   const std::string& scratch_directory);

/// The total size in bytes of the spilled trees.
double count_spilled_bytes(const Model& model);

}  // namespace weald
