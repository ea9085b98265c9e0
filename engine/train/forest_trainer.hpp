#pragma once

// Builds the trees of a forest in parallel and reports progress.

#include "data/oob_mask.hpp"
#include "data/prepared_data.hpp"
#include "model/model.hpp"
#include "train/training_context.hpp"
#include "weald/train.hpp"

namespace weald {

struct TrainingOutputs {
  /// If not null, receives each tree's OOB rows, at its tree index minus `first_tree`.
  OobMask* oob_mask = nullptr;
  /// If set, each tree and its importances are passed to this function instead of being stored in
  /// the model. May be called from any thread.
  std::function<void(const Tree&, const std::vector<std::uint64_t>& importances)> spill_tree{};
};

/// Returns a model with the schema and hyperparameters set, and no trees.
Model make_empty_model(const PreparedData& data, const Options& options);

/// Builds the trees in `tree_indices`, either as one task each or sequentially out of core.
/// Progress counts the trees that are not in `tree_indices` as done. Returns the number of
/// in-memory trees that were split into tasks for several workers.
std::size_t build_trees(Model& model, const TrainingContext& context,
                        std::vector<std::uint32_t> tree_indices, const ThreadArena& arena,
                        const ProgressCallback& progress, const TrainingOutputs& outputs);

/// Builds one tree. It is called concurrently, with different values of `worker_index`.
using TreeFactory = std::function<Tree(std::uint32_t tree_index, std::size_t worker_index)>;

/// Appends `tree_count` trees from `build_tree` to `model`, with indices from `first_tree_index`.
/// Progress and cancellation are as in build_trees().
void append_trees(Model& model, const TreeFactory& build_tree, std::size_t first_tree_index,
                  std::size_t tree_count, const ThreadArena& arena,
                  const ProgressCallback& progress);

}  // namespace weald
