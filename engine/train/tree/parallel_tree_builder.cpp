#include "train/tree/parallel_tree_builder.hpp"

#include <algorithm>

namespace weald {
namespace {

// A subtree with fewer rows takes about as long to schedule on another worker as to build.
constexpr std::size_t kMinSubtreeRows = 1024;
// Enough subtrees to balance the load across workers.
constexpr std::size_t kSubtreesPerWorker = 8;
// Subtrees at this depth are built serially: a large node this deep is part of a degenerate chain,
// which has no parallelism.
constexpr std::uint32_t kMaxParallelDepth = 64;

}  // namespace

ParallelTreeBuilder::ParallelTreeBuilder(const TrainingContext& context, BuilderGetter get_builder,
                                         FinishCallback on_finish)
    : context_(context), get_builder_(std::move(get_builder)), on_finish_(std::move(on_finish)) {}

bool ParallelTreeBuilder::should_parallelize(const TrainingContext& context) {
  return context.data.row_count >= 4 * kMinSubtreeRows && !context.options.max_leaf_nodes;
}

DynamicTask ParallelTreeBuilder::make_root_task(SubtreeTask root, std::size_t worker_count) {
  max_serial_rows_ =
      std::max(kMinSubtreeRows, root.rows.row_count / (worker_count * kSubtreesPerWorker));
  max_parallel_depth_ = root.depth + kMaxParallelDepth;
  return make_task(std::move(root), root_);
}

DynamicTask ParallelTreeBuilder::make_task(SubtreeTask task, Subtree& subtree) {
  ++pending_task_count_;
  return {[self = shared_from_this(), shared_task = std::make_shared<SubtreeTask>(std::move(task)),
           &subtree](std::size_t worker, const DynamicTask::Spawn& spawn) {
    self->run_task(*shared_task, subtree, worker, spawn);
  }};
}

void ParallelTreeBuilder::run_task(const SubtreeTask& task, Subtree& subtree, std::size_t worker,
                                   const DynamicTask::Spawn& spawn) {
  TreeBuilder& builder = get_builder_(worker);
  std::vector<SubtreeTask> children;
  const bool is_large = task.rows.row_count > max_serial_rows_ && task.depth < max_parallel_depth_;
  subtree.tree =
      is_large ? builder.build_single_split(task, children) : builder.build_subtree(task);
  split_count_ += subtree.tree.splits.size();
  subtree.children.resize(children.size());
  for (std::size_t side = 0; side < children.size(); ++side) {
    spawn(make_task(std::move(children[side]), subtree.children[side]));
  }
  if (--pending_task_count_ > 0) return;
  MutableTree tree = merge_subtrees();
  on_finish_(tree, worker);
}

MutableTree ParallelTreeBuilder::merge_subtrees() {
  MutableTree tree;
  tree.reserve_leaves(split_count_ + 1);
  tree.nodes.emplace_back();
  for (std::vector pending{std::pair(&root_, 0U)}; !pending.empty();) {
    const auto [subtree, node] = pending.back();
    pending.pop_back();
    tree.attach_subtree(node, std::exchange(subtree->tree, {}), context_.total_class_count);
    for (std::uint32_t side = subtree->children.size(); side-- > 0;) {
      pending.emplace_back(&subtree->children[side], tree.nodes[node].get_left_child() + side);
    }
  }
  return tree;
}

}  // namespace weald
