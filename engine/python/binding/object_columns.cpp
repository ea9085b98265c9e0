#include "python/binding/object_columns.hpp"

#include <nanobind/stl/string.h>

#include <optional>

#include "schema/column_builder.hpp"
#include "schema/time_text.hpp"
#include "weald/error.hpp"

namespace weald::python {
namespace {

namespace nb = nanobind;

enum class ObjectKind : std::uint8_t {
  null,
  boolean,
  integer,
  float32,
  real,
  timestamp,
  duration,
  string,
  other,  ///< Represented by its str(), such as a Decimal or an Interval.
  unsupported,
};

ObjectKind classify_type(nb::handle object) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  const nb::module_ datetime = nb::module_::import_("datetime");
  const auto is_instance = [&](const nb::module_& module, const char* type) {
    return nb::isinstance(object, module.attr(type));
  };
  // Compare type names, so that pandas does not have to be imported.
  const auto type_name = nb::cast<std::string>(object.type().attr("__name__"));
  if (type_name == "NAType" || type_name == "NaTType" || type_name == "MaskedConstant")
    return ObjectKind::null;
  if (is_instance(datetime, "date") || is_instance(numpy, "datetime64"))
    return ObjectKind::timestamp;
  // numpy.timedelta64 derives from numpy.integer.
  if (is_instance(datetime, "timedelta") || is_instance(datetime, "time") ||
      is_instance(numpy, "timedelta64"))
    return ObjectKind::duration;
  if (is_instance(numpy, "bool_")) return ObjectKind::boolean;
  if (is_instance(numpy, "integer")) return ObjectKind::integer;
  if (is_instance(numpy, "float32")) return ObjectKind::float32;
  if (is_instance(numpy, "floating")) return ObjectKind::real;
  const bool is_unsupported = PyComplex_Check(object.ptr()) ||
                              is_instance(numpy, "complexfloating") ||
                              object.type().attr("__hash__").is_none();
  return is_unsupported ? ObjectKind::unsupported : ObjectKind::other;
}

bool is_64_bit_integer(nb::handle integer) {
  std::int64_t as_signed = 0;
  std::uint64_t as_unsigned = 0;
  return nb::try_cast(integer, as_signed) || nb::try_cast(integer, as_unsigned);
}

bool is_floating_point(ObjectKind kind) {
  return kind == ObjectKind::float32 || kind == ObjectKind::real;
}

/// Caches the ObjectKind of each Python type. A column has few distinct types.
class ObjectClassifier {
 public:
  ObjectKind classify(PyObject* object) {
    if (PyUnicode_Check(object)) return ObjectKind::string;
    if (object == Py_None) return ObjectKind::null;
    if (PyBool_Check(object)) return ObjectKind::boolean;
    // An integer that does not fit in 64 bits is converted to a string, which preserves its digits.
    if (PyLong_Check(object))
      return is_64_bit_integer(object) ? ObjectKind::integer : ObjectKind::other;
    ObjectKind kind = ObjectKind::real;
    if (!PyFloat_Check(object)) {
      const auto cached = std::ranges::find(kinds_, Py_TYPE(object), &Entry::first);
      kind = cached != kinds_.end()
                 ? cached->second
                 : kinds_.emplace_back(Py_TYPE(object), classify_type(object)).second;
    }
    return is_floating_point(kind) && std::isnan(PyFloat_AsDouble(object)) ? ObjectKind::null
                                                                           : kind;
  }

 private:
  using Entry = std::pair<PyTypeObject*, ObjectKind>;
  std::vector<Entry> kinds_;
};

std::string convert_to_string(nb::handle object) {
  return nb::cast<std::string>(nb::str(object));
}

std::string format_classified_object(nb::handle object, ObjectKind kind) {
  if (is_floating_point(kind)) return format_category(PyFloat_AsDouble(object.ptr()));
  return PyBytes_Check(object.ptr())
             ? convert_to_string(object.attr("decode")("utf-8", "backslashreplace"))
             : convert_to_string(object);
}

/// Returns a float32 column, or std::nullopt unless every object is a numpy.float32 or missing. The
/// precision is preserved because missing-value sentinels depend on it.
std::optional<Column> convert_float32_objects(const std::string& name, std::size_t row_count,
                                              const auto& get_object,
                                              ObjectClassifier& classifier) {
  NumberColumnBuilder<float> builder;
  for (std::size_t row = 0; row < row_count; ++row) {
    const ObjectKind kind = classifier.classify(get_object(row));
    if (kind != ObjectKind::null && kind != ObjectKind::float32) return {};
    builder.add(static_cast<float>(kind == ObjectKind::null ? kMissingValue
                                                            : PyFloat_AsDouble(get_object(row))));
  }
  return std::move(builder).build(name, ColumnType::number);
}

/// Returns the column type that can represent all objects.
ColumnType infer_column_type(const std::string& name, std::size_t row_count, const auto& get_object,
                             ObjectClassifier& classifier) {
  std::optional<ColumnType> common_type;
  for (std::size_t row = 0; row < row_count; ++row) {
    const ObjectKind kind = classifier.classify(get_object(row));
    if (kind == ObjectKind::null) continue;
    if (kind == ObjectKind::unsupported) {
      throw DataError({.row = row, .column_name = name},
                      "a value of type " +
                          convert_to_string(nb::handle(get_object(row)).type().attr("__name__")) +
                          " is not supported; expected a number, string, boolean or time");
    }
    const ColumnType type = kind == ObjectKind::boolean     ? ColumnType::boolean
                            : kind <= ObjectKind::real      ? ColumnType::number
                            : kind == ObjectKind::timestamp ? ColumnType::timestamp
                            : kind == ObjectKind::duration  ? ColumnType::duration
                                                            : ColumnType::string;
    const bool are_numbers = common_type <= ColumnType::boolean && type <= ColumnType::boolean;
    common_type = common_type.value_or(type) == type ? type
                  : are_numbers                      ? ColumnType::number
                                                     : ColumnType::string;
  }
  return common_type.value_or(ColumnType::number);
}

void add_integer_object(NumberColumnBuilder<double>& builder, nb::handle object) {
  const nb::int_ integer(object);
  if (std::int64_t value = 0; nb::try_cast(integer, value)) return builder.add_integer(value);
  builder.add_integer(nb::cast<std::uint64_t>(integer));
}

/// Converts a timestamp or duration to seconds. Returns std::nullopt if the library cannot parse
/// str(object).
std::optional<double> convert_time_object(nb::handle object, ObjectKind kind) {
  const std::string text = convert_to_string(object);
  if (text == "NaT") return kMissingValue;
  if (kind == ObjectKind::timestamp) return parse_timestamp(text);
  if (const auto seconds = parse_duration(text)) return seconds;
  if (!nb::hasattr(object, "dtype")) return {};
  return nb::cast<double>(object / nb::module_::import_("numpy").attr("timedelta64")(1, "s"));
}

}  // namespace

std::string format_object(nb::handle object) {
  const ObjectKind kind = ObjectClassifier().classify(object.ptr());
  return format_classified_object(object, kind);
}

Column convert_objects(std::string name, std::size_t row_count,
                       const std::function<PyObject*(std::size_t row)>& get_object) {
  ObjectClassifier classifier;
  if (auto float_column = convert_float32_objects(name, row_count, get_object, classifier))
    return std::move(*float_column);
  const ColumnType type = infer_column_type(name, row_count, get_object, classifier);
  if (type == ColumnType::string) {
    StringColumnBuilder builder;
    builder.reserve(row_count);
    for (std::size_t row = 0; row < row_count; ++row) {
      PyObject* const object = get_object(row);
      const ObjectKind kind = classifier.classify(object);
      if (kind == ObjectKind::string) {
        Py_ssize_t size = 0;
        const char* const bytes = PyUnicode_AsUTF8AndSize(object, &size);
        if (bytes == nullptr) throw nb::python_error();
        builder.add({bytes, static_cast<std::size_t>(size)});
      } else if (kind == ObjectKind::null) {
        builder.add_missing();
      } else {
        builder.add(format_classified_object(object, kind));
      }
    }
    return std::move(builder).build(std::move(name), type);
  }
  NumberColumnBuilder<double> builder;
  builder.reserve(row_count);
  for (std::size_t row = 0; row < row_count; ++row) {
    PyObject* const object = get_object(row);
    const ObjectKind kind = classifier.classify(object);
    if (kind == ObjectKind::integer) {
      add_integer_object(builder, object);
    } else if (kind <= ObjectKind::real) {
      builder.add(kind == ObjectKind::null ? kMissingValue : PyFloat_AsDouble(object));
    } else if (const auto seconds = convert_time_object(object, kind)) {
      builder.add(*seconds);
    } else {
      throw DataError({.row = row, .column_name = name},
                      "cannot convert the time value " + convert_to_string(object) +
                          " to seconds; use a datetime64 or timedelta64 dtype");
    }
  }
  return std::move(builder).build(std::move(name), type);
}

}  // namespace weald::python
