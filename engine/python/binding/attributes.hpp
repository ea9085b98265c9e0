#pragma once

// Attribute access by interned names, which hit CPython's type cache. Such lookups dominate the
// conversion of a single-row frame.

#include <nanobind/nanobind.h>

#include <algorithm>
#include <array>

namespace weald::python {

template <std::size_t Size>
struct AttributeName {
  // NOLINTNEXTLINE(google-explicit-constructor): a string literal converts as a template argument.
  constexpr AttributeName(const char (&literal)[Size]) { std::ranges::copy(literal, text.begin()); }

  std::array<char, Size> text{};
};

/// Returns `Name` as an interned Python string. The reference is never released, because the
/// interpreter is finalized before statics are destroyed.
template <AttributeName Name>
nanobind::handle get_interned_name() {
  static PyObject* interned = nullptr;
  if (interned == nullptr) interned = PyUnicode_InternFromString(Name.text.data());
  if (interned == nullptr) throw nanobind::python_error();
  return interned;
}

template <AttributeName Name>
nanobind::object get_attribute(nanobind::handle object) {
  return nanobind::getattr(object, get_interned_name<Name>());
}

template <AttributeName Name>
bool has_attribute(nanobind::handle object) {
  return nanobind::hasattr(object, get_interned_name<Name>());
}

}  // namespace weald::python
