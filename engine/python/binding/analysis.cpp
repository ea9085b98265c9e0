// Bindings for importances and SHAP values.

#include <nanobind/stl/vector.h>

#include "python/binding/bindings.hpp"
#include "python/binding/interruptible.hpp"
#include "python/binding/training_inputs.hpp"
#include "schema/missing_values.hpp"
#include "weald/weald.hpp"

namespace weald::python {
namespace {

/// Calls visit(training data, stop token) without the GIL.
void visit_training_data(const Forest& forest, nb::handle python_inputs, const Options& options,
                         auto visit) {
  const TrainingInputs inputs(python_inputs);
  run_interruptibly([&](const std::stop_token& stop_token) {
    const MemoryReservation reservation = inputs.reserve_memory();
    visit(inputs.prepare_dataset(options.threads, stop_token, &forest.schema(), options.memory),
          stop_token);
  });
}

nb::tuple compute_permutation_importance(const Forest& forest, nb::handle python_inputs,
                                         const Options& options) {
  PermutationImportance result;
  visit_training_data(
      forest, python_inputs, options, [&](const Dataset& data, const auto& stop_token) {
        result =
            oob_permutation_importance(forest, data, options.threads, stop_token, options.memory);
      });
  return nb::make_tuple(to_numpy_array(result.mean), to_numpy_array(result.deviation));
}

nb::tuple compute_corrected_importance_arrays(const Forest& forest, nb::handle python_inputs,
                                              const Options& options,
                                              std::int64_t permutation_count,
                                              std::int64_t tree_count) {
  CorrectedImportance result;
  visit_training_data(
      forest, python_inputs, options, [&](const Dataset& data, const auto& stop_token) {
        result = compute_corrected_importance(
            forest, data, {permutation_count, tree_count, options.threads, options.memory}, {},
            stop_token);
      });
  return nb::make_tuple(to_numpy_array(result.importances), to_numpy_array(result.p_values));
}

nb::object compute_shap_values(const Explainer& explainer, const Forest& forest, nb::handle x,
                               int thread_count) {
  const FeatureInput features(x);
  const FeatureView rows = features.get_rows();
  const std::size_t channel_count = explainer.base_values().size();
  nb::object array = allocate_array<double>({rows.rows(), rows.columns(), channel_count});
  const BufferView buffer(array);
  const std::span<double> values = buffer.get_span<double>();
  // A row visits every node, and writes every feature, for each channel.
  const std::size_t cost_per_tree =
      (forest.node_count() + rows.columns()) * channel_count / forest.tree_count();
  run_prediction(forest, rows.rows(), cost_per_tree,
                 [&] { explainer.shap_values(rows, values, thread_count); });
  return array;
}

/// Copies the dense matrix `x` to a float64 array of the values that the trees of `forest` compare
/// with their thresholds, with NaN for each missing value. `x` has a column for each feature.
nb::object copy_compared_values(const Forest& forest, nb::handle x) {
  const FeatureInput features(x);
  const auto& matrix = std::get<MatrixView>(features.get_view());
  const Schema& schema = forest.schema();
  nb::object array = allocate_array<double>({matrix.rows(), matrix.columns()});
  const BufferView buffer(array);
  auto output = buffer.get_span<double>().begin();
  matrix.visit([&](const auto* data) {
    for (std::size_t row = 0; row < matrix.rows(); ++row) {
      for (std::size_t column = 0; column < matrix.columns(); ++column) {
        auto value = data[matrix.offset(row, column)];
        const bool is_missing =
            is_masked_value(schema.features.at(column), schema.missing_values, value);
        if (schema.rounds_to_float32) value = static_cast<float>(value);
        *output++ = is_missing ? kMissingValue : value;
      }
    }
  });
  return array;
}

}  // namespace

void bind_analysis(nb::module_& module) {
  module.def("compute_permutation_importance", &compute_permutation_importance);
  module.def("compute_corrected_importance", &compute_corrected_importance_arrays);
  module.def("copy_compared_values", &copy_compared_values);
  nb::class_<Explainer>(module, "Explainer")
      .def("__init__", &construct_interruptibly<Explainer, Forest, int>)
      .def("get_base_values",
           [](const Explainer& explainer) { return to_numpy_array(explainer.base_values()); })
      .def("compute_shap_values", &compute_shap_values);
}

}  // namespace weald::python
