#pragma once

// Estimates the memory that decoding takes. The Parquet library allocates it outside
// operator new, so it must be planned rather than checked.

#include "tables/parquet/backend.hpp"
#include "util/file_descriptor.hpp"

namespace weald::tables {

/// A stream decodes arrays of at least about this size, which amortizes Arrow's cost for each array
/// if a wide file has batches of few rows.
inline constexpr std::size_t kMinArrayBytes = 8 << 10;

struct ColumnSize {
  std::size_t row_bytes = 0;      ///< The mean size of a decoded row.
  std::size_t decoder_bytes = 0;  ///< The pages and dictionary that an open stream holds.
};

/// Estimates the sizes for `chunk`, which has `row_count` rows. The footer has no page sizes, so
/// this reads the headers of the chunk's first pages from `file`.
ColumnSize estimate_column_size(const FileDescriptor& file, const ColumnChunk& chunk,
                                std::int64_t row_count);

/// Estimates the size of the parsed footer of `file`. Returns 0 if the file has no valid footer
/// size.
std::size_t estimate_footer_bytes(const FileDescriptor& file);

}  // namespace weald::tables
