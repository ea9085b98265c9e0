#include "weald/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "model/criterion.hpp"
#include "model/schema_checks.hpp"
#include "model/tree_import.hpp"
#include "model/unpack.hpp"
#include "train/training_context.hpp"
#include "util/hash.hpp"
#include "weald/error.hpp"
#include "weald/limits.hpp"

namespace weald {
namespace {

void check_import_options(const Options& options, Task task) {
  options.validate();
  if (task == Task::survival) throw OptionError("a survival forest cannot be imported");
  if (options.quantiles)
    throw OptionError("quantiles", "must be false, since an imported forest has no training data");
  if (options.calibration != Calibration::none)
    throw OptionError("calibration", "must be none in an imported forest");
  if (options.decision_threshold != DecisionThreshold())
    throw OptionError("decision_threshold", "must be none in an imported forest");
  if (get_criterion_traits(options, task).task == task) return;
  throw OptionError("criterion",
                    task == Task::regression
                        ? "must be squared_error, absolute_error or poisson in regression"
                        : "must be gini or entropy in classification");
}

/// Scales `importances` to the sum that Model::importances has in a trained model.
std::vector<std::uint64_t> quantize_importances(const Model& model,
                                                std::span<const double> importances) {
  if (importances.size() != model.schema.features.size()) {
    throw DataError(fmt::format("importances has {} elements, expected {} (one per feature)",
                                importances.size(), model.schema.features.size()));
  }
  for (std::size_t i = 0; i < importances.size(); ++i) {
    if (importances[i] >= 0 && importances[i] <= limits::target_magnitude) continue;
    throw DataError(fmt::format("importances[{}] is {}, expected a number in [0, {}]", i,
                                importances[i], limits::target_magnitude));
  }
  const double total = std::accumulate(importances.begin(), importances.end(), 0.0);
  const double scaled_total = kImportanceScale * static_cast<double>(model.trees.size());
  std::vector<std::uint64_t> quantized(importances.size());
  for (std::size_t i = 0; total > 0 && i < importances.size(); ++i)
    quantized[i] = static_cast<std::uint64_t>(importances[i] / total * scaled_total);
  return quantized;
}

std::vector<std::uint64_t> sum_tree_importances(const Model& model) {
  std::vector<std::uint64_t> sums(model.schema.features.size());
  for (const Tree& tree : model.trees)
    std::ranges::transform(sums, compute_tree_importances(model, tree), sums.begin(), std::plus());
  return sums;
}

}  // namespace

ForestBuilder::ForestBuilder(Schema schema, std::string source, const Options& options) {
  if (source.empty()) throw DataError("source is empty, expected the name of a library or model");
  check_schema(schema);
  check_import_options(options, schema.task);
  const Options hyperparameters = get_model_hyperparameters(options, schema.task);
  model_ = std::make_unique<Model>(Model{.shared_schema = std::move(schema),
                                         .options = hyperparameters,
                                         .import_source = std::move(source)});
}

ForestBuilder::~ForestBuilder() = default;

void ForestBuilder::add_tree(const NodeArrays& nodes) {
  const auto tree_index = static_cast<std::uint32_t>(model_->trees.size());
  if (tree_index == limits::trees)
    throw DataError(fmt::format("the forest already has the maximum of {} trees", limits::trees));
  const Tree& tree = model_->trees.emplace_back(import_tree(*model_, nodes, tree_index));
  model_->fingerprint =
      hash_range(tree.nodes, hash_range(tree.values, hash_range(tree.votes, model_->fingerprint)));
}

Forest ForestBuilder::build(std::span<const double> importances) const {
  if (model_->trees.empty()) throw DataError("the forest has 0 trees, expected at least 1");
  auto model = std::make_shared<Model>(*model_);
  update_tree_range_options(*model);
  model->importances = importances.empty() ? sum_tree_importances(*model)
                                           : quantize_importances(*model, importances);
  return Forest(std::move(model));
}

}  // namespace weald
