// Bindings for Options, which convert option values to and from Python objects.

#include "weald/options.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cmath>
#include <optional>

#include "python/binding/bindings.hpp"
#include "python/binding/object_columns.hpp"
#include "weald/error.hpp"

namespace weald::python {
namespace {

namespace nb = nanobind;

bool is_instance_of(nb::handle object, const char* module, const char* type) {
  return nb::isinstance(object, nb::module_::import_(module).attr(type));
}

std::optional<OptionValue> convert_scalar(nb::handle object) {
  if (object.is_none()) return OptionValue();
  if (nb::isinstance<nb::str>(object)) return nb::cast<std::string>(object);
  if (PyBool_Check(object.ptr())) return object.ptr() == Py_True;
  if (PyFloat_Check(object.ptr())) return PyFloat_AsDouble(object.ptr());
  if (PyLong_Check(object.ptr()) || is_instance_of(object, "numbers", "Integral")) {
    if (std::int64_t value = 0; nb::try_cast(nb::int_(object), value)) return value;
    if (std::uint64_t value = 0; nb::try_cast(nb::int_(object), value)) return value;
    return {};
  }
  if (is_instance_of(object, "numpy", "bool_")) return PyObject_IsTrue(object.ptr()) == 1;
  if (is_instance_of(object, "numbers", "Real")) return nb::cast<double>(nb::float_(object));
  return {};
}

/// Converts an iterable of label-to-weight mappings, or of integers.
std::optional<OptionValue> convert_list(nb::handle items) {
  std::vector<ClassWeight::Map> maps;
  std::vector<int> integers;
  for (const nb::handle item : items) {
    double number = 0;
    if (is_instance_of(item, "collections.abc", "Mapping")) {
      ClassWeight::Map& map = maps.emplace_back();
      for (const nb::handle label : item) {
        if (!nb::try_cast(item[label], map[format_object(label)])) return {};
      }
    } else if (nb::try_cast(item, number) && std::trunc(number) == number &&
               std::abs(number) < 1e9) {
      integers.push_back(static_cast<int>(number));
    } else {
      return {};
    }
  }
  if (maps.empty()) return integers;
  return integers.empty() ? std::optional<OptionValue>(maps) : std::nullopt;
}

void set_option(Options& options, const std::string& name, nb::handle object) {
  std::optional<OptionValue> value = convert_scalar(object);
  if (!value && is_instance_of(object, "collections.abc", "Mapping")) {
    value = convert_list(nb::make_tuple(object));
  } else if (!value && nb::cast<bool>(nb::module_::import_("numpy").attr("iterable")(object))) {
    value = convert_list(object);
  }
  if (!value) {
    throw OptionError(
        name,
        "must be None, a boolean, a 64-bit number, a string, or a list or dict of numbers, not " +
            nb::cast<std::string>(nb::repr(object)));
  }
  options.set_value(name, *value);
}

nb::dict get_options(const Options& options) {
  nb::dict values;
  for (const OptionDescription& option : options.describe())
    values[nb::str(option.name.data(), option.name.size())] = options.get_value(option.name);
  return values;
}

nb::list describe_options(const Options& options) {
  nb::list descriptions;
  for (const OptionDescription& option : options.describe())
    descriptions.append(
        nb::make_tuple(std::string(option.name), option.value, std::string(option.help)));
  return descriptions;
}

}  // namespace

void bind_options(nb::module_& module) {
  nb::class_<Options>(module, "Options")
      .def(nb::init<>())
      .def("validate", &Options::validate)
      .def("set_value", &set_option, nb::arg(), nb::arg().none())
      .def("get_value",
           [](const Options& options, const std::string& name) { return options.get_value(name); })
      .def("describe", &describe_options)
      .def("get_values", &get_options);
}

}  // namespace weald::python
