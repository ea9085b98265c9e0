#pragma once

// Converts data frames and arrays to the library's Table.

#include <forward_list>

#include "python/binding/numpy_columns.hpp"
#include "schema/arrow_stream.hpp"
#include "weald/forest.hpp"

namespace weald::python {

/// A Table and the Python buffers that it views. Construction and destruction need the GIL.
class FrameTable {
 public:
  /// `names` contains one string per column, or is empty if the columns are unnamed.
  static FrameTable from_pandas(nb::handle frame, const nb::list& names, bool is_for_training,
                                int thread_count);
  static FrameTable from_array(nb::handle array, const nb::list& names);
  /// Converts any `frame` that has the Arrow PyCapsule method __arrow_c_stream__.
  static FrameTable from_arrow(nb::handle frame, bool is_for_training, int thread_count);

  FrameTable() = default;
  FrameTable(FrameTable&&) = default;

  const Table& get_columns() const { return columns_; }
  /// Returns a view of all columns if they are one float32 or float64 array; otherwise nullopt.
  const std::optional<MatrixView>& get_matrix() const { return matrix_; }

 private:
  Column convert_categorical(std::string name, nb::handle values, DictionaryScope scope);
  /// Adds `values`, a NumPy array or a NumPy-backed pandas array, to `arrays_`, and returns the new
  /// entry.
  const NumpyColumns& retain_pandas_array(nb::handle values);

  std::forward_list<NumpyColumns> arrays_;
  Table columns_;
  std::optional<MatrixView> matrix_;
};

/// A table encoded for the schema of one forest.
struct EncodedMatrix {
  nb::object source;  ///< The FrameTable that `view` may refer to.
  std::optional<MatrixView> view;
  Matrix values;

  MatrixView get_view() const { return view.value_or(values); }
};

/// Raises `diagnostics` as Python warnings.
void issue_warnings(const Diagnostics& diagnostics);

}  // namespace weald::python
