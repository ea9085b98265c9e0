#include "train/forest_trainer.hpp"

#include <mutex>

#include "data/sampling_metadata.hpp"
#include "train/tree/importances.hpp"
#include "train/tree/out_of_core_builder.hpp"
#include "train/tree/pack.hpp"
#include "train/tree/parallel_tree_builder.hpp"
#include "train/tree/pruning.hpp"
#include "util/platform.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

/// Reports finished trees to `callback`, and stops all workers if `callback` returns false or
/// throws.
class ProgressReporter {
 public:
  ProgressReporter(const ProgressCallback& callback, Progress start, const std::stop_token& stop)
      : callback_(callback),
        progress_(start),
        stop_forwarder_(stop, [this] { stop_.request_stop(); }) {}

  std::stop_token get_stop_token() const { return stop_.get_token(); }

  void report_progress(std::size_t finished_tree_count) {
    if (!callback_) return;
    const std::lock_guard lock(mutex_);
    if (stop_.stop_requested()) return;
    progress_.trees_done += finished_tree_count;
    try {
      if (callback_(progress_)) return;
    } catch (...) {
      callback_exception_ = std::current_exception();
    }
    stop_.request_stop();
  }

  void throw_if_stopped() const {
    if (callback_exception_) std::rethrow_exception(callback_exception_);
    if (stop_.stop_requested()) throw Cancelled();
  }

 private:
  const ProgressCallback& callback_;
  Progress progress_;
  std::mutex mutex_;
  std::exception_ptr callback_exception_;
  std::stop_source stop_;
  /// Forwards the caller's stop request to `stop_`.
  std::stop_callback<std::function<void()>> stop_forwarder_;
};

class ForestTrainer {
 public:
  ForestTrainer(const TrainingContext& context, const ThreadArena& arena,
                ProgressReporter& reporter, std::vector<std::uint32_t> tree_indices,
                const TrainingOutputs& outputs)
      : context_(context),
        arena_(arena),
        reporter_(reporter),
        tree_indices_(std::move(tree_indices)),
        outputs_(outputs),
        bag_sampler_(context.data, context.options),
        workers_(arena.size()),
        trees_(outputs.spill_tree ? 0 : tree_indices_.size()) {}

  /// Builds the trees, and stores them and their importances in `model` unless they are spilled.
  /// Returns the number of trees that were split into tasks for several workers.
  std::size_t run(Model& model) {
    if (context_.out_of_core_plan) {
      for (std::size_t tree_slot = 0; tree_slot < tree_indices_.size(); ++tree_slot)
        build_out_of_core(tree_slot);
    } else {
      arena_.run_task_group({[this](std::size_t, const DynamicTask::Spawn& spawn) {
        for (std::size_t i = 0; i < arena_.size(); ++i) spawn(make_next_tree_task());
      }});
    }
    for (const auto& worker : workers_) {
      for (std::size_t i = 0; worker && i < model.importances.size(); ++i) {
        model.importances[i] += worker->importances[i];
      }
    }
    model.trees = std::move(trees_);
    return parallel_tree_count_;
  }

 private:
  struct Worker {
    Worker(const TrainingContext& context, const std::stop_token& stop)
        : builder(context, stop), importances(context.data.columns.size()) {}

    TreeBuilder builder;
    std::unique_ptr<Bag> bag;
    std::vector<std::uint64_t> importances;
  };

  Worker& get_worker(std::size_t worker_index) {
    if (!workers_[worker_index])
      workers_[worker_index] = std::make_unique<Worker>(context_, reporter_.get_stop_token());
    return *workers_[worker_index];
  }

  /// Returns a task that builds the next tree and then spawns another such task, so that trees
  /// start in order.
  DynamicTask make_next_tree_task() {
    return {[this](std::size_t worker, const DynamicTask::Spawn& spawn) {
      const std::size_t tree_slot = next_tree_slot_++;
      if (tree_slot >= tree_indices_.size()) return;
      build_in_memory(tree_slot, worker, spawn);
      spawn(make_next_tree_task());
    }};
  }

  SubtreeTask sample_root(Bag& bag, std::size_t tree_slot) const {
    bag.sample_rows(tree_indices_[tree_slot]);
    if (outputs_.oob_mask != nullptr)
      outputs_.oob_mask->record_bag(tree_indices_[tree_slot] - context_.options.first_tree,
                                    bag.get_counts());
    return SubtreeTask::make_root(context_, bag, tree_indices_[tree_slot]);
  }

  void build_in_memory(std::size_t tree_slot, std::size_t worker_index,
                       const DynamicTask::Spawn& spawn) {
    Worker& worker = get_worker(worker_index);
    if (!worker.bag) worker.bag = std::make_unique<Bag>(context_, bag_sampler_);
    SubtreeTask root = sample_root(*worker.bag, tree_slot);
    // With fewer remaining trees than workers, parallelize within the tree to avoid idle workers.
    if (tree_indices_.size() - tree_slot >= arena_.size() ||
        !ParallelTreeBuilder::should_parallelize(context_)) {
      return finish_tree(worker.builder.build_subtree(root), tree_slot, worker);
    }
    ++parallel_tree_count_;
    const auto parallel_builder = std::make_shared<ParallelTreeBuilder>(
        context_,
        [this](std::size_t helper_index) -> TreeBuilder& {
          return get_worker(helper_index).builder;
        },
        [this, tree_slot, bag = std::shared_ptr(std::move(worker.bag))](
            MutableTree& tree, std::size_t last_worker_index) {
          finish_tree(tree, tree_slot, get_worker(last_worker_index));
        });
    parallel_builder->make_root_task(std::move(root), arena_.size()).run(worker_index, spawn);
  }

  void build_out_of_core(std::size_t tree_slot) {
    MutableTree tree;
    {
      Bag bag(context_, bag_sampler_);
      SubtreeTask root = sample_root(bag, tree_slot);
      bag.release_counts();
      tree = build_tree_out_of_core(context_, std::move(root), arena_, reporter_.get_stop_token());
    }
    trim_heap();
    finish_tree(tree, tree_slot, get_worker(0));
    trim_heap();
  }

  void finish_tree(MutableTree& mutable_tree, std::size_t tree_slot, Worker& worker) {
    if (context_.is_regression && !context_.should_summarize_all_nodes())
      compute_regression_gains(context_, mutable_tree);
    if (context_.options.ccp_alpha > 0)
      prune_by_cost_complexity(mutable_tree, context_.options.ccp_alpha);
    const std::vector<std::uint32_t> split_order = mutable_tree.list_splits_in_preorder();
    add_importances(mutable_tree, split_order, worker.importances);
    Tree tree = pack_tree(context_, mutable_tree, split_order, tree_indices_[tree_slot]);
    if (context_.out_of_core_plan) mutable_tree = {};
    if (outputs_.spill_tree) {
      outputs_.spill_tree(tree, worker.importances);
      std::ranges::fill(worker.importances, 0);
    } else {
      trees_[tree_slot] = std::move(tree);
    }
    reporter_.report_progress(1);
  }

  const TrainingContext& context_;
  const ThreadArena& arena_;
  ProgressReporter& reporter_;
  const std::vector<std::uint32_t> tree_indices_;
  const TrainingOutputs& outputs_;
  const BagSampler bag_sampler_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<Tree> trees_;
  std::atomic<std::size_t> next_tree_slot_ = 0;
  std::atomic<std::size_t> parallel_tree_count_ = 0;
};

}  // namespace

Model make_empty_model(const PreparedData& data, const Options& options) {
  return {.shared_schema = make_model_schema(data, options),
          .options = get_model_hyperparameters(options, data.schema.task),
          .training_row_count = data.row_count,
          .fingerprint = data.fingerprint,
          .importances = std::vector<std::uint64_t>(data.columns.size()),
          .trees = {}};
}

std::size_t build_trees(Model& model, const TrainingContext& context,
                        std::vector<std::uint32_t> tree_indices, const ThreadArena& arena,
                        const ProgressCallback& progress, const TrainingOutputs& outputs) {
  const auto tree_count = static_cast<std::size_t>(context.options.trees);
  ProgressReporter reporter(
      progress, {tree_count - tree_indices.size(), tree_count, tree_count - tree_indices.size()},
      arena.get_stop_token());
  if (tree_indices.size() < tree_count) reporter.report_progress(0);
  std::size_t parallel_tree_count = 0;
  try {
    parallel_tree_count =
        ForestTrainer(context, arena, reporter, std::move(tree_indices), outputs).run(model);
  } catch (const Cancelled&) {
    // An exception from the callback takes precedence.
    reporter.throw_if_stopped();
    throw;
  }
  reporter.throw_if_stopped();
  return parallel_tree_count;
}

void append_trees(Model& model, const TreeFactory& build_tree, std::size_t first_tree_index,
                  std::size_t tree_count, const ThreadArena& arena,
                  const ProgressCallback& progress) {
  ProgressReporter reporter(progress, {.trees = tree_count}, arena.get_stop_token());
  model.trees.resize(model.trees.size() + tree_count);
  const std::span<Tree> new_trees = std::span(model.trees).last(tree_count);
  arena.parallel_for(tree_count, [&](std::size_t tree_slot, std::size_t worker_index) {
    if (reporter.get_stop_token().stop_requested()) return;
    new_trees[tree_slot] =
        build_tree(static_cast<std::uint32_t>(first_tree_index + tree_slot), worker_index);
    reporter.report_progress(1);
  });
  reporter.throw_if_stopped();
}

}  // namespace weald
