#include "uncertainty/stored_targets.hpp"

#include "evaluate/oob_traversal.hpp"
#include "weald/error.hpp"

namespace weald {

void store_row_leaves(Model& model, const PreparedData& data,
                      const std::optional<OutOfCorePlan>& out_of_core_plan,
                      const ThreadArena& arena) {
  struct Storage {
    std::shared_ptr<const void> tree_storage;
    Buffer<std::uint32_t> row_leaves;
  };
  std::vector<std::shared_ptr<Storage>> storages;
  storages.reserve(model.trees.size());
  for (const Tree& tree : model.trees) {
    storages.push_back(
        std::make_shared<Storage>(Storage{tree.storage, Buffer<std::uint32_t>(data.row_count)}));
  }
  traverse_oob_rows(model, data, out_of_core_plan, nullptr, arena,
                    [&](const RowBlock& block, std::size_t tree_index, auto assignments) {
                      std::uint32_t* const leaves =
                          &storages[tree_index]->row_leaves[block.first_row];
                      for (const LeafAssignment& assignment : assignments)
                        leaves[assignment.row] = assignment.leaf;
                    });
  for (std::size_t tree_index = 0; tree_index < storages.size(); ++tree_index) {
    model.trees[tree_index].row_leaves = storages[tree_index]->row_leaves.span();
    model.trees[tree_index].storage = storages[tree_index];
  }
}

std::shared_ptr<const StoredTargets> copy_training_targets(const PreparedData& data) {
  const auto to_vector = [](auto items) { return std::vector(items.begin(), items.end()); };
  // Without classes, the prepared row order is the original row order.
  return std::make_shared<StoredTargets>(
      StoredTargets{to_vector(data.schema.task == Task::survival ? data.times : data.targets),
                    to_vector(data.weights), to_vector(data.groups), to_vector(data.events)});
}

PreparedData load_stored_targets(const Model& model) {
  require_labeled_bags(model, "compute quantiles or intervals");
  if (model.schema.task == Task::survival)
    throw OptionError("a survival forest has no quantiles or intervals; use its survival curves");
  if (!model.stored_targets) {
    throw OptionError(
        "quantiles and intervals need a regression forest that was trained with the option "
        "quantiles");
  }
  const auto& [targets, weights, groups, events] = *model.stored_targets;
  const std::vector<std::int64_t> group_ids(groups.begin(), groups.end());
  return prepare_rows(targets.size(), Values(targets), {.weights = weights, .groups = group_ids});
}

}  // namespace weald
