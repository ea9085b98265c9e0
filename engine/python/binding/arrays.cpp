#include "python/binding/arrays.hpp"

#include <nanobind/ndarray.h>

#include <memory>

namespace weald::python {

BufferView::BufferView(nb::handle array) {
  if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_RECORDS_RO) != 0) throw nb::python_error();
}

bool BufferView::has_type(std::string_view formats, std::size_t item_size) const {
  // NumPy prefixes the format character if the array is unaligned or has a non-native byte order.
  const std::string_view format = buffer_.format;
  return format.size() == 1 && formats.find(format) != std::string_view::npos &&
         static_cast<std::size_t>(buffer_.itemsize) == item_size;
}

void BufferView::check_supported(bool is_supported) {
  if (!is_supported) throw nb::type_error("unsupported array dtype or memory layout");
}

MatrixView BufferView::get_matrix() const {
  check_supported((buffer_.ndim == 1 || buffer_.ndim == 2) &&
                  (has_element_type<float>() || has_element_type<double>()));
  const bool is_1d = buffer_.ndim == 1;
  const auto make_view = [&](const auto* data) {
    return MatrixView::strided(data, buffer_.shape[0], is_1d ? 1 : buffer_.shape[1],
                               buffer_.strides[0] / buffer_.itemsize,
                               is_1d ? 1 : buffer_.strides[1] / buffer_.itemsize);
  };
  return has_element_type<float>() ? make_view(static_cast<const float*>(buffer_.buf))
                                   : make_view(static_cast<const double*>(buffer_.buf));
}

template <class T>
nb::object allocate_array(std::initializer_list<std::size_t> shape) {
  // These references are never released, because the interpreter is finalized before statics are
  // destroyed. They are assigned lazily, because a static initializer would hold its guard lock
  // across an import, which may release the GIL.
  static nb::handle numpy_empty;
  static nb::handle dtype;
  if (!dtype.is_valid()) {
    const nb::module_ numpy = nb::module_::import_("numpy");
    numpy_empty = nb::getattr(numpy, "empty").release();
    dtype = numpy.attr("dtype")(std::is_floating_point_v<T> ? "float64" : "int64").release();
  }
  if (shape.size() == 1) return numpy_empty(*shape.begin(), dtype);
  nb::list sizes;
  for (const std::size_t size : shape) sizes.append(size);
  return numpy_empty(sizes, dtype);
}

template <class T>
nb::object move_to_numpy_array(std::vector<T> values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const std::span<T> view(*owned);
  const nb::capsule owner(owned.release(), [](void* vector) noexcept {
    std::default_delete<std::vector<T>>()(static_cast<std::vector<T>*>(vector));
  });
  return nb::ndarray<nb::numpy, T>(view.data(), {view.size()}, owner).cast();
}

template nb::object move_to_numpy_array(std::vector<double>);
template nb::object move_to_numpy_array(std::vector<std::int64_t>);
template nb::object allocate_array<double>(std::initializer_list<std::size_t>);
template nb::object allocate_array<std::int64_t>(std::initializer_list<std::size_t>);

}  // namespace weald::python
