#include "model/shards.hpp"

#include <algorithm>
#include <functional>

#include "util/message_format.hpp"

namespace weald {
namespace {

/// A postprocessing that was fitted out of bag is valid only for the trees that voted. The parts of
/// split_model() pass this test, since they keep the fitted tree count of the complete model.
void check_mergeable_postprocessing(std::span<const Model* const> shards, std::size_t tree_count) {
  const Postprocessing& first_postprocessing = shards.front()->postprocessing;
  for (const Model* shard : shards) {
    const Postprocessing& postprocessing = shard->postprocessing;
    const bool is_same = postprocessing == first_postprocessing;
    const bool is_shard_specific = postprocessing.fitted_tree_count > 0 &&
                                   (!is_same || postprocessing.fitted_tree_count < tree_count);
    if (is_shard_specific && postprocessing.anomaly_threshold)
      throw OptionError("contamination",
                        "was fitted to the scores of one shard, and does not apply to the merged "
                        "forest; train the shards without it");
    if (is_shard_specific) {
      throw OptionError(postprocessing.calibrations.empty() ? "decision_threshold" : "calibration",
                        "was fitted to the out-of-bag votes of one shard, and does not apply to "
                        "the merged forest; train the shards without it");
    }
    if (!is_same)
      throw OptionError(
          first_postprocessing.anomaly_threshold ? "contamination" : "decision_threshold",
          "must be the same in all shards");
  }
}

}  // namespace

void remove_stored_targets(Model& model) {
  model.stored_targets.reset();
  for (Tree& tree : model.trees) tree.row_leaves = {};
}

std::shared_ptr<Model> merge_models(std::span<const Model* const> shards) {
  auto merged_model = std::make_shared<Model>(*shards.front());
  merged_model->importances = get_importances(*merged_model);
  for (const Model* shard : shards.subspan(1)) {
    merged_model->trees.insert(merged_model->trees.end(), shard->trees.begin(), shard->trees.end());
    std::ranges::transform(merged_model->importances, get_importances(*shard),
                           merged_model->importances.begin(), std::plus());
  }
  std::ranges::sort(merged_model->trees, {}, &Tree::index);
  const auto duplicate = std::ranges::adjacent_find(merged_model->trees, {}, &Tree::index);
  if (duplicate != merged_model->trees.end()) {
    throw DataError("the shards overlap: two contain tree " + format_number(duplicate->index) +
                    "; give each its own first_tree");
  }
  check_mergeable_postprocessing(shards, merged_model->trees.size());
  // Survival curves need the training rows' leaves in every tree.
  if (std::ranges::any_of(shards, [](const Model* shard) { return !shard->stored_targets; }))
    remove_stored_targets(*merged_model);
  update_tree_range_options(*merged_model);
  return merged_model;
}

std::vector<std::shared_ptr<Model>> split_model(const Model& model, std::size_t shard_size) {
  constexpr std::size_t kMinSizePerSchemaByte = 8;
  const std::size_t max_shard_bytes =
      std::max(shard_size, kMinSizePerSchemaByte * get_memory_size(model.schema));
  Model empty_model{.shared_schema = model.shared_schema,
                    .options = model.options,
                    .training_row_count = model.training_row_count,
                    .fingerprint = model.fingerprint,
                    .importances = std::vector<std::uint64_t>(model.schema.features.size()),
                    .import_source = model.import_source,
                    .postprocessing = model.postprocessing};
  empty_model.options.quantiles = false;

  std::vector<std::shared_ptr<Model>> shards;
  std::size_t shard_bytes = 0;
  for (Tree tree : model.trees) {
    tree.row_leaves = {};
    shard_bytes += get_memory_size(tree);
    if (shards.empty() || shard_bytes > max_shard_bytes) {
      shards.push_back(std::make_shared<Model>(empty_model));
      shard_bytes = get_memory_size(tree);
    }
    shards.back()->trees.push_back(std::move(tree));
    update_tree_range_options(*shards.back());
  }
  return shards;
}

std::shared_ptr<Model> make_single_tree_model(const Model& model, std::size_t tree_index) {
  auto single_tree_model =
      std::make_shared<Model>(Model{.shared_schema = model.shared_schema,
                                    .options = model.options,
                                    .training_row_count = model.training_row_count,
                                    .fingerprint = model.fingerprint,
                                    .trees = {get_tree(model, tree_index)},
                                    .stored_targets = model.stored_targets,
                                    .import_source = model.import_source});
  single_tree_model->options.calibration = Calibration::none;
  single_tree_model->options.decision_threshold = {};
  single_tree_model->options.contamination.reset();
  update_tree_range_options(*single_tree_model);
  return single_tree_model;
}

}  // namespace weald
