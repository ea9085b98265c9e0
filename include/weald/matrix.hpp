#pragma once

// Dense matrices: a strided view, and an owning type.

#include <concepts>
#include <cstddef>
#include <ranges>
#include <vector>

namespace weald {

template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

/// A non-owning view of a float or double matrix. Strides are in elements and may be negative.
class MatrixView {
 public:
  template <Real T>
  static MatrixView strided(const T* data, std::size_t rows, std::size_t columns,
                            std::ptrdiff_t row_stride, std::ptrdiff_t column_stride) {
    MatrixView view;
    view.data_ = data;
    view.is_float32_ = std::same_as<T, float>;
    view.rows_ = rows;
    view.columns_ = columns;
    view.row_stride_ = row_stride;
    view.column_stride_ = column_stride;
    return view;
  }

  template <Real T>
  static MatrixView row_major(const T* data, std::size_t rows, std::size_t columns) {
    return strided(data, rows, columns, static_cast<std::ptrdiff_t>(columns), 1);
  }

  template <Real T>
  static MatrixView column_major(const T* data, std::size_t rows, std::size_t columns) {
    return strided(data, rows, columns, 1, static_cast<std::ptrdiff_t>(rows));
  }

  template <std::ranges::contiguous_range Row>
  static MatrixView one_row(const Row& row) {
    return row_major(std::ranges::data(row), 1, std::ranges::size(row));
  }

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::ptrdiff_t row_stride() const { return row_stride_; }
  std::ptrdiff_t column_stride() const { return column_stride_; }

  /// The offset of (`row`, `column`) from the first element, in elements.
  std::ptrdiff_t offset(std::size_t row, std::size_t column) const {
    return static_cast<std::ptrdiff_t>(row) * row_stride_ +
           static_cast<std::ptrdiff_t>(column) * column_stride_;
  }

  /// Calls `visitor` with the first element's address, as `const float*` or `const double*`.
  template <class Visitor>
  auto visit(Visitor visitor) const {
    return is_float32_ ? visitor(static_cast<const float*>(data_))
                       : visitor(static_cast<const double*>(data_));
  }

  double operator()(std::size_t row, std::size_t column) const {
    return visit([&](const auto* data) -> double { return data[offset(row, column)]; });
  }

  /// The `count` rows that start at row `first`.
  MatrixView slice(std::size_t first, std::size_t count) const {
    return visit([&](const auto* data) {
      return strided(data + offset(first, 0), count, columns_, row_stride_, column_stride_);
    });
  }

  MatrixView column(std::size_t column) const {
    return visit([&](const auto* data) {
      return strided(data + offset(0, column), rows_, 1, row_stride_, column_stride_);
    });
  }

 private:
  MatrixView() = default;

  const void* data_ = nullptr;
  bool is_float32_ = false;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::ptrdiff_t row_stride_ = 0;
  std::ptrdiff_t column_stride_ = 0;
};

/// A column-major matrix that owns its values.
struct Matrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> values;

  // NOLINTNEXTLINE(google-explicit-constructor): converts as std::string does to its view.
  operator MatrixView() const { return MatrixView::column_major(values.data(), rows, columns); }
};

}  // namespace weald
