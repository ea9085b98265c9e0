#include "python/binding/features.hpp"

#include "python/binding/frame_table.hpp"

namespace weald::python {

FeatureView FeatureInput::get_rows() const {
  if (const auto* sparse = std::get_if<SparseView>(&view_)) return *sparse;
  return std::get<MatrixView>(view_);
}

FeatureInput::View FeatureInput::make_view(nb::handle x) {
  if (PyObject_CheckBuffer(x.ptr()) != 0) return retain_buffer(x).get_matrix();
  if (nb::isinstance<EncodedMatrix>(x)) return nb::cast<const EncodedMatrix&>(x).get_view();
  if (nb::isinstance<FrameTable>(x)) return &nb::cast<const FrameTable&>(x).get_columns();
  return make_sparse_view(x);
}

SparseView FeatureInput::make_sparse_view(nb::handle sparse) {
  const BufferView& values = retain_buffer(sparse.attr("values"));
  const BufferView& indices = retain_buffer(sparse.attr("indices"));
  const BufferView& offsets = retain_buffer(sparse.attr("offsets"));
  const auto row_count = nb::cast<std::size_t>(sparse.attr("row_count"));
  const auto column_count = nb::cast<std::size_t>(sparse.attr("column_count"));
  const bool is_csr = nb::cast<bool>(sparse.attr("is_csr"));
  const auto make_compressed_view = [&](auto value_span, auto index_span, auto offset_span) {
    return is_csr
               ? SparseView::by_rows(value_span, index_span, offset_span, row_count, column_count)
               : SparseView::by_columns(value_span, index_span, offset_span, row_count,
                                        column_count);
  };
  const auto dispatch_index_type = [&](auto value_span) {
    using Index32 = const std::int32_t;
    using Index64 = const std::int64_t;
    return indices.has_element_type<Index32>()
               ? make_compressed_view(value_span, indices.get_span<Index32>(),
                                      offsets.get_span<Index32>())
               : make_compressed_view(value_span, indices.get_span<Index64>(),
                                      offsets.get_span<Index64>());
  };
  return values.has_element_type<float>() ? dispatch_index_type(values.get_span<const float>())
                                          : dispatch_index_type(values.get_span<const double>());
}

}  // namespace weald::python
