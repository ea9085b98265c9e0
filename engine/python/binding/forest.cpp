// Bindings for Forest: prediction, tree inspection and serialization.

#include "weald/forest.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "model/model.hpp"
#include "python/binding/bindings.hpp"
#include "python/binding/features.hpp"
#include "python/binding/pickling.hpp"
#include "weald/shards.hpp"

namespace weald::python {
namespace {

/// Like predict_into_array(), for class ids or leaf indices. Widens the values to int64, NumPy's
/// fastest index type.
nb::object predict_into_index_array(const Forest& forest, nb::handle x, std::size_t column_count,
                                    bool is_1d, auto predict_rows) {
  return predict_into_array<std::int64_t>(forest, x, column_count, is_1d,
                                          [&](const auto& rows, auto output) {
                                            std::vector<std::uint32_t> ids(output.size());
                                            predict_rows(rows, std::span(ids));
                                            std::ranges::copy(ids, output.begin());
                                          });
}

nb::object predict(const Forest& forest, nb::handle x, int thread_count) {
  const std::size_t output_count = forest.schema().outputs.size();
  return predict_into_array<double>(
      forest, x, output_count, output_count == 1,
      [&](const auto& rows, auto output) { forest.predict(rows, output, thread_count); });
}

nb::object predict_proba(const Forest& forest, nb::handle x, int thread_count) {
  return predict_into_array<double>(
      forest, x, forest.class_count(), false,
      [&](const auto& rows, auto output) { forest.predict_proba(rows, output, thread_count); });
}

nb::object predict_class(const Forest& forest, nb::handle x, int thread_count) {
  const std::size_t output_count = forest.schema().outputs.size();
  return predict_into_index_array(
      forest, x, output_count, output_count == 1,
      [&](const auto& rows, auto ids) { forest.predict_class(rows, ids, thread_count); });
}

nb::object apply(const Forest& forest, nb::handle x, int thread_count) {
  return predict_into_index_array(
      forest, x, forest.tree_count(), false,
      [&](const auto& rows, auto ids) { forest.apply(rows, ids, thread_count); });
}

nb::tuple compute_decision_paths(const Forest& forest, nb::handle x, int thread_count) {
  const FeatureInput features(x);
  const FeatureView rows = features.get_rows();
  DecisionPaths paths;
  run_prediction(forest, rows.rows(), 1,
                 [&] { paths = forest.decision_paths(rows, thread_count); });
  return nb::make_tuple(to_numpy_array(paths.starts), move_to_numpy_array(std::move(paths.nodes)),
                        to_numpy_array(paths.first_node));
}

Forest load_forest(const std::filesystem::path& path, bool use_mmap) {
  std::optional<Forest> forest;
  run_interruptibly(
      [&](const std::stop_token&) { forest = Forest::load(path, {.mmap = use_mmap}); });
  return std::move(forest).value();
}

void save_forest(const Forest& forest, const std::filesystem::path& path) {
  run_interruptibly([&](const std::stop_token&) { forest.save(path); });
}

void save_onnx(const Forest& forest, const std::filesystem::path& path, bool use_float64_input) {
  run_interruptibly([&](const std::stop_token&) { forest.save_onnx(path, use_float64_input); });
}

/// Returns a dict with one array for each field of TreeNode.
nb::dict get_tree_arrays(const Forest& forest, std::size_t tree_index) {
  const std::vector<TreeNode> nodes = forest.tree(tree_index);
  nb::dict arrays;
  arrays["left"] = to_numpy_array<std::int64_t>(nodes, &TreeNode::left);
  arrays["right"] = to_numpy_array<std::int64_t>(nodes, &TreeNode::right);
  arrays["feature"] = to_numpy_array<std::int64_t>(nodes, &TreeNode::feature);
  arrays["threshold"] = to_numpy_array<double>(nodes, &TreeNode::threshold);
  arrays["missing_left"] = to_numpy_array<std::int64_t>(nodes, &TreeNode::missing_left);
  arrays["row_count"] = to_numpy_array<std::int64_t>(nodes, &TreeNode::rows);
  arrays["weight"] = to_numpy_array<double>(nodes, &TreeNode::weight);
  arrays["impurity"] = to_numpy_array<double>(nodes, &TreeNode::impurity);
  arrays["category_count"] = to_numpy_array<std::int64_t>(
      nodes, [](const TreeNode& node) { return node.categories.size(); });
  std::vector<double> values;
  std::vector<std::uint16_t> categories;
  for (const TreeNode& node : nodes) {
    values.insert(values.end(), node.value.begin(), node.value.end());
    categories.insert(categories.end(), node.categories.begin(), node.categories.end());
  }
  arrays["value"] = to_numpy_array(values);
  arrays["category_codes"] = to_numpy_array(categories);
  return arrays;
}

using ConstByteArray = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

Forest view_forest_bytes(const ConstByteArray& array) {
  const auto owner = std::make_shared<ConstByteArray>(array);
  const GilRelease gil_release;
  return view_forest(std::as_bytes(std::span(owner->data(), owner->size())), owner);
}

}  // namespace

void bind_forest(nb::module_& module) {
  // Dask uses a weak reference to find a spilled object that is still alive, instead of loading a
  // second copy.
  nb::class_<Forest>(module, "Forest", nb::is_weak_referenceable())
      .def("__init__", &unpickle<Forest>)
      .def("__reduce_ex__", &pickle<Forest>)
      // skops calls __reduce__ directly.
      .def("__reduce__", [](const Forest& forest) { return pickle(forest, 0); })
      .def("__sizeof__", &Forest::get_memory_size)
      .def_static("load", &load_forest)
      .def_static("from_buffer", &view_forest_bytes)
      .def("to_bytes", &serialize<Forest>)
      .def("save", &save_forest)
      .def("save_onnx", &save_onnx)
      .def("predict", &predict)
      .def("predict_class", &predict_class)
      .def("predict_proba", &predict_proba)
      .def("apply", &apply)
      .def("compute_decision_paths", &compute_decision_paths)
      .def_prop_ro("schema", &Forest::schema)
      .def_prop_ro("options", &Forest::options, nb::rv_policy::copy)
      .def_prop_ro("postprocessing", &Forest::get_postprocessing)
      .def_prop_ro("is_imported", &Forest::is_imported)
      .def("require_bags",
           [](const Forest& forest, std::string_view operation) {
             require_labeled_bags(forest.model(), operation);
           })
      .def_prop_ro("training_row_count", &Forest::training_rows)
      .def_prop_ro("tree_count", &Forest::tree_count)
      .def_prop_ro("training_row_count", &Forest::training_rows)
      .def_prop_ro("split_feature_count", &Forest::split_feature_count)
      .def("extract_tree", &Forest::single_tree)
      .def("split_for_prediction", &split_for_prediction)
      .def("get_tree_arrays", &get_tree_arrays)
      .def("get_tree_features",
           [](const Forest& forest, std::size_t tree_index) {
             return to_numpy_array(forest.tree_features(tree_index));
           })
      .def("compute_importances",
           [](const Forest& forest) { return to_numpy_array(forest.importances()); });
}

}  // namespace weald::python
