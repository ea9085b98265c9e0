// Bindings for standard errors.

#include "weald/standard_errors.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/binding/bindings.hpp"
#include "python/binding/features.hpp"

namespace weald::python {
namespace {

StandardErrors create_standard_errors(const Forest& forest, std::vector<Target> targets,
                                      nb::handle weights, nb::handle groups, int thread_count) {
  const auto row_weights = to_vector<double>(weights);
  const auto row_groups = to_vector<std::int64_t>(groups);
  const BagInputs inputs{std::move(targets), row_weights, row_groups};
  std::optional<StandardErrors> standard_errors;
  run_interruptibly([&](const std::stop_token& stop_token) {
    standard_errors.emplace(forest, inputs, thread_count, stop_token);
  });
  return std::move(standard_errors).value();
}

/// Returns the standard errors, and a warning or an empty string.
nb::tuple predict_standard_errors(const StandardErrors& standard_errors, const Forest& forest,
                                  nb::handle x, int thread_count) {
  // A value takes one multiplication for each pair of trees.
  constexpr std::size_t kMultiplicationsPerTraversal = 512;
  const std::size_t width = standard_errors.get_values_per_row();
  MonteCarloNoise noise;
  const nb::object array = predict_into_array<double>(
      forest, x, width, false,
      [&](const auto& rows, auto output) {
        noise = standard_errors.predict(rows, output, thread_count);
      },
      width * (1 + forest.tree_count() / kMultiplicationsPerTraversal));
  return nb::make_tuple(array, noise.format_warning());
}

}  // namespace

void bind_standard_errors(nb::module_& module) {
  nb::class_<StandardErrors>(module, "StandardErrors")
      .def_static("create", &create_standard_errors, nb::arg(), nb::arg(), nb::arg().none(),
                  nb::arg().none(), nb::arg())
      .def("predict", &predict_standard_errors);
}

}  // namespace weald::python
