#pragma once

// Pickles a Forest or a Dataset as the bytes of its file format.

#include <nanobind/nanobind.h>

#include <span>
#include <vector>

#include "python/binding/arrays.hpp"
#include "python/binding/gil.hpp"

namespace weald::python {

template <class T>
nanobind::bytes serialize(const T& instance) {
  const std::vector<std::byte> bytes = [&] {
    const GilRelease gil_release;
    return instance.to_bytes();
  }();
  return nanobind::bytes(bytes.data(), bytes.size());
}

/// Implements __reduce_ex__. From `protocol` 5 on, the bytes can be sent out of band, as Dask does,
/// which saves a copy in the sender and in the receiver.
template <class T>
nanobind::tuple pickle(const T& instance, int protocol) {
  nanobind::object payload = serialize(instance);
  if (protocol >= 5) payload = nanobind::module_::import_("pickle").attr("PickleBuffer")(payload);
  return nanobind::make_tuple(nanobind::type<T>(), nanobind::make_tuple(payload));
}

template <class T>
void unpickle(T* instance, nanobind::handle payload) {
  const BufferView buffer(payload);
  if (PyBuffer_IsContiguous(&buffer.get_buffer(), 'C') == 0)
    throw nanobind::type_error("the serialized data must be a contiguous buffer");
  const std::span view(static_cast<const std::byte*>(buffer.get_buffer().buf),
                       static_cast<std::size_t>(buffer.get_buffer().len));
  const GilRelease gil_release;
  new (instance) T(T::from_bytes(view));
}

}  // namespace weald::python
