// The entry point of the module weald._core, and the bindings for Schema.

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "python/binding/bindings.hpp"
#include "schema/labels.hpp"
#include "schema/missing_values.hpp"
#include "weald/weald.hpp"

namespace weald::python {
namespace {

namespace nb = nanobind;

/// Converts `label` to the Python type of the output's labels. An unparsable label stays a string.
nb::object convert_label(const Output& output, const std::string& label) {
  const auto value = output.label_type == LabelType::text ? std::nullopt : parse_label_value(label);
  if (!value) return nb::cast(label);
  if (output.label_type == LabelType::boolean && (*value == 0 || *value == 1))
    return nb::cast(*value == 1);
  if (output.label_type == LabelType::integer && std::trunc(*value) == *value &&
      *value >= -0x1p63L && *value < 0x1p63L)
    return nb::cast(static_cast<std::int64_t>(*value));
  return nb::cast(static_cast<double>(*value));
}

nb::list find_feature_indices(const Schema& schema, auto predicate) {
  nb::list indices;
  for (std::size_t index = 0; index < schema.features.size(); ++index) {
    if (predicate(schema.features[index])) indices.append(index);
  }
  return indices;
}

void bind_schema(nb::module_& module) {
  nb::class_<Output>(module, "Output")
      .def("convert_label", &convert_label)
      .def_prop_ro("class_count", [](const Output& output) { return output.classes.size(); })
      .def_prop_ro("labels",
                   [](const Output& output) {
                     nb::list labels;
                     for (const std::string& label : output.classes)
                       labels.append(convert_label(output, label));
                     return labels;
                   })
      .def_prop_ro("label_type", [](const Output& output) {
        constexpr std::array kNames{"integer", "real", "text", "boolean"};
        return kNames.at(static_cast<std::size_t>(output.label_type));
      });
  nb::class_<Schema>(module, "Schema")
      .def_ro("outputs", &Schema::outputs)
      .def_ro("metadata", &Schema::metadata)
      .def_prop_ro("is_classification",
                   [](const Schema& schema) { return schema.task == Task::classification; })
      .def_prop_ro("is_anomaly", [](const Schema& schema) { return schema.task == Task::anomaly; })
      .def_prop_ro("is_survival",
                   [](const Schema& schema) { return schema.task == Task::survival; })
      .def_prop_ro("feature_count", [](const Schema& schema) { return schema.features.size(); })
      .def_prop_ro("feature_names",
                   [](const Schema& schema) {
                     nb::list names;
                     const auto is_named = [](const Feature& feature) {
                       return !feature.name.empty();
                     };
                     if (std::ranges::none_of(schema.features, is_named)) return names;
                     for (const Feature& feature : schema.features) names.append(feature.name);
                     return names;
                   })
      .def("get_categories", [](const Schema& schema,
                                std::size_t index) { return schema.features.at(index).categories; })
      .def_prop_ro("categorical_indices",
                   [](const Schema& schema) {
                     return find_feature_indices(schema, std::mem_fn(&Feature::categorical));
                   })
      .def("find_features_by_encoding",
           [](const Schema& schema, std::string_view encoding) {
             return find_feature_indices(schema, [&](const Feature& feature) {
               return get_encoding_name(feature.encoding) == encoding;
             });
           })
      .def_prop_ro("sentinels",
                   [](const Schema& schema) { return schema.missing_values.sentinels(); })
      .def_prop_ro("needs_encoding", [](const Schema& schema) {
        return std::ranges::any_of(schema.features, [](const Feature& feature) {
          return !is_plain_numeric(feature) || !feature.unit.empty();
        });
      });
}

}  // namespace
}  // namespace weald::python

/// threadpoolctl uses this symbol to distinguish this module from other libraries named _core.
extern "C" WEALD_API int weald_get_default_thread_count() {
  return weald::get_default_thread_count();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro chooses the signature.
NB_MODULE(_core, module) {
  // Daemon threads and notebooks keep models alive after interpreter shutdown, which is harmless.
  nanobind::set_leak_warnings(false);
  weald::python::bind_errors(module);
  weald::python::bind_options(module);
  weald::python::bind_postprocessing(module);
  weald::python::bind_schema(module);
  weald::python::bind_forest(module);
  weald::python::bind_table(module);
  weald::python::bind_training(module);
  weald::python::bind_dataset(module);
  weald::python::bind_analysis(module);
  weald::python::bind_uncertainty(module);
  weald::python::bind_survival(module);
  weald::python::bind_standard_errors(module);
  weald::python::bind_proximities(module);
  weald::python::bind_import(module);
  weald::python::bind_anomaly(module);
  module.attr("__version__") = weald::version();
  module.def("get_default_thread_count", &weald::get_default_thread_count);
  module.def("set_default_thread_count", &weald::set_default_thread_count);
  module.def("simd_name", &weald::simd_name, R"(Return the instruction set of the kernels in use.

It is the fastest that the CPU supports, unless the environment variable WEALD_SIMD names another.
Results do not depend on it.

Returns
-------
name : str
    A name such as "avx2".

Examples
--------
>>> import weald
>>> instruction_set = weald.simd_name()
)");
}
