// Translates the library's errors to Python exceptions, with their fields as attributes.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "python/binding/bindings.hpp"
#include "schema/text.hpp"
#include "weald/error.hpp"

namespace weald::python {
namespace {

namespace nb = nanobind;

/// Returns a suggested fix in terms of the estimator parameters, with a leading separator.
std::string format_advice(const DataError& error) {
  const std::string& name = error.location().column_name;
  switch (error.cause()) {
    case DataError::Cause::invalid_number:
    case DataError::Cause::date:
    case DataError::Cause::unit:
      return "; " + (name.empty() ? "the column" : "column " + quote_text(name)) +
             " must be numeric, unless it is listed in categorical_features in training";
    case DataError::Cause::formatted_number:
      return "; convert its decimal and thousands separators, or if it is a code, give the column "
             "the category dtype";
    case DataError::Cause::no_features:
      return "; to use them as categories, give them the category dtype or list them in "
             "categorical_features";
    default:
      return {};
  }
}

nb::object make_exception(nb::handle type, const OptionError& error) {
  nb::object exception = type(error.what());
  if (!error.option().empty()) exception.attr("option") = error.option();
  return exception;
}

nb::object make_exception(nb::handle type, const DataError& error) {
  nb::object exception = type(error.what() + format_advice(error));
  const DataLocation& location = error.location();
  exception.attr("row") = location.row;
  exception.attr("column") =
      location.column_name.empty() ? nb::cast(location.column) : nb::cast(location.column_name);
  return exception;
}

/// Defines the Python class for `CppError`. Each of `attributes` defaults to None.
template <class CppError>
void define_exception(nb::module_& module, const char* name, nb::handle bases,
                      std::initializer_list<const char*> attributes) {
  const nb::exception<CppError> type(module, name, bases);
  for (const char* const attribute : attributes) type.attr(attribute) = nb::none();
  // Translators run in reverse order of registration, so this translator takes precedence over the
  // translator that nb::exception registers.
  nb::register_exception_translator(
      [](const std::exception_ptr& exception_pointer, void* python_type) {
        try {
          std::rethrow_exception(exception_pointer);
        } catch (const CppError& error) {
          const nb::object exception = make_exception(static_cast<PyObject*>(python_type), error);
          exception.attr("reason") = error.reason();
          PyErr_SetObject(static_cast<PyObject*>(python_type), exception.ptr());
        }
      },
      type.ptr());
}

}  // namespace

void bind_errors(nb::module_& module) {
  const nb::exception<Error> error(module, "Error");
  const nb::handle value_error = PyExc_ValueError;
  // scikit-learn's InvalidParameterError also derives from both ValueError and TypeError.
  define_exception<OptionError>(module, "OptionError",
                                nb::make_tuple(error, value_error, nb::handle(PyExc_TypeError)),
                                {"option", "reason"});
  define_exception<DataError>(module, "DataError", nb::make_tuple(error, value_error),
                              {"row", "column", "reason"});
  // MemoryError must be the first base class, because unpickling with a traceback calls
  // MemoryError.__new__.
  const nb::exception<MemoryLimitError> memory_error(
      module, "MemoryLimitError", nb::make_tuple(nb::handle(PyExc_MemoryError), error));
  const nb::exception<FileError> file_error(module, "FileError",
                                            nb::make_tuple(error, nb::handle(PyExc_OSError)));
}

}  // namespace weald::python
