#include "predict/dense_rows.hpp"

#include "schema/missing_values.hpp"
#include "util/message_format.hpp"

namespace weald {

void check_column_count(const Schema& schema, const FeatureView& x) {
  if (x.columns() == schema.features.size()) return;
  throw DataError("the data has " + format_number(x.columns()) +
                  " columns, but the model expects " + format_number(schema.features.size()));
}

DenseRowReader::DenseRowReader(const Model& model, const FeatureView& x)
    : schema_(model.schema),
      has_masked_values_(model.shared_schema.get_layout().has_masked_values),
      x_(x) {
  check_column_count(schema_, x);
  if (x.sparse() != nullptr) csr_matrix_ = convert_to_csr(*x.sparse(), schema_);
}

MatrixView DenseRowReader::read_block(std::size_t first_row, std::size_t row_count,
                                      std::vector<double>& buffer) const {
  const MatrixView rows = read_rows(first_row, row_count, buffer);
  if (!has_masked_values_) return rows;
  // Sparse rows are already in `buffer` in this layout, and are masked in place.
  buffer.resize(row_count * rows.columns());
  rows.visit([&](const auto* data) {
    for (std::size_t column = 0; column < rows.columns(); ++column) {
      const Feature& feature = schema_.features[column];
      for (std::size_t row = 0; row < row_count; ++row) {
        const auto value = data[rows.offset(row, column)];
        buffer[column * row_count + row] =
            is_masked_value(feature, schema_.missing_values, value) ? kMissingValue : value;
      }
    }
  });
  return MatrixView::column_major(buffer.data(), row_count, rows.columns());
}

MatrixView DenseRowReader::read_rows(std::size_t first_row, std::size_t row_count,
                                     std::vector<double>& buffer) const {
  if (x_.dense() != nullptr) return x_.dense()->slice(first_row, row_count);
  buffer.assign(row_count * x_.columns(), 0);
  for (std::size_t row = 0; row < row_count; ++row) {
    const double* value = csr_matrix_.get_values(first_row + row).data();
    for (const std::size_t column : csr_matrix_.get_indices(first_row + row))
      buffer[column * row_count + row] = *value++;
  }
  return MatrixView::column_major(buffer.data(), row_count, x_.columns());
}

}  // namespace weald
