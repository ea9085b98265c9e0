#pragma once

// The training data of an anomaly forest. An isolation tree reads a few thousand values, so the
// features are validated and encoded, but not presorted.

#include <functional>
#include <optional>

#include "data/prepared_data.hpp"
#include "schema/encoded_table.hpp"

namespace weald {

class UnlabeledData {
 public:
  /// `features` describes the columns of `x`, which must have no sentinels if it is dense.
  UnlabeledData(std::vector<Feature> features, FeatureView x, const DatasetOptions& options);
  UnlabeledData(Table table, const DatasetOptions& options);
  UnlabeledData(const UnlabeledData&) = delete;
  UnlabeledData& operator=(const UnlabeledData&) = delete;

  /// The schema, row count, weights and fingerprint. It has no columns.
  const PreparedData& get_description() const { return description_; }
  /// Empty if the data is dense.
  const CompressedSparseMatrix& get_sparse_rows() const { return sparse_rows_; }
  bool is_sparse() const { return columns_.empty(); }

  /// Writes the value of `feature` in each of `rows` to `values`. A missing value is NaN.
  void gather_values(std::uint32_t feature, std::span<const std::uint32_t> rows,
                     double* values) const;

  /// Calls visit(block, first_row) in parallel, for dense blocks that cover all rows.
  void for_each_dense_block(
      const ThreadArena& arena,
      const std::function<void(MatrixView block, std::size_t first_row)>& visit) const;
  /// The input, unless it is a table.
  const std::optional<FeatureView>& get_matrix() const { return matrix_; }

 private:
  void describe_rows(std::vector<Feature> features, std::size_t row_count,
                     const DatasetOptions& options);
  std::uint64_t hash_sampled_rows() const;

  PreparedData description_;
  std::optional<FeatureView> matrix_;
  Table table_;
  std::optional<EncodedTable> encoded_table_;
  std::vector<MatrixView> columns_;  ///< Views of `matrix_` or `encoded_table_`.
  CompressedSparseMatrix sparse_rows_;
};

}  // namespace weald
