#pragma once

// Views the feature matrix X from Python, and allocates the output arrays of predictions.

#include <forward_list>
#include <variant>

#include "python/binding/arrays.hpp"
#include "python/binding/interruptible.hpp"
#include "weald/forest.hpp"
#include "weald/sparse.hpp"
#include "weald/table.hpp"

namespace weald::python {

/// A view of X in one of the formats of weald/_features.py: an array, a sparse matrix, a Table or
/// an EncodedMatrix.
class FeatureInput {
 public:
  using View = std::variant<MatrixView, SparseView, const Table*>;

  explicit FeatureInput(nb::handle x) : view_(make_view(x)) {}

  const View& get_view() const { return view_; }
  /// Returns the dense or sparse matrix. X must not be an unencoded Table.
  FeatureView get_rows() const;

 private:
  View make_view(nb::handle x);
  SparseView make_sparse_view(nb::handle sparse);
  const BufferView& retain_buffer(nb::handle array) { return buffers_.emplace_front(array); }

  std::forward_list<BufferView> buffers_;
  View view_;
};

/// Returns an array of shape (n_rows, column_count), or (n_rows,) if `is_1d`, which
/// predict_rows(rows, output) fills without the GIL. See run_prediction() for `leaf_cost`.
template <class T>
nb::object predict_into_array(const Forest& forest, nb::handle x, std::size_t column_count,
                              bool is_1d, auto predict_rows, std::size_t leaf_cost = 1) {
  const FeatureInput features(x);
  const FeatureView rows = features.get_rows();
  nb::object array =
      is_1d ? allocate_array<T>({rows.rows()}) : allocate_array<T>({rows.rows(), column_count});
  const BufferView buffer(array);
  const std::span<T> output = buffer.get_span<T>();
  const auto task = [&] { predict_rows(rows, output); };
  run_prediction(forest, rows.rows(), leaf_cost, std::cref(task));
  return array;
}

}  // namespace weald::python
