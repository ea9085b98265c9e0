#include "train/training_context.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "kernels/dispatch.hpp"
#include "model/model.hpp"
#include "train/survival_options.hpp"
#include "util/message_format.hpp"

namespace weald {
namespace {

constexpr std::uint32_t kUnlimited = std::numeric_limits<std::int32_t>::max();
// Leaves of five rows are a common setting for regression.
constexpr std::uint32_t kMaxUnlimitedSplitRows = 10;

Amount resolve_max_features(const Options& options, Task task) {
  return options.max_features.value_or(task == Task::regression ? Amount::all() : Amount::sqrt());
}

std::uint32_t resolve_row_count(const Amount& amount, std::uint32_t row_count) {
  const double count = amount.kind == Amount::Kind::count ? amount.value : amount.value * row_count;
  return static_cast<std::uint32_t>(std::min<double>(std::ceil(count), kUnlimited));
}

const int* validate_monotonic_constraints(const Schema& schema,
                                          const std::vector<int>& monotonic_constraints) {
  if (!monotonic_constraints.empty() && monotonic_constraints.size() != schema.features.size()) {
    throw OptionError("monotonic_cst", "has " + format_number(monotonic_constraints.size()) +
                                           " entries, but there are " +
                                           format_number(schema.features.size()) + " features");
  }
  if (std::ranges::all_of(monotonic_constraints, std::logical_not())) return nullptr;
  if (schema.outputs.size() > 1 || get_class_count(schema) > 2) {
    throw OptionError("monotonic_cst", "needs a single output, with at most two classes");
  }
  for (std::size_t column = 0; column < monotonic_constraints.size(); ++column) {
    if (monotonic_constraints[column] == 0 || !schema.features[column].categorical) continue;
    throw OptionError("monotonic_cst", "constrains " + quote_string(schema.features[column].name) +
                                           ", whose categories have no order");
  }
  return monotonic_constraints.data();
}

}  // namespace

std::uint32_t resolve_feature_count(const Amount& amount, std::size_t available_count) {
  const auto max_count = static_cast<double>(available_count);
  double count = max_count;
  if (amount.kind == Amount::Kind::count) count = amount.value;
  if (amount.kind == Amount::Kind::fraction) count = amount.value * max_count;
  if (amount.kind == Amount::Kind::sqrt) count = std::sqrt(max_count);
  if (amount.kind == Amount::Kind::log2)
    count = static_cast<double>(std::bit_width(available_count) - 1);
  return static_cast<std::uint32_t>(std::clamp(count, 1.0, max_count));
}

void check_poisson_targets(const PreparedData& data) {
  for (std::size_t output = 0; output < data.get_output_count(); ++output) {
    double max_target = 0;
    for (std::size_t row = 0; row < data.row_count; ++row) {
      const double target = data.targets[row * data.get_output_count() + output];
      max_target = std::max(max_target, target);
      if (target >= 0) continue;
      throw DataError({.row = data.original_row_indices[row],
                       .column_name = data.schema.outputs[output].name,
                       .role = DataLocation::Role::target},
                      "the target is " + format_number(target) +
                          ", but the poisson criterion takes none below 0");
    }
    if (max_target == 0) throw DataError("the poisson criterion needs some target above 0");
  }
}

void check_tree_feature_count(const Options& options, std::size_t feature_count) {
  if (options.max_features_per_tree.value <= static_cast<double>(feature_count)) return;
  throw OptionError("max_features_per_tree",
                    "is " + format_number(options.max_features_per_tree.value) +
                        ", but there are " + format_number(feature_count) + " features");
}

std::uint32_t count_tree_features(const Options& options, const Schema& schema) {
  return resolve_feature_count(options.max_features_per_tree,
                               count_active_features(schema.features));
}

std::uint32_t count_split_features(const Options& options, const Schema& schema) {
  return resolve_feature_count(resolve_max_features(options, schema.task),
                               count_tree_features(options, schema));
}

TrainingContext::TrainingContext(const PreparedData& prepared_data, const Options& training_options,
                                 const std::optional<OutOfCorePlan>& plan)
    : data(prepared_data),
      options(training_options),
      out_of_core_plan(plan),
      kernels(get_active_kernels()),
      is_regression(has_numeric_outputs(data.schema.task)),
      criterion(get_criterion_traits(options, data.schema.task)),
      output_count(static_cast<std::uint32_t>(data.get_output_count())),
      total_class_count(static_cast<std::uint32_t>(get_class_count(data.schema))),
      features_per_tree(count_tree_features(options, data.schema)),
      features_per_split(count_split_features(options, data.schema)),
      max_depth(static_cast<std::uint32_t>(
          std::min<std::int64_t>(options.max_depth.value_or(kUnlimited), kUnlimited))),
      min_samples_leaf(resolve_row_count(options.min_samples_leaf, data.row_count)),
      min_samples_split(std::max(resolve_row_count(options.min_samples_split, data.row_count),
                                 2 * min_samples_leaf)),
      monotonic_constraints(validate_monotonic_constraints(data.schema, options.monotonic_cst)),
      has_target_sums(is_regression || (total_class_count == 2 && output_count == 1 &&
                                        criterion.gain_function == GainFunction::sum_of_squares)),
      has_growth_limits(
          max_depth < 2 * static_cast<std::uint32_t>(std::bit_width(data.row_count)) ||
          options.max_leaf_nodes.value_or(kUnlimited) < data.row_count ||
          min_samples_split > kMaxUnlimitedSplitRows || options.min_weight_fraction_leaf > 0) {
  if (data.schema.task == Task::survival) check_survival_options(options);
  if (has_numeric_outputs(criterion.task) != is_regression) {
    throw OptionError("criterion",
                      is_regression
                          ? "must be squared_error, absolute_error or poisson for regression"
                          : "must be gini or entropy for classification");
  }
  if (is_regression && options.voting == Voting::hard) {
    throw OptionError("voting", "must be soft for regression; hard voting is for classification");
  }
  if (is_regression && options.class_weight.kind != ClassWeight::Kind::none) {
    throw OptionError("class_weight", "is for classification, and this is regression");
  }
  if (options.quantiles && (!is_regression || output_count > 1)) {
    throw OptionError("quantiles", "is for regression with a single target");
  }
  check_tree_feature_count(options, data.columns.size());
  if (criterion.criterion == Criterion::poisson) check_poisson_targets(data);
}

Options get_model_hyperparameters(const Options& options, Task task) {
  Options hyperparameters;
  for (const OptionDescription& option : options.describe()) {
    if (option.affects_model) hyperparameters.set(option.name, option.value);
  }
  hyperparameters.criterion = get_criterion_traits(options, task).criterion;
  hyperparameters.max_features = resolve_max_features(options, task);
  return hyperparameters;
}

}  // namespace weald
