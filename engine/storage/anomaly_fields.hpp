#pragma once

// The footer fields of an anomaly forest's model file.

#include "model/model.hpp"
#include "storage/binary.hpp"

namespace weald {

void write_anomaly_fields(BinaryWriter& writer, const Model& model);

/// Sets the threshold of `model`, which has its trees, and checks what scoring requires of it.
void read_anomaly_fields(BinaryReader& reader, Model& model);

}  // namespace weald
