// Bindings for ForestBuilder.

#include "weald/import.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/binding/bindings.hpp"
#include "python/binding/object_columns.hpp"

namespace weald::python {
namespace {

namespace nb = nanobind;

template <class T>
using NodeArray = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> view_node_array(const NodeArray<T>& array) {
  return {array.data(), array.size()};
}

/// `targets` give the task and the outputs; in classification they hold each label at least once.
void construct_builder(ForestBuilder* self, const std::vector<std::string>& feature_names,
                       const std::map<std::size_t, std::vector<std::string>>& categories_by_feature,
                       const std::vector<Target>& targets,
                       std::map<std::string, std::string> metadata, bool rounds_to_float32,
                       std::string source, const Options& options) {
  Schema schema;
  schema.task = targets.at(0).task();
  schema.metadata = std::move(metadata);
  schema.rounds_to_float32 = rounds_to_float32;
  for (const std::string& name : feature_names) schema.features.push_back({.name = name});
  for (const auto& [feature_index, categories] : categories_by_feature) {
    schema.features.at(feature_index).categorical = true;
    schema.features[feature_index].categories = categories;
  }
  for (const Target& target : targets) schema.outputs.push_back(target.output());
  new (self) ForestBuilder(std::move(schema), std::move(source), options);
}

/// Keeps the GIL, because a builder is not thread-safe.
void add_imported_tree(ForestBuilder& builder, const NodeArray<std::int64_t>& left_children,
                       const NodeArray<std::int64_t>& right_children,
                       const NodeArray<std::int64_t>& features, const NodeArray<double>& thresholds,
                       const NodeArray<std::uint8_t>& missing_left,
                       const NodeArray<std::int64_t>& row_counts, const NodeArray<double>& weights,
                       const NodeArray<double>& values,
                       const NodeArray<std::int64_t>& category_offsets,
                       const NodeArray<std::int64_t>& left_categories,
                       const NodeArray<double>& impurities) {
  builder.add_tree(
      {view_node_array(left_children), view_node_array(right_children), view_node_array(features),
       view_node_array(thresholds), view_node_array(missing_left), view_node_array(row_counts),
       view_node_array(weights), view_node_array(values), view_node_array(category_offsets),
       view_node_array(left_categories), view_node_array(impurities)});
}

}  // namespace

void bind_import(nb::module_& module) {
  nb::class_<ForestBuilder>(module, "ForestBuilder")
      .def("__init__", &construct_builder)
      .def("add_tree", &add_imported_tree)
      .def("build", [](const ForestBuilder& builder, const NodeArray<double>& importances) {
        return builder.build(view_node_array(importances));
      });
  module.def("format_category", &format_object);
}

}  // namespace weald::python
