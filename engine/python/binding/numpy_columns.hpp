#pragma once

// Converts NumPy arrays of any dtype to the library's typed columns.

#include <memory>
#include <optional>

#include "python/binding/arrays.hpp"
#include "schema/time_text.hpp"
#include "weald/table.hpp"

namespace weald::python {

/// The indices of the rows to convert, or std::nullopt for all rows.
using RowSelection = std::optional<std::span<const std::int32_t>>;

/// The columns of a 1-D or 2-D array. Construction and destruction need the GIL. This object must
/// outlive the converted columns, which may view its buffer.
class NumpyColumns {
 public:
  /// In a two-dimensional array, `column_axis` indexes the columns. `mask` is None, or a
  /// one-dimensional array that is true for each missing row.
  NumpyColumns(nb::handle array, int column_axis, nb::handle mask = nb::none());

  std::size_t get_column_count() const;
  Column convert_column(std::string name, std::size_t column_index, RowSelection rows = {}) const;
  /// Returns a view of all columns if they are unmasked float32 or float64; otherwise nullopt.
  std::optional<MatrixView> get_matrix() const;

 private:
  nb::object normalize_dtype(nb::handle array);

  char kind_ = 0;  ///< As in numpy.dtype.kind.
  TimeUnit time_unit_;
  int column_axis_;
  BufferView array_;
  std::optional<BufferView> mask_;
};

}  // namespace weald::python
