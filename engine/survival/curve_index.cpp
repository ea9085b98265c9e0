#include "survival/curve_index.hpp"

#include <algorithm>
#include <numeric>

#include "data/dense_ranks.hpp"
#include "data/validation.hpp"
#include "predict/predictor.hpp"
#include "survival/leaf_hazards.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

/// For each of the ascending `training_times`, the index of the first of the ascending `times` that
/// is not earlier, or times.size().
std::vector<std::uint32_t> find_time_buckets(std::span<const double> training_times,
                                             std::span<const double> times) {
  std::vector<std::uint32_t> buckets(training_times.size());
  std::uint32_t bucket = 0;
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    while (bucket < times.size() && times[bucket] < training_times[i]) ++bucket;
    buckets[i] = bucket;
  }
  return buckets;
}

}  // namespace

TimeAxis load_time_axis(const Model& model) {
  if (model.schema.task != Task::survival)
    throw OptionError("survival curves need a forest that was trained on times and events");
  if (!model.stored_targets) {
    throw OptionError(
        "the forest has only risk scores, because its survival curves were removed, as by "
        "low_memory; train it again to get curves");
  }
  const StoredTargets& stored = *model.stored_targets;
  return {stored.targets, stored.events, stored.weights};
}

/// Averages the curves of one row's leaves at the requested times. Each leaf adds its increase up
/// to each time to that time's bucket, and a prefix sum gives the curve.
class CurveIndex::RowAccumulator {
 public:
  /// `buckets` is the result of find_time_buckets() for the distinct requested times.
  RowAccumulator(Curve curve, const DenseRanks& times, std::span<const std::uint32_t> buckets)
      : curve_(curve),
        time_ranks_(times.ranks),
        buckets_(buckets),
        increases_(times.distinct_values.size() + 1) {}

  void add_leaf(std::span<const Step> steps) {
    constexpr std::size_t kMaxScannedStepsPerBucket = 8;
    const bool should_skip_steps = steps.size() > kMaxScannedStepsPerBucket * increases_.size();
    double previous_value = 0;
    for (auto step = steps.begin(); step != steps.end(); ++step) {
      const std::uint32_t bucket = buckets_[step->time_index];
      if (should_skip_steps) {
        step = std::prev(std::partition_point(step, steps.end(), [&](const Step& other) {
          return buckets_[other.time_index] == bucket;
        }));
      }
      const double value =
          curve_ == Curve::survival ? step->event_probability : step->cumulative_hazard;
      increases_[bucket] += value - std::exchange(previous_value, value);
    }
  }

  /// Writes one value for each requested time, and resets the accumulator.
  void finish_row(std::size_t tree_count, double* values) {
    std::partial_sum(increases_.begin(), increases_.end(), increases_.begin());
    for (const std::uint32_t rank : time_ranks_) {
      const double mean = increases_[rank] / static_cast<double>(tree_count);
      *values++ = curve_ == Curve::survival ? std::max(1 - mean, 0.0) : mean;
    }
    std::ranges::fill(increases_, 0);
  }

 private:
  Curve curve_;
  std::span<const std::uint32_t> time_ranks_;
  std::span<const std::uint32_t> buckets_;
  std::vector<double> increases_;  ///< The last bucket takes the steps after every requested time.
};

CurveIndex::CurveIndex(const Model& model, const ThreadArena& arena) : trees_(model.trees.size()) {
  const TimeAxis axis = load_time_axis(model);
  training_times_ = axis.get_times();
  const StoredTargets& stored = *model.stored_targets;
  check_weights(stored.weights, stored.targets.size());
  const std::vector<std::int64_t> groups(stored.groups.begin(), stored.groups.end());
  const PreparedData rows =
      prepare_rows(stored.targets.size(), {}, {.weights = stored.weights, .groups = groups});
  const BagSampler bag_sampler(rows, model.options);
  arena.parallel_for(trees_.size(), [&](std::size_t tree_index, std::size_t) {
    trees_[tree_index] = index_tree_steps(model.trees[tree_index], bag_sampler, axis);
  });
}

CurveIndex::TreeSteps CurveIndex::index_tree_steps(const Tree& tree, const BagSampler& bag_sampler,
                                                   const TimeAxis& axis) {
  struct LeafHazard {
    std::uint32_t payload;
    std::uint32_t time_index;
    double hazard;
  };
  std::vector<LeafHazard> hazards;
  std::vector<std::uint32_t> starts(tree.values.size() + 1);
  for_each_leaf_hazard(
      tree, bag_sampler, axis, [&](std::uint32_t payload, std::size_t time_index, double hazard) {
        hazards.push_back({payload, static_cast<std::uint32_t>(time_index), hazard});
        ++starts[payload];
      });
  // Each leaf is filled backwards, which turns its end offset into its start offset.
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Step> steps(hazards.size());
  for (const auto [payload, time_index, hazard] : hazards)
    steps[--starts[payload]] = {hazard, hazard, time_index};
  for (std::size_t payload = 0; payload < tree.values.size(); ++payload) {
    for (std::size_t i = starts[payload] + 1; i < starts[payload + 1]; ++i) {
      const Step previous = steps[i - 1];
      steps[i].event_probability = previous.event_probability +
                                   (1 - previous.event_probability) * steps[i].event_probability;
      steps[i].cumulative_hazard += previous.cumulative_hazard;
    }
  }
  return {std::move(starts), std::move(steps)};
}

void CurveIndex::predict(const Model& model, FeatureView x, Curve curve,
                         std::span<const double> times, double* values,
                         const ThreadArena& arena) const {
  constexpr std::size_t kMaxBlockTraversals = 1 << 19;
  constexpr std::size_t kLeafPrefetchDistance = 8;
  const DenseRanks ranked_times = compute_dense_ranks(times);
  const std::vector<std::uint32_t> buckets =
      find_time_buckets(training_times_, ranked_times.distinct_values);
  const std::size_t tree_count = trees_.size();
  // For each worker, the steps of the reached leaves, with shape (block.row_count, tree_count).
  std::vector<std::vector<std::span<const Step>>> worker_leaves(arena.size());
  const auto visit = [&](const RowBlock& block, std::size_t tree_index,
                         std::span<const LeafAssignment> assignments) {
    std::vector<std::span<const Step>>& leaves = worker_leaves[block.worker_index];
    if (tree_index == 0) leaves.resize(block.row_count * tree_count + kLeafPrefetchDistance);
    const auto& [starts, steps] = trees_[tree_index];
    for (const LeafAssignment& assignment : assignments) {
      leaves[assignment.row * tree_count + tree_index] = {
          steps.data() + starts[assignment.payload], steps.data() + starts[assignment.payload + 1]};
    }
    if (tree_index + 1 < tree_count) return;
    RowAccumulator accumulator(curve, ranked_times, buckets);
    for (std::size_t row = 0; row < block.row_count; ++row) {
      arena.throw_if_stopped();
      for (std::size_t i = row * tree_count; i < (row + 1) * tree_count; ++i) {
        __builtin_prefetch(leaves[i + kLeafPrefetchDistance].data());
        accumulator.add_leaf(leaves[i]);
      }
      accumulator.finish_row(tree_count, values + (block.first_row + row) * times.size());
    }
  };
  visit_trees(model, x, arena, visit, kMaxBlockTraversals / tree_count + 1);
}

}  // namespace weald
