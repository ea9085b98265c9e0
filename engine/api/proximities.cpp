#include "weald/proximities.hpp"

#include <fmt/format.h>

#include "data/validation.hpp"
#include "explain/outlier_scores.hpp"
#include "explain/proximity_matrix.hpp"
#include "predict/predictor.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

/// `held_bytes` is the memory that the call already uses.
LeafMatrix find_leaf_matrix(const Model& model, FeatureView x, Bytes memory, double held_bytes,
                            const ThreadArena& arena) {
  if (x.rows() > limits::rows) {
    throw DataError(
        fmt::format("the data has {} rows, but the maximum is {}", x.rows(), limits::rows));
  }
  if (model.trees.size() > ProximityIndex::kMaxTreeCount) {
    throw OptionError(fmt::format("proximities support at most {} trees, but the forest has {}",
                                  ProximityIndex::kMaxTreeCount, model.trees.size()));
  }
  const std::size_t leaf_count = x.rows() * model.trees.size();
  MemoryBudget(memory.count, held_bytes)
      .require(fmt::format("finding the leaves of {} rows", x.rows()),
               static_cast<double>(sizeof(std::uint32_t) * leaf_count));
  LeafMatrix leaves{x.rows(), {}, Buffer<std::uint32_t>(leaf_count)};
  for (const Tree& tree : model.trees)
    leaves.id_limits.push_back(static_cast<std::uint32_t>(tree.nodes.size()));
  visit_trees(model, x, arena,
              [&](const RowBlock& block, std::size_t tree_index, auto assignments) {
                std::uint32_t* const column = &leaves.get_row(block.first_row)[tree_index];
                for (const std::size_t stride = model.trees.size(); const auto entry : assignments)
                  column[entry.row * stride] = entry.leaf;
              });
  return leaves;
}

std::size_t get_max_entry_count(std::optional<std::int64_t> neighbor_count) {
  if (neighbor_count && *neighbor_count < 1)
    throw OptionError("n_neighbors", fmt::format("must be at least 1, not {}", *neighbor_count));
  return neighbor_count.value_or(limits::rows);
}

}  // namespace

struct Proximities::State {
  Forest forest;
  ProximityIndex index;
};

Proximities::Proximities(const Forest& forest, FeatureView reference,
                         const ProximityResources& resources) {
  const ThreadArena arena(resources.threads, resources.stop);
  const LeafMatrix leaves = find_leaf_matrix(forest.model(), reference, resources.memory, 0, arena);
  const MemoryBudget budget(resources.memory.count, leaves.get_memory_size());
  state_ = std::make_shared<State>(State{forest, ProximityIndex(leaves, budget, arena)});
}

std::size_t Proximities::get_reference_row_count() const {
  return state_->index.get_row_count();
}

ProximityMatrix Proximities::compute_matrix(FeatureView x,
                                            std::optional<std::int64_t> neighbor_count,
                                            const ProximityResources& resources) const {
  const std::size_t max_entry_count = get_max_entry_count(neighbor_count);
  const auto& [forest, index] = *state_;
  const ThreadArena arena(choose_thread_count(forest.model(), x.rows(), resources.threads),
                          resources.stop);
  const LeafMatrix queries =
      find_leaf_matrix(forest.model(), x, resources.memory, index.get_memory_size(), arena);
  return compute_proximity_matrix(index, queries, index.order_rows(queries, arena), max_entry_count,
                                  resources.memory, arena);
}

ProximityMatrix compute_proximities(const Forest& forest, FeatureView x,
                                    std::optional<std::int64_t> neighbor_count,
                                    const ProximityResources& resources) {
  const std::size_t max_entry_count = get_max_entry_count(neighbor_count);
  const ThreadArena arena(resources.threads, resources.stop);
  const LeafMatrix leaves = find_leaf_matrix(forest.model(), x, resources.memory, 0, arena);
  const ProximityIndex index(leaves, MemoryBudget(resources.memory.count, leaves.get_memory_size()),
                             arena);
  return compute_proximity_matrix(index, leaves, index.get_ordered_rows(), max_entry_count,
                                  resources.memory, arena);
}

std::vector<double> compute_outlier_scores(const Forest& forest, FeatureView x,
                                           std::span<const std::int64_t> labels,
                                           const ProximityResources& resources) {
  if (!labels.empty()) check_length("the labels", labels.size(), x.rows());
  const ThreadArena arena(resources.threads, resources.stop);
  return score_outliers(find_leaf_matrix(forest.model(), x, resources.memory, 0, arena), labels,
                        resources.memory, arena);
}

}  // namespace weald
