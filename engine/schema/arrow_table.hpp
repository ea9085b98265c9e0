#pragma once

// Converts Arrow record batches to a table.

#include "schema/arrow_column.hpp"

namespace weald {

/// Concatenates `batches`, whose type `schema` must be a struct. `owner` is as in
/// import_arrow_column(). Throws DataError if the structure of a batch contradicts `schema`.
Table import_arrow_table(const ArrowSchema& schema, std::span<const ArrowArray* const> batches,
                         DictionaryScope scope, int thread_count,
                         const std::shared_ptr<const void>& owner = {});

}  // namespace weald
