#pragma once

// A training table after type inference and encoding.

#include <span>
#include <vector>

#include "weald/dataset.hpp"

namespace weald {

/// `columns` has views of the input columns that need no conversion, so `table` must outlive this
/// object.
class EncodedTable {
 public:
  /// `table` holds the columns from index `first_column` on. If `known_features` is not empty, it
  /// replaces type inference. Throws DataError unless each column has `row_count` rows.
  EncodedTable(const Table& table, std::size_t row_count, std::size_t first_column,
               std::span<const Feature> known_features, const DatasetOptions& options);

  std::vector<Feature> features;
  std::vector<MatrixView> columns;

 private:
  void encode_column(std::size_t feature_index, std::size_t first_column, const Column& column,
                     const Schema& input_rules, Diagnostics& diagnostics);

  // Indexed by feature. An entry is empty unless `columns` refers to it.
  std::vector<std::vector<float>> category_indices_;
  std::vector<std::vector<double>> converted_numbers_;
};

/// Copies the input rules from `options` into `schema`.
void set_input_rules(Schema& schema, const DatasetOptions& options);

}  // namespace weald
