#pragma once

// Converts Python objects to the library's typed columns. All functions require the GIL.

#include <nanobind/nanobind.h>

#include <functional>
#include <string>

#include "weald/table.hpp"

namespace weald::python {

/// Returns numbers, booleans, timestamps or durations if all objects that are not missing are of
/// that kind, and otherwise strings. `get_object` returns a borrowed reference.
Column convert_objects(std::string name, std::size_t row_count,
                       const std::function<PyObject*(std::size_t row)>& get_object);

/// Formats `object` as a category or class label.
std::string format_object(nanobind::handle object);

}  // namespace weald::python
