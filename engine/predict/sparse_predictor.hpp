#pragma once

// Row-by-row prediction and tree traversal for sparse input.

#include <cstdint>
#include <span>
#include <vector>

#include "model/compressed_sparse_matrix.hpp"
#include "predict/predictor.hpp"
#include "util/thread_arena.hpp"

namespace weald {

/// Scatters sparse rows into a reusable dense row, clearing the previous row's entries first.
class RowDensifier {
 public:
  RowDensifier(const CompressedSparseMatrix& rows, std::size_t column_count)
      : rows_(rows), dense_row_(column_count) {}

  /// Returns `row` as a dense vector, which is valid until the next call.
  const std::vector<double>& densify_row(std::size_t row);

 private:
  const CompressedSparseMatrix& rows_;
  std::span<const std::uint32_t> written_columns_;
  std::vector<double> dense_row_;
};

void predict_sparse_rows(const Model& model, const CompressedSparseMatrix& rows,
                         const ThreadArena& arena, EarlyStopping early_stopping,
                         const PredictionSink& sink);

void visit_sparse_rows(const Model& model, const CompressedSparseMatrix& rows,
                       const ThreadArena& arena, const TraversalFilter& filter,
                       const TreeVisitor& visit);

}  // namespace weald
