#include "api/c/matrix.hpp"

#include <fmt/format.h>

#include "api/c/errors.hpp"

namespace weald::c {
namespace {

template <Real T>
MatrixView make_dense_view(const weald_matrix& matrix) {
  const bool is_row_major = matrix.layout == WEALD_LAYOUT_ROW_MAJOR;
  const std::size_t outer_size = is_row_major ? matrix.row_count : matrix.column_count;
  const std::size_t inner_size = is_row_major ? matrix.column_count : matrix.row_count;
  const std::size_t stride = matrix.stride == 0 ? inner_size : matrix.stride;
  if (stride < inner_size) {
    throw ArgumentError(
        fmt::format("weald_matrix.stride is {}, expected 0 or at least {}", stride, inner_size));
  }
  std::size_t extent = 0;
  if (__builtin_mul_overflow(outer_size, stride, &extent)) {
    throw ArgumentError(
        fmt::format("weald_matrix has {} x {} elements, too many to address", outer_size, stride));
  }
  const T* const values =
      require_array<const T>("weald_matrix.values", matrix.values, extent).data();
  const auto outer_stride = static_cast<std::ptrdiff_t>(stride);
  return MatrixView::strided(values, matrix.row_count, matrix.column_count,
                             is_row_major ? outer_stride : 1, is_row_major ? 1 : outer_stride);
}

template <Real T, class Index>
SparseView make_compressed_view(const weald_matrix& matrix) {
  const bool is_csr = matrix.layout == WEALD_LAYOUT_CSR;
  const std::size_t outer_size = is_csr ? matrix.row_count : matrix.column_count;
  const auto values =
      require_array<const T>("weald_matrix.values", matrix.values, matrix.entry_count);
  const auto indices =
      require_array<const Index>("weald_matrix.indices", matrix.indices, matrix.entry_count);
  // The maximum keeps a size that wraps around to 0 from passing the check.
  const auto offsets = require_array<const Index>("weald_matrix.offsets", matrix.offsets,
                                                  std::max(outer_size, outer_size + 1));
  return is_csr
             ? SparseView::by_rows(values, indices, offsets, matrix.row_count, matrix.column_count)
             : SparseView::by_columns(values, indices, offsets, matrix.row_count,
                                      matrix.column_count);
}

template <Real T>
FeatureView make_typed_view(const weald_matrix& matrix) {
  if (matrix.layout == WEALD_LAYOUT_ROW_MAJOR || matrix.layout == WEALD_LAYOUT_COLUMN_MAJOR)
    return make_dense_view<T>(matrix);
  if (matrix.layout != WEALD_LAYOUT_CSR && matrix.layout != WEALD_LAYOUT_CSC)
    throw_invalid_enumerator("weald_matrix.layout", matrix.layout, "a WEALD_LAYOUT_ constant");
  if (matrix.index_type == WEALD_TYPE_INT32) return make_compressed_view<T, std::int32_t>(matrix);
  if (matrix.index_type == WEALD_TYPE_INT64) return make_compressed_view<T, std::int64_t>(matrix);
  throw_invalid_enumerator("weald_matrix.index_type", matrix.index_type,
                           "WEALD_TYPE_INT32 or WEALD_TYPE_INT64");
}

}  // namespace

FeatureView make_feature_view(const char* name, const weald_matrix* matrix) {
  if (matrix == nullptr) throw_null_argument(name);
  return is_float64_type("weald_matrix.value_type", matrix->value_type)
             ? make_typed_view<double>(*matrix)
             : make_typed_view<float>(*matrix);
}

bool is_float64_type(const char* name, weald_type type) {
  if (type != WEALD_TYPE_FLOAT32 && type != WEALD_TYPE_FLOAT64)
    throw_invalid_enumerator(name, type, "WEALD_TYPE_FLOAT32 or WEALD_TYPE_FLOAT64");
  return type == WEALD_TYPE_FLOAT64;
}

}  // namespace weald::c
