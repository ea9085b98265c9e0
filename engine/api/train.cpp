#include "weald/train.hpp"

#include <array>

#include "data/sampling_metadata.hpp"
#include "data/validation.hpp"
#include "evaluate/oob_traversal.hpp"
#include "evaluate/out_of_bag.hpp"
#include "kernels/dispatch.hpp"
#include "model/shards.hpp"
#include "pipeline/postprocessing.hpp"
#include "pipeline/training_pipeline.hpp"
#include "storage/model_file.hpp"
#include "util/message_format.hpp"
#include "weald/shards.hpp"

namespace weald {
namespace {

constexpr std::string_view kShardsSubject = "the shards of a forest";

/// Scores the unprocessed votes out of bag. `options` supplies the memory limit and selects the OOB
/// results.
std::optional<OutOfBag> recompute_oob_score(const Forest& forest, const Dataset& data,
                                            const Options& options, const ThreadArena& arena) {
  if (!options.oob) return {};
  OobMask oob_mask(forest.tree_count());
  return score_out_of_bag(forest.model(), data.prepared(),
                          plan_oob_scoring(TrainingContext(data.prepared(), options), arena.size(),
                                           count_spilled_bytes(forest.model())),
                          oob_mask, options.oob_probabilities, arena);
}

}  // namespace

Estimate estimate(const Dataset& data, const Options& options) {
  options.validate();
  const Options scoring_options = add_oob_requirements(data.prepared(), options);
  const MemoryPlan plan = plan_memory(TrainingContext(data.prepared(), scoring_options),
                                      ThreadArena(options.threads).size());
  return {static_cast<std::uint64_t>(plan.peak_bytes), static_cast<std::uint64_t>(plan.model_bytes),
          plan.out_of_core_training.has_value(), plan.spills_trees};
}

void check_disk_space(const Dataset& data, const Options& options,
                      const std::filesystem::path& output) {
  options.validate();
  const Options scoring_options = add_oob_requirements(data.prepared(), options);
  const TrainingContext context(data.prepared(), scoring_options);
  check_disk_space(context, plan_memory(context, ThreadArena(options.threads).size()), output, {});
}

void check_targets(const Targets& targets, const Options& options) {
  if (options.criterion != Criterion::poisson || targets.empty()) return;
  check_row_inputs(targets.front().rows(), targets, {});
  if (targets.front().task() == Task::regression)
    check_poisson_targets(prepare_rows(targets.front().rows(), targets, {}));
}

TrainResult train(const Dataset& data, const Options& options, const ProgressCallback& progress,
                  const std::stop_token& stop) {
  options.validate();
  const ThreadArena arena(options.threads, stop);
  const Options scoring_options = add_oob_requirements(data.prepared(), options);
  const TrainingContext context(data.prepared(), scoring_options);
  if (options.max_samples.kind == Amount::Kind::fraction)
    BagSampler(data.prepared(), options).check_bag_size();
  const MemoryPlan plan = plan_memory(context, arena.size());
  check_disk_space(context, plan, {}, stop);
  OobMask oob_mask(options.trees);
  const Forest forest = run_training_pipeline(context, plan, stop, progress,
                                              scoring_options.oob ? &oob_mask : nullptr);
  std::optional<OutOfBag> oob;
  if (scoring_options.oob)
    oob = score_out_of_bag(forest.model(), data.prepared(), plan.out_of_core_scoring, oob_mask,
                           scoring_options.oob_probabilities, arena);
  return postprocess_forest(forest, data.prepared(), options, std::move(oob), arena);
}

TrainResult add_trees(const Forest& forest, const Dataset& data, const Options& options,
                      const ProgressCallback& progress, const std::stop_token& stop) {
  require_labeled_bags(forest.model(), "add trees");
  options.validate();
  check_training_data(forest.model(), data.prepared());
  if (!has_same_data_schema(forest.schema(), data.schema()))
    throw DataError(
        "this is not the data that the forest was trained on: its names or metadata differ; pass "
        "the training dataset");
  check_same_options(forest.options(), get_model_hyperparameters(options, data.schema().task),
                     kShardsSubject);
  const Options scoring_options = add_oob_requirements(data.prepared(), options);
  Options additional_options = options;
  additional_options.calibration = Calibration::none;
  additional_options.decision_threshold = {};
  additional_options.trees = options.trees - forest.options().trees;
  additional_options.first_tree = forest.model().trees.back().index + 1;
  additional_options.oob = false;
  if (additional_options.trees < 0) {
    throw OptionError("trees", "is " + format_number(options.trees) +
                                   ", but the forest already has " +
                                   format_number(forest.tree_count()));
  }
  const Forest merged_forest =
      additional_options.trees == 0
          ? forest
          : merge(std::array{attach_postprocessing(forest, additional_options, {}),
                             train(data, additional_options, progress, stop).forest});
  const ThreadArena arena(options.threads, stop);
  return postprocess_forest(merged_forest, data.prepared(), options,
                            recompute_oob_score(merged_forest, data, scoring_options, arena),
                            arena);
}

Forest merge(std::span<const Forest> parts) {
  if (parts.empty()) throw OptionError("merge needs at least 1 forest, got 0");
  const Model& first_shard = parts.front().model();
  std::vector<const Model*> shards{&first_shard};
  for (const Forest& forest : parts.subspan(1)) {
    const Model& shard = forest.model();
    // The parts that split_for_prediction() makes of an imported forest pass this test.
    if (shard.fingerprint != first_shard.fingerprint ||
        !has_same_data_schema(shard.schema, first_shard.schema) ||
        shard.import_source != first_shard.import_source) {
      for (const Model* model : {&first_shard, &shard})
        require_bags(*model, "merge with another forest");
      throw DataError("the shards were trained on different data; train each on the same dataset");
    }
    check_same_options(first_shard.options, shard.options, kShardsSubject);
    shards.push_back(&shard);
  }
  return Forest(merge_models(shards));
}

std::optional<OutOfBag> out_of_bag(const Forest& forest, const Dataset& data,
                                   bool keep_probabilities, int threads, Bytes memory) {
  require_labeled_bags(forest.model(), "compute out-of-bag scores");
  check_training_data(forest.model(), data.prepared());
  Options options = forest.options();
  options.oob_probabilities = keep_probabilities;
  options.memory = memory;
  const ThreadArena arena(threads);
  std::optional<OutOfBag> oob =
      recompute_oob_score(forest, data, add_oob_requirements(data.prepared(), options), arena);
  // A model stores its calibration for all trees, so the one for out-of-bag votes is fitted again.
  fit_postprocessing(data.prepared(), options, forest.tree_count(), oob, arena);
  return oob;
}

bool is_training_data(const Forest& forest, const Dataset& data) {
  return is_training_data(forest.model(), data.prepared());
}

std::string_view simd_name() {
  return get_active_kernels().name;
}

std::string_view version() {
  return WEALD_VERSION;
}

}  // namespace weald
