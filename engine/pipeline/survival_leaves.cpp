#include "pipeline/survival_leaves.hpp"

#include <algorithm>

#include "storage/checkpoint_file.hpp"
#include "survival/leaf_risks.hpp"
#include "train/memory_estimate.hpp"
#include "uncertainty/stored_targets.hpp"
#include "util/disk.hpp"
#include "util/platform.hpp"

namespace weald {
namespace {

/// Finishes a few trees at a time, and moves them to a temporary file.
void finish_spilled_trees(Model& model, const TrainingContext& context, const MemoryPlan& plan,
                          const ThreadArena& arena) {
  const LeafRiskEstimator estimator(context.data, context.options);
  const std::vector<Tree> trees = std::exchange(model.trees, {});
  const auto file =
      CheckpointFile::create_temporary(resolve_scratch_directory(context.options.scratch), model);
  for (std::size_t first_index = 0; first_index < trees.size();
       first_index += kSurvivalBatchTreeCount) {
    const std::span batch_trees = std::span(trees).subspan(
        first_index, std::min(kSurvivalBatchTreeCount, trees.size() - first_index));
    Model batch = model;
    batch.trees.assign(batch_trees.begin(), batch_trees.end());
    store_row_leaves(batch, context.data, plan.out_of_core_scoring, arena);
    trim_heap();
    for (Tree& tree : batch.trees) {
      estimator.set_leaf_risks(tree);
      file->append_tree(tree, {});
      std::exchange(tree, {}).mapped_region.release();
    }
  }
  file->load_trees(model, trees.front().index, trees.size());
}

}  // namespace

void finish_survival_leaves(Model& model, const TrainingContext& context, const MemoryPlan& plan,
                            const ThreadArena& arena) {
  if (plan.spills_trees) {
    finish_spilled_trees(model, context, plan, arena);
    trim_heap();
  } else {
    store_row_leaves(model, context.data, std::nullopt, arena);
    const LeafRiskEstimator estimator(context.data, context.options);
    arena.parallel_for(model.trees.size(), [&](std::size_t tree_index, std::size_t) {
      estimator.set_leaf_risks(model.trees[tree_index]);
    });
  }
  model.stored_targets = copy_training_targets(context.data);
}

}  // namespace weald
