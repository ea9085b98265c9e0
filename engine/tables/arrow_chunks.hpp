#pragma once

// A column of a batch in Arrow's format.

#include <memory>
#include <vector>

#include "schema/arrow_column.hpp"

namespace weald::tables {

struct ArrowChunk {
  ArrowSlice slice;
  std::shared_ptr<const void> owner;  ///< Keeps `slice.array` and its buffers alive.
};

struct ArrowChunks {
  std::shared_ptr<const ArrowSchema> field;
  std::vector<ArrowChunk> chunks{};  ///< Consecutive rows. Their dictionaries may differ.
  std::size_t estimated_bytes = 0;
};

}  // namespace weald::tables
