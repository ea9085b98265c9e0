// Bindings for training, tuning and merging forests, and for recomputing their bags.

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "python/binding/bindings.hpp"
#include "python/binding/training_inputs.hpp"
#include "python/binding/training_progress.hpp"
#include "tuning/ranking.hpp"
#include "util/platform.hpp"
#include "weald/weald.hpp"

namespace weald::python {
namespace {

Target make_integer_target(nb::handle labels, std::string name) {
  return Classes(BufferView(labels).get_span<const std::int64_t>(), std::move(name));
}

Target make_float_target(nb::handle labels, std::string name) {
  return Classes(BufferView(labels).get_span<const double>(), std::move(name));
}

Target make_string_target(nb::handle codes, const std::vector<std::string>& labels,
                          std::string name) {
  return Classes(BufferView(codes).get_span<const std::int32_t>(), labels, LabelType::text,
                 std::move(name));
}

Target make_boolean_target(nb::handle codes, std::string name) {
  const std::vector<std::string> labels{"False", "True"};
  return Classes(BufferView(codes).get_span<const std::int32_t>(), labels, LabelType::boolean,
                 std::move(name));
}

Target make_regression_target(nb::handle numbers, std::string name) {
  return Values(BufferView(numbers).get_span<const double>(), std::move(name));
}

/// Returns operation(data, record_progress, stop_token) on the prepared inputs. `progress_callback`
/// is None, or is called periodically with the completed and total tree counts.
template <class Result>
Result run_training(nb::handle python_inputs, const Options& options, nb::handle progress_callback,
                    auto operation) {
  TrainingInputs inputs(python_inputs);
  std::optional<Result> result;
  run_with_progress(progress_callback, [&](const ProgressCallback& record_progress,
                                           const std::stop_token& stop_token) {
    const MemoryReservation reservation = inputs.reserve_memory();
    const Dataset data =
        inputs.prepare_dataset(options.threads, stop_token, nullptr, options.memory);
    inputs.release_row_data();
    // The allocator retains the scratch arrays of NumPy and of presorting in other threads'
    // heaps, where training cannot reuse them. Trimming is too slow for a short fit.
    constexpr double kMinTrimmedTreeRows = 1 << 23;
    if (static_cast<double>(data.rows()) * static_cast<double>(options.trees) >=
        kMinTrimmedTreeRows)
      trim_heap();
    result = operation(data, record_progress, stop_token);
  });
  // Return the freed pages of the prepared data to the system; the allocator would otherwise retain
  // them.
  if (options.memory.count > 0) trim_heap();
  inputs.report_diagnostics();
  return std::move(result).value();
}

/// Trains a forest, or adds trees to `base_forest` if it is set.
nb::tuple fit_forest(nb::handle inputs, const Options& options,
                     const std::optional<Forest>& base_forest, nb::handle progress_callback) {
  auto [forest, oob] = run_training<TrainResult>(
      inputs, options, progress_callback,
      [&](const Dataset& data, const auto& record_progress, const auto& stop_token) {
        return base_forest ? add_trees(*base_forest, data, options, record_progress, stop_token)
                           : train(data, options, record_progress, stop_token);
      });
  return nb::make_tuple(forest, convert_oob_to_python(forest.schema().task, std::move(oob)));
}

std::optional<Metric> parse_optional_metric(const std::optional<std::string>& name) {
  return name ? std::optional(parse_metric(*name)) : std::nullopt;
}

/// Returns the name of the metric that ranked `candidates`, of which `forest` is the best.
std::string resolve_metric_name(const Forest& forest, const std::vector<Options>& candidates,
                                const std::optional<std::string>& name) {
  const Metric metric = apply_criterion_metric(parse_optional_metric(name), candidates)
                            .value_or(get_default_metric(forest.schema().task));
  return std::string(describe_metric(metric).name);
}

/// Returns the trials as (candidate index, scores by metric name), the forest and its OOB result.
nb::tuple convert_tune_result(TuneResult result) {
  nb::list trials;
  for (const auto& [candidate_index, metrics] : result.trials) {
    nb::dict scores;
    for (const MetricDescription& metric : list_metrics(result.best.forest.schema().task))
      scores[nb::cast(std::string(metric.name))] =
          metrics ? metric.get_value(*metrics) : Metrics::none;
    trials.append(nb::make_tuple(candidate_index, scores));
  }
  return nb::make_tuple(
      trials, result.best.forest,
      convert_oob_to_python(result.best.forest.schema().task, std::move(result.best.oob)));
}

nb::tuple search_grid(nb::handle inputs, const std::vector<Options>& candidates,
                      const std::optional<std::string>& metric_name, nb::handle progress_callback) {
  const std::optional<Metric> rank_by = parse_optional_metric(metric_name);
  return convert_tune_result(run_training<TuneResult>(
      inputs, candidates.empty() ? Options() : candidates.front(), progress_callback,
      [&](const Dataset& data, const auto& record_progress, const auto& stop_token) {
        return tune(data, candidates, rank_by, record_progress, stop_token);
      }));
}

/// Returns the result as search_grid() does, each candidate's searched options, and its tree count.
nb::tuple run_default_search(nb::handle inputs, const Options& base_options,
                             const std::optional<std::string>& metric_name,
                             nb::handle progress_callback) {
  const SearchSettings settings{.rank_by = parse_optional_metric(metric_name)};
  auto result = run_training<SearchResult>(
      inputs, base_options, progress_callback,
      [&](const Dataset& data, const auto& record_progress, const auto& stop_token) {
        return tune(data, base_options, settings, record_progress, stop_token);
      });
  nb::list candidates;
  for (const Options& options : result.candidates) {
    nb::dict values;
    for (const std::string& name : result.option_names)
      values[name.c_str()] = options.get_value(name);
    candidates.append(values);
  }
  return nb::make_tuple(convert_tune_result({std::move(result.trials), std::move(result.best)}),
                        candidates, result.tree_counts);
}

/// Calls `visitor` for each tree, with the in-bag count of each training row.
void for_each_bag(const Forest& forest, std::vector<Target> targets, nb::handle weights,
                  nb::handle groups, const nb::callable& visitor) {
  const auto row_weights = to_vector<double>(weights);
  const auto row_groups = to_vector<std::int64_t>(groups);
  const Bags bags(forest,
                  {.targets = std::move(targets), .weights = row_weights, .groups = row_groups});
  for (std::size_t tree_index = 0; tree_index < forest.tree_count(); ++tree_index)
    visitor(to_numpy_array(bags.counts(tree_index)));
}

nb::tuple compute_pruning_path(nb::handle inputs, const Options& options) {
  const auto path = run_training<PruningPath>(
      inputs, options, nb::none(), [&](const Dataset& data, const auto&, const auto& stop_token) {
        return pruning_path(data, options, stop_token);
      });
  return nb::make_tuple(to_numpy_array(path.alphas), to_numpy_array(path.impurities));
}

}  // namespace

void bind_training(nb::module_& module) {
  using namespace nb::literals;  // NOLINT(google-build-using-namespace)
  nb::class_<Target>(module, "Target")
      .def_static("from_integer_labels", &make_integer_target)
      .def_static("from_float_labels", &make_float_target)
      .def_static("from_string_labels", &make_string_target)
      .def_static("from_boolean_labels", &make_boolean_target)
      .def_static("from_values", &make_regression_target);
  module.def("fit_forest", &fit_forest, "inputs"_a, "options"_a, "base_forest"_a.none(),
             "progress_callback"_a.none());
  module.def("search_grid", &search_grid, "inputs"_a, "candidates"_a, "metric_name"_a.none(),
             "progress_callback"_a.none());
  module.def("run_default_search", &run_default_search, "inputs"_a, "base_options"_a,
             "metric_name"_a.none(), "progress_callback"_a.none());
  module.def("resolve_metric_name", &resolve_metric_name, "forest"_a, "candidates"_a,
             "name"_a.none());
  module.def("require_memory",
             [](const Options& options, const std::string& operation_name, double required_bytes) {
               MemoryBudget(options.memory.count).require(operation_name, required_bytes);
             });
  module.attr("MAX_CANDIDATE_COUNT") = limits::candidates;
  module.def("for_each_bag", &for_each_bag, "forest"_a, "targets"_a, "weights"_a.none(),
             "groups"_a.none(), "visitor"_a);
  module.def("compute_pruning_path", &compute_pruning_path);
  module.def("merge_forests", [](const std::vector<Forest>& shards) { return merge(shards); });
}

}  // namespace weald::python
