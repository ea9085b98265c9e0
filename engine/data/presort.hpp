#pragma once

// Presorting: encodes each feature value as its rank among the column's distinct values.

#include <span>

#include "data/prepared_data.hpp"
#include "util/memory_budget.hpp"

namespace weald {

/// Fills `data.columns`. The schema and row order of `data` must be set. Throws DataError for an
/// infinite value; the column index in the error is offset by `first_column`.
void presort_columns(PreparedData& data, std::span<const MatrixView> columns,
                     std::size_t first_column, const ThreadArena& arena);

/// Overload for CSR input. If the density is low enough, the encoded columns stay sparse.
void presort_columns(PreparedData& data, CompressedSparseMatrix csr, const ThreadArena& arena);

/// An upper bound on the memory for reading `column_count` columns as doubles and presorting them.
double estimate_presort_bytes(std::size_t row_count, std::size_t column_count,
                              std::size_t worker_count);

double estimate_sparse_presort_bytes(std::size_t row_count, std::size_t column_count,
                                     std::size_t entry_count);

/// Whether data of this shape should be prepared on the heap, where training cannot release it.
WEALD_API bool should_prepare_in_memory(const MemoryBudget& budget, std::size_t row_count,
                                        std::size_t column_count, std::size_t worker_count);

}  // namespace weald
