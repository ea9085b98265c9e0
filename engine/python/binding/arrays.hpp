#pragma once

// Converts to and from NumPy arrays. The buffer protocol is used directly because it is much
// cheaper than a DLPack exchange, which matters for single-row prediction.

#include <nanobind/nanobind.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "weald/matrix.hpp"

namespace weald::python {

namespace nb = nanobind;

/// Holds a buffer-protocol view of an array, which keeps its memory valid. Construction and
/// destruction need the GIL; reading does not.
class BufferView {
 public:
  explicit BufferView(nb::handle array);
  BufferView(const BufferView&) = delete;
  BufferView& operator=(const BufferView&) = delete;
  ~BufferView() { PyBuffer_Release(&buffer_); }

  template <class T>
  bool has_element_type() const {
    return has_type(std::is_floating_point_v<T> ? "fd" : "ilq", sizeof(T));
  }

  /// Returns the elements of a C-contiguous array.
  template <class T>
  std::span<T> get_span() const {
    check_supported(has_element_type<T>() && PyBuffer_IsContiguous(&buffer_, 'C') != 0);
    return {static_cast<T*>(buffer_.buf), static_cast<std::size_t>(buffer_.len) / sizeof(T)};
  }

  /// Returns a copy of a one-dimensional array of signed integers of any width and stride.
  template <class T>
  std::vector<T> copy_elements() const {
    check_supported(buffer_.ndim == 1 && has_type("bhilq", buffer_.itemsize));
    std::vector<T> copy(buffer_.shape[0]);
    const auto copy_from = [&]<class Item>(Item item) {
      const auto* const bytes = static_cast<const char*>(buffer_.buf);
      for (std::ptrdiff_t i = 0; i < buffer_.shape[0]; ++i) {
        std::memcpy(&item, bytes + i * buffer_.strides[0], sizeof item);
        copy[i] = static_cast<T>(item);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
      }
    };
    if (buffer_.itemsize == 1) copy_from(std::int8_t{0});
    if (buffer_.itemsize == 2) copy_from(std::int16_t{0});
    if (buffer_.itemsize == 4) copy_from(std::int32_t{0});
    if (buffer_.itemsize == 8) copy_from(std::int64_t{0});
    return copy;
  }

  const Py_buffer& get_buffer() const { return buffer_; }

  /// Views a float32 or float64 array with any strides. A 1-D array becomes a single column.
  MatrixView get_matrix() const;

 private:
  bool has_type(std::string_view formats, std::size_t item_size) const;
  static void check_supported(bool is_supported);

  Py_buffer buffer_{};
};

/// Returns an uninitialized array of double or std::int64_t.
template <class T>
nb::object allocate_array(std::initializer_list<std::size_t> shape);

/// Returns a 1-D array with get_value(item) for each item.
template <class T>
nb::object to_numpy_array(const auto& items, auto get_value) {
  nb::object array = allocate_array<T>({items.size()});
  std::ranges::transform(items, BufferView(array).get_span<T>().begin(), get_value);
  return array;
}

template <class Item>
nb::object to_numpy_array(const std::vector<Item>& items) {
  using T = std::conditional_t<std::is_floating_point_v<Item>, double, std::int64_t>;
  return to_numpy_array<T>(items, [](Item item) { return static_cast<T>(item); });
}

/// Returns a 1-D array that owns the storage of `values`, which are double or std::int64_t.
template <class T>
nb::object move_to_numpy_array(std::vector<T> values);

/// Copies the contiguous `array`. Returns an empty vector if `array` is None.
template <class T>
std::vector<T> to_vector(nb::handle array) {
  if (array.is_none()) return {};
  const BufferView buffer(array);
  const auto elements = buffer.get_span<const T>();
  return {elements.begin(), elements.end()};
}

}  // namespace weald::python
