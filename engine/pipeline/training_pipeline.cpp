#include "pipeline/training_pipeline.hpp"

#include "evaluate/oob_traversal.hpp"
#include "pipeline/survival_leaves.hpp"
#include "storage/checkpoint_file.hpp"
#include "train/forest_trainer.hpp"
#include "uncertainty/stored_targets.hpp"
#include "util/disk.hpp"
#include "util/platform.hpp"

namespace weald {
namespace {

std::unique_ptr<CheckpointFile> open_checkpoint_file(const Model& empty_model,
                                                     const TrainingContext& context,
                                                     const MemoryPlan& plan) {
  const Options& options = context.options;
  if (!options.checkpoint.empty()) {
    return CheckpointFile::open_or_create(
        options.checkpoint, empty_model, [&](const Model& checkpoint_model) {
          const std::string subject = "the checkpoint " + quote_string(options.checkpoint);
          if (!is_training_data(checkpoint_model, context.data))
            throw DataError(subject +
                            " was created from a different dataset; delete it or set checkpoint to "
                            "another directory");
          check_same_options(checkpoint_model.options, empty_model.options,
                             subject + " and this run");
        });
  }
  if (!plan.spills_trees) return nullptr;
  return CheckpointFile::create_temporary(resolve_scratch_directory(options.scratch), empty_model);
}

}  // namespace

Forest run_training_pipeline(const TrainingContext& context, const MemoryPlan& plan,
                             const std::stop_token& stop, const ProgressCallback& progress,
                             OobMask* oob_mask) {
  const ThreadArena arena(static_cast<int>(plan.worker_count), stop);
  const Options& options = context.options;
  const auto model = std::make_shared<Model>(make_empty_model(context.data, options));
  const std::unique_ptr<CheckpointFile> checkpoint_file =
      open_checkpoint_file(*model, context, plan);
  const auto first_tree_index = static_cast<std::uint32_t>(options.first_tree);
  std::vector<std::uint32_t> tree_indices;
  for (std::uint32_t index = first_tree_index; index < first_tree_index + options.trees; ++index) {
    if (!checkpoint_file || !checkpoint_file->has_tree(index)) tree_indices.push_back(index);
  }
  TrainingOutputs outputs{.oob_mask = oob_mask};
  if (checkpoint_file)
    outputs.spill_tree = std::bind_front(&CheckpointFile::append_tree, checkpoint_file.get());

  {
    std::optional<PreparedData> data_with_row_codes;
    if (!plan.out_of_core_training && should_add_row_codes(context.data))
      add_row_codes(data_with_row_codes.emplace(context.data), arena);
    const TrainingContext planned_context(data_with_row_codes ? *data_with_row_codes : context.data,
                                          options, plan.out_of_core_training);
    build_trees(*model, planned_context, std::move(tree_indices), arena, progress, outputs);
  }
  if (checkpoint_file) checkpoint_file->load_trees(*model, first_tree_index, options.trees);
  update_tree_range_options(*model);
  if (plan.out_of_core_scoring) {
    context.data.mapped_region.release();
    trim_heap();
  }
  if (options.quantiles) {
    store_row_leaves(*model, context.data, plan.out_of_core_scoring, arena);
    model->stored_targets = copy_training_targets(context.data);
  }
  if (model->schema.task == Task::survival) finish_survival_leaves(*model, context, plan, arena);
  return Forest(model);
}

void check_disk_space(const TrainingContext& context, const MemoryPlan& plan,
                      const std::filesystem::path& output_path, const std::stop_token& stop) {
  const Options& options = context.options;
  const auto list_files = [&](double model_bytes) {
    std::vector<PlannedFile> files;
    if (!options.checkpoint.empty()) {
      const auto written_bytes =
          static_cast<double>(CheckpointFile::get_checkpoint_size(options.checkpoint));
      files.push_back({options.checkpoint, std::max(model_bytes - written_bytes, 0.0)});
    } else if (plan.spills_trees) {
      files.push_back({resolve_scratch_directory(options.scratch), model_bytes});
    }
    // finish_survival_leaves() spills the trees again.
    if (plan.spills_trees && context.data.schema.task == Task::survival)
      files.push_back({resolve_scratch_directory(options.scratch), model_bytes});
    const double leaf_index_bytes =
        options.quantiles ? 4.0 * context.data.row_count * static_cast<double>(options.trees) : 0;
    if (!output_path.empty()) files.push_back({output_path, model_bytes + leaf_index_bytes});
    return files;
  };
  if (get_disk_space_error(list_files(plan.model_bytes)).empty()) return;
  // `plan.model_bytes` assumes pure-noise targets and may be many times too large. Train one tree
  // to measure the actual size.
  Options single_tree_options = options;
  single_tree_options.trees = 1;
  single_tree_options.quantiles = false;
  single_tree_options.checkpoint.clear();
  MemoryPlan in_memory_plan = plan;
  in_memory_plan.spills_trees = false;
  const Forest single_tree_forest = run_training_pipeline(
      TrainingContext(context.data, single_tree_options), in_memory_plan, stop, {}, nullptr);
  require_disk_space(
      list_files(static_cast<double>(get_memory_size(single_tree_forest.model().trees.front())) *
                 static_cast<double>(options.trees)));
}

void check_same_options(const Options& first, const Options& second, std::string_view subject) {
  const auto first_descriptions = first.describe();
  const auto second_descriptions = second.describe();
  for (std::size_t i = 0; i < first_descriptions.size(); ++i) {
    if (!first_descriptions[i].affects_model ||
        first_descriptions[i].value == second_descriptions[i].value)
      continue;
    throw OptionError(std::string(first_descriptions[i].name),
                      "is " + first_descriptions[i].value + " in one and " +
                          second_descriptions[i].value + " in another, but " +
                          std::string(subject) + " must share their options");
  }
}

}  // namespace weald
