#pragma once

// Validates a schema that training did not produce: one from a file, or from an importer.

#include "weald/schema.hpp"

namespace weald {

/// Throws DataError, which names the field, its value and the expected one.
void check_schema(const Schema& schema);

}  // namespace weald
