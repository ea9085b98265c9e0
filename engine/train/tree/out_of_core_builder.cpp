#include "train/tree/out_of_core_builder.hpp"

#include "train/tree/parallel_tree_builder.hpp"
#include "util/platform.hpp"

namespace weald {
namespace {

/// Either one split or leaf of the top levels, or a task for a subtree that fits in a partition.
struct TreeSegment {
  MutableTree top_node;
  std::optional<SubtreeTask> task;
};

/// Returns the segments in preorder.
std::vector<TreeSegment> build_top_levels(const TrainingContext& context, SubtreeTask root,
                                          const std::stop_token& stop) {
  std::vector<TreeSegment> segments;
  TreeBuilder builder(context, stop);
  std::vector<SubtreeTask> pending;
  for (pending.push_back(std::move(root)); !pending.empty();) {
    SubtreeTask task = std::move(pending.back());
    pending.pop_back();
    if (task.rows.row_count <=
        std::max<std::size_t>(context.out_of_core_plan.value().partition_row_count,
                              kMaxSmallNodeRows)) {
      segments.push_back({{}, std::move(task)});
      continue;
    }
    std::vector<SubtreeTask> children;
    segments.push_back({builder.build_single_split(task, children), {}});
    std::move(children.rbegin(), children.rend(), std::back_inserter(pending));
  }
  return segments;
}

MutableTree build_partition_subtree(const TrainingContext& context, SubtreeTask task,
                                    const ThreadArena& arena, const std::stop_token& stop) {
  SampleBuffer partition(context);
  partition.fill_partition(*task.sample, task.rows, arena);
  task.rows = partition.get_rows();
  task.row_buffer = {};
  task.sample = &partition.get_sample();
  std::vector<std::unique_ptr<TreeBuilder>> builders(arena.size());
  MutableTree subtree;
  const auto parallel_builder = std::make_shared<ParallelTreeBuilder>(
      context,
      [&](std::size_t worker) -> TreeBuilder& {
        if (!builders[worker]) builders[worker] = std::make_unique<TreeBuilder>(context, stop);
        return *builders[worker];
      },
      [&](MutableTree& tree, std::size_t) { subtree = std::move(tree); });
  arena.run_task_group(parallel_builder->make_root_task(std::move(task), arena.size()));
  return subtree;
}

}  // namespace

MutableTree build_tree_out_of_core(const TrainingContext& context, SubtreeTask root,
                                   const ThreadArena& arena, const std::stop_token& stop) {
  if (context.out_of_core_plan.value().partition_row_count == 0)
    return std::move(TreeBuilder(context, stop).build_subtree(root));
  MutableTree tree;
  tree.reserve_leaves(context.out_of_core_plan.value().leaf_capacity);
  tree.nodes.emplace_back();
  std::vector<std::uint32_t> pending{0};
  for (TreeSegment& segment : build_top_levels(context, std::move(root), stop)) {
    trim_heap();
    const std::uint32_t node = pending.back();
    pending.pop_back();
    if (segment.task) {
      tree.attach_subtree(node,
                          build_partition_subtree(context, std::move(*segment.task), arena, stop),
                          context.total_class_count);
      continue;
    }
    tree.attach_subtree(node, segment.top_node, context.total_class_count);
    if (!segment.top_node.splits.empty())
      pending.insert(pending.end(),
                     {tree.nodes[node].get_left_child() + 1, tree.nodes[node].get_left_child()});
  }
  return tree;
}

}  // namespace weald
