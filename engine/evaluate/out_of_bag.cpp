#include "evaluate/out_of_bag.hpp"

#include <algorithm>
#include <array>

#include "evaluate/oob_bias_check.hpp"
#include "evaluate/oob_traversal.hpp"
#include "evaluate/prediction_collector.hpp"
#include "evaluate/staged_error_accumulator.hpp"

namespace weald {

std::vector<OutOfBag> score_stages(const Model& model, const PreparedData& data,
                                   const std::optional<OutOfCorePlan>& out_of_core_plan,
                                   const BagSampler& bag_sampler, OobMask& oob_mask,
                                   std::span<const std::size_t> stage_tree_counts,
                                   bool keep_probabilities, const ThreadArena& arena,
                                   const VoteBuffer* vote_buffer) {
  const std::size_t probability_count = keep_probabilities ? get_class_count(data.schema) : 0;
  // Sampling needs a count per row for each thread, so use one thread when out of core.
  out_of_core_plan
      ? recompute_oob_masks(model, bag_sampler, ThreadArena(1, arena.get_stop_token()), oob_mask)
      : recompute_oob_masks(model, bag_sampler, arena, oob_mask);
  const EvaluationTargets ground_truth = make_evaluation_targets(data);
  std::vector<OutOfBag> results(stage_tree_counts.size());
  std::vector<PredictionCollector> collectors;
  for (OutOfBag& oob : results) {
    oob.probabilities.assign(data.row_count * probability_count, Metrics::none);
    oob.max_probabilities.assign(ground_truth.classes.size(), Metrics::none);
    collectors.emplace_back(data.schema, ground_truth, arena.size())
        .set_max_probability_output(oob.max_probabilities);
  }
  StagedErrorAccumulator accumulator(model, ground_truth, ground_truth.get_value_range(),
                                     arena.size(), vote_buffer);
  traverse_oob_rows(
      model, data, out_of_core_plan, &oob_mask, arena,
      [&](const RowBlock& block, std::size_t tree_index, auto assignments) {
        accumulator.add_tree(block, tree_index, assignments);
        const std::size_t stage_index =
            std::ranges::lower_bound(stage_tree_counts, tree_index + 1) - stage_tree_counts.begin();
        if (stage_index == stage_tree_counts.size() ||
            stage_tree_counts[stage_index] != tree_index + 1)
          return;
        accumulator.predict_block(block, [&](std::size_t row, const double* prediction) {
          collectors[stage_index].record_prediction(block.worker_index, row, prediction);
          std::copy_n(prediction, probability_count,
                      results[stage_index].probabilities.data() + row * probability_count);
        });
      });

  const std::vector<double> curve = accumulator.compute_error_curve();
  const std::size_t previous_tree_count = curve.size() - model.trees.size();
  if (vote_buffer != nullptr) accumulator.commit_buffer();
  arena.parallel_for(stage_tree_counts.size(), [&](std::size_t stage_index, std::size_t) {
    OutOfBag& oob = results[stage_index];
    PredictionCollector& collector = collectors[stage_index];
    const std::size_t tree_count = previous_tree_count + stage_tree_counts[stage_index];
    for (std::size_t row = 0; row < data.row_count; ++row)
      oob.unscored_rows += !collector.has_prediction(row);
    if (oob.unscored_rows > 0) {
      std::vector<bool> has_oob_prediction(data.row_count);
      for (std::size_t row = 0; row < data.row_count; ++row)
        has_oob_prediction[row] = collector.has_prediction(row);
      oob.metrics_unavailable_reason =
          check_oob_bias(has_oob_prediction, ground_truth, data, bag_sampler, tree_count);
    }
    if (oob.metrics_unavailable_reason.empty()) {
      MetricsAccumulator metrics_accumulator(data.schema);
      collector.add_to_metrics(metrics_accumulator, arena);
      oob.metrics = metrics_accumulator.compute_metrics();
      // Concordance is not a sum over rows, so it has no incremental curve.
      if (data.schema.task != Task::survival)
        oob.curve.assign(curve.data(), curve.data() + tree_count);
    }
    oob.predictions = std::move(collector).take_predictions();
  });
  return results;
}

std::optional<OutOfBag> score_out_of_bag(const Model& model, const PreparedData& data,
                                         const std::optional<OutOfCorePlan>& out_of_core_plan,
                                         OobMask& oob_mask, bool keep_probabilities,
                                         const ThreadArena& arena) {
  const BagSampler bag_sampler(data, model.options);
  if (!bag_sampler.has_oob_rows()) return {};
  return std::move(score_stages(model, data, out_of_core_plan, bag_sampler, oob_mask,
                                std::array{model.trees.size()}, keep_probabilities, arena)
                       .front());
}

std::optional<OutOfBag> score_shard(const Model& shard, const PreparedData& data,
                                    const std::optional<OutOfCorePlan>& out_of_core_plan,
                                    const VoteBuffer& vote_buffer, bool is_last_shard,
                                    bool keep_probabilities, const ThreadArena& arena) {
  const BagSampler bag_sampler(data, shard.options);
  bag_sampler.require_oob_rows("out-of-bag scoring");
  OobMask oob_mask(shard.trees.size());
  const std::vector<std::size_t> stage_tree_counts(is_last_shard ? 1 : 0, shard.trees.size());
  std::vector<OutOfBag> results =
      score_stages(shard, data, out_of_core_plan, bag_sampler, oob_mask, stage_tree_counts,
                   keep_probabilities, arena, &vote_buffer);
  if (!is_last_shard) return {};
  return std::move(results.front());
}

}  // namespace weald
