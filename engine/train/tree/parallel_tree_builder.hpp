#pragma once

// Parallelism within a single tree.

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "train/tree/tree_builder.hpp"
#include "util/thread_arena.hpp"

namespace weald {

/// Builds one tree or subtree with several workers. Each large node and each small subtree is one
/// task. The results are merged in serial build order, so the tree is identical to a serial build.
class ParallelTreeBuilder : public std::enable_shared_from_this<ParallelTreeBuilder> {
 public:
  using BuilderGetter = std::function<TreeBuilder&(std::size_t worker)>;
  /// Called by the worker that finishes the last task.
  using FinishCallback = std::function<void(MutableTree& tree, std::size_t worker)>;

  ParallelTreeBuilder(const TrainingContext& context, BuilderGetter get_builder,
                      FinishCallback on_finish);

  /// Whether the trees can be built in parallel, and are large enough to benefit.
  static bool should_parallelize(const TrainingContext& context);

  /// Returns the task that starts the build, with subtree sizes chosen for `worker_count` workers.
  DynamicTask make_root_task(SubtreeTask root, std::size_t worker_count);

 private:
  struct Subtree {
    MutableTree tree;
    std::vector<Subtree> children;
  };

  DynamicTask make_task(SubtreeTask task, Subtree& subtree);
  void run_task(const SubtreeTask& task, Subtree& subtree, std::size_t worker,
                const DynamicTask::Spawn& spawn);
  MutableTree merge_subtrees();

  const TrainingContext& context_;
  BuilderGetter get_builder_;
  FinishCallback on_finish_;
  std::size_t max_serial_rows_ = 0;
  std::uint32_t max_parallel_depth_ = 0;
  Subtree root_;
  std::atomic<std::size_t> split_count_ = 0;
  std::atomic<std::size_t> pending_task_count_ = 0;
};

}  // namespace weald
