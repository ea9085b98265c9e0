#pragma once

// Serializes the components of a model, as specified in docs/reference/file-formats.md.

#include "model/model.hpp"
#include "storage/binary.hpp"

namespace weald {

/// Writes the fields common to all trees: the schema, the options, and the row count and
/// fingerprint of the training data.
void write_header(BinaryWriter& writer, const Model& model);
Model read_header(BinaryReader& reader, bool has_input_rules);

void write_tree(BinaryWriter& writer, const Tree& tree);
/// The result refers to the buffer of `reader`, and is not yet validated.
Tree read_tree(BinaryReader& reader);

void write_importances(BinaryWriter& writer, const std::vector<std::uint64_t>& importances);
std::vector<std::uint64_t> read_importances(BinaryReader& reader, std::size_t feature_count);

}  // namespace weald
