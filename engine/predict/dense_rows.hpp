#pragma once

// Dense access to row ranges of a dense or sparse feature matrix.

#include <vector>

#include "model/compressed_sparse_matrix.hpp"
#include "model/model.hpp"

namespace weald {

/// Reads blocks of rows from a dense or sparse input as dense matrices.
class DenseRowReader {
 public:
  /// Throws DataError unless `x` has a column for each feature.
  DenseRowReader(const Model& model, const FeatureView& x);

  /// Returns the rows [first_row, first_row + row_count). The result refers to `buffer` if the
  /// input is sparse or the schema has masked values, which are replaced with NaN.
  MatrixView read_block(std::size_t first_row, std::size_t row_count,
                        std::vector<double>& buffer) const;

  /// The validated input in CSR layout. Empty if the input is dense.
  const CompressedSparseMatrix& get_sparse_rows() const { return csr_matrix_; }

 private:
  MatrixView read_rows(std::size_t first_row, std::size_t row_count,
                       std::vector<double>& buffer) const;

  const Schema& schema_;
  bool has_masked_values_;
  FeatureView x_;
  CompressedSparseMatrix csr_matrix_;
};

/// Throws DataError unless `x` has one column per feature of `schema`.
void check_column_count(const Schema& schema, const FeatureView& x);

}  // namespace weald
