#pragma once

// Views of sparse matrices, and of prediction input that is dense or sparse.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <variant>

#include "weald/matrix.hpp"

namespace weald {

/// A non-owning view of a CSR or CSC matrix. Elements that are not stored are zero.
///
/// Row i (CSR) or column i (CSC) has the entries in [starts[i], starts[i + 1]), whose `indices`
/// must be strictly ascending. Values are floats or doubles; `indices` and `starts` are both
/// std::int32_t or both std::int64_t.
class SparseView {
 public:
  /// The CSR layout.
  static SparseView by_rows(const auto& values, const auto& indices, const auto& starts,
                            std::size_t rows, std::size_t columns) {
    return {make_arrays(values, indices, starts), rows, columns, true};
  }

  /// The CSC layout.
  static SparseView by_columns(const auto& values, const auto& indices, const auto& starts,
                               std::size_t rows, std::size_t columns) {
    return {make_arrays(values, indices, starts), rows, columns, false};
  }

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  bool is_by_rows() const { return is_csr_; }

  /// Calls visitor(values, indices, starts) with three spans.
  template <class Visitor>
  auto visit(Visitor visitor) const {
    return std::visit(
        [&](auto arrays) { return visitor(arrays.values, arrays.indices, arrays.starts); },
        arrays_);
  }

 private:
  template <Real T, class Index>
  struct Arrays {
    std::span<const T> values;
    std::span<const Index> indices;
    std::span<const Index> starts;
  };
  using AnyArrays = std::variant<Arrays<float, std::int32_t>, Arrays<float, std::int64_t>,
                                 Arrays<double, std::int32_t>, Arrays<double, std::int64_t>>;

  template <std::ranges::contiguous_range Numbers, std::ranges::contiguous_range Indices>
  static AnyArrays make_arrays(const Numbers& values, const Indices& indices, const auto& starts) {
    return Arrays<std::ranges::range_value_t<Numbers>, std::ranges::range_value_t<Indices>>{
        values, indices, starts};
  }

  SparseView(AnyArrays arrays, std::size_t rows, std::size_t columns, bool is_csr)
      : arrays_(arrays), rows_(rows), columns_(columns), is_csr_(is_csr) {}

  AnyArrays arrays_;
  std::size_t rows_;
  std::size_t columns_;
  bool is_csr_;
};

/// The rows to predict, dense or sparse.
class FeatureView {
 public:
  // NOLINTBEGIN(google-explicit-constructor): converts implicitly from any matrix type.
  FeatureView(MatrixView dense) : view_(dense) {}
  FeatureView(const Matrix& dense) : view_(MatrixView(dense)) {}
  FeatureView(SparseView sparse) : view_(sparse) {}
  // NOLINTEND(google-explicit-constructor)

  std::size_t rows() const { return dense() != nullptr ? dense()->rows() : sparse()->rows(); }
  std::size_t columns() const {
    return dense() != nullptr ? dense()->columns() : sparse()->columns();
  }

  /// Exactly one of dense() and sparse() returns null.
  const MatrixView* dense() const { return std::get_if<MatrixView>(&view_); }
  const SparseView* sparse() const { return std::get_if<SparseView>(&view_); }

 private:
  std::variant<MatrixView, SparseView> view_;
};

}  // namespace weald
