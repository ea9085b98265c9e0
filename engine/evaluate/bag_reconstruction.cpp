#include "evaluate/bag_reconstruction.hpp"

#include <algorithm>

#include "data/validation.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

/// Whether `class_weight` changes which rows are sampled, and not only their weights in a tree.
bool is_sampled_by_class(const Options& options, bool has_groups) {
  const auto& [kind, maps] = options.class_weight;
  if (kind != ClassWeight::Kind::balanced && kind != ClassWeight::Kind::given) return false;
  if (options.bootstrap && !has_groups && !options.tree_class_weight) return true;
  return std::ranges::any_of(maps, [](const ClassWeight::Map& weights) {
    return std::ranges::any_of(weights, [](const auto& entry) { return entry.second == 0; });
  });
}

}  // namespace

Options get_sampling_options(const Model& model, const BagInputs& inputs) {
  Options options = model.options;
  if (!is_sampled_by_class(options, !inputs.groups.empty())) options.class_weight = {};
  return options;
}

PreparedData prepare_bag_rows(const Model& model, const BagInputs& inputs) {
  require_bags(model, "recompute the bags");
  const DatasetOptions options{.weights = inputs.weights, .groups = inputs.groups};
  check_row_inputs(model.training_row_count, inputs.targets, options);
  PreparedData data = prepare_rows(model.training_row_count, inputs.targets, options);
  const auto has_same_classes = [](const Output& a, const Output& b) {
    return a.classes == b.classes;
  };
  if (is_sampled_by_class(model.options, !inputs.groups.empty()) &&
      !std::ranges::equal(data.schema.outputs, model.schema.outputs, has_same_classes)) {
    throw DataError("with class_weight, the bags depend on the targets used in training");
  }
  return data;
}

}  // namespace weald
