#pragma once

// Imports tables through the Arrow C stream interface, without depending on an Arrow library.

#include "weald/export.hpp"
#include "weald/table.hpp"

struct ArrowArrayStream;

namespace weald {

/// Reads all record batches of `stream`, which the caller must still release. The table keeps alive
/// the buffers that it views. Throws DataError for a nested or otherwise unsupported column type.
WEALD_API Table import_arrow_stream(ArrowArrayStream& stream);

}  // namespace weald
