#pragma once

// Serializes the schema in model, prepared dataset and checkpoint files.

#include "storage/binary.hpp"
#include "weald/schema.hpp"

namespace weald {

void write_schema(BinaryWriter& writer, const Schema& schema);

/// If `has_input_rules` is false, reads the legacy layout and migrates the input rules that are
/// stored in its metadata.
Schema read_schema(BinaryReader& reader, bool has_input_rules);

}  // namespace weald
