#include "train/memory_plan.hpp"

#include <algorithm>
#include <cmath>

#include "data/oob_mask.hpp"
#include "train/memory_estimate.hpp"
#include "util/memory_budget.hpp"

namespace weald {
namespace {

// The minimum fraction of the rows in a partition or an OOB batch, which limits the number of
// passes over the data.
constexpr double kMinRowFraction = 1.0 / 64;

/// The largest row count in [min_count, max_count] for which get_bytes(count) is at most
/// `free_bytes`, or `min_count` if there is none.
double find_max_row_count(double min_count, double max_count, double free_bytes, auto get_bytes) {
  double low = std::min(std::ceil(min_count), max_count);
  if (get_bytes(max_count) <= free_bytes) return max_count;
  for (double high = max_count; high - low > 1;) {
    const double middle = std::floor((low + high) / 2);
    (get_bytes(middle) <= free_bytes ? low : high) = middle;
  }
  return low;
}

class MemoryPlanner {
 public:
  MemoryPlanner(const TrainingContext& context, std::size_t worker_count, RetainedResults retained)
      : context_(context),
        estimate_(context),
        budget_(context.options.memory.count, count_heap_bytes(context.data)),
        max_worker_count_(worker_count),
        retained_model_bytes_(retained.model_bytes),
        retained_bytes_(static_cast<double>(retained.oob_count) * estimate_.oob_result_bytes +
                        retained.resident_bytes) {}

  MemoryPlan plan_training() const {
    const auto worker_count = static_cast<double>(max_worker_count_);
    return choose_plan(
        std::max(estimate_.get_training_bytes(worker_count),
                 estimate_.get_scoring_bytes(worker_count)) +
            estimate_.get_model_bytes(),
        [&](double free_bytes) { return plan_out_of_core_training(free_bytes); },
        ", or lower max_samples or raise min_samples_leaf");
  }

  MemoryPlan plan_scoring() const {
    return choose_plan(
        estimate_.get_scoring_bytes(static_cast<double>(max_worker_count_)),
        [&](double free_bytes) { return plan_out_of_core_scoring(free_bytes); }, "");
  }

 private:
  /// Returns the in-memory plan if it fits, otherwise make_out_of_core_plan(free_bytes).
  MemoryPlan choose_plan(double in_memory_bytes, auto make_out_of_core_plan,
                         std::string_view advice) const {
    MemoryPlan plan{.worker_count = max_worker_count_,
                    .peak_bytes = in_memory_bytes + retained_model_bytes_};
    if (!budget_.fits(plan.peak_bytes + retained_bytes_)) {
      const double free_bytes = budget_.get_free_bytes() - retained_bytes_;
      const MemoryPlan out_of_core_plan = make_out_of_core_plan(free_bytes);
      if (out_of_core_plan.peak_bytes > free_bytes) {
        // The window size grows with the budget, so find the minimum budget by iteration.
        double min_bytes = std::max(free_bytes, kMebibyte);
        while (make_out_of_core_plan(min_bytes).peak_bytes > min_bytes) min_bytes *= 1.01;
        budget_.require("this job", std::min(min_bytes, plan.peak_bytes) + retained_bytes_, advice);
      }
      plan = out_of_core_plan;
    }
    plan.peak_bytes += budget_.get_used_bytes() + retained_bytes_;
    plan.model_bytes = estimate_.get_model_bytes();
    return plan;
  }

  double get_window_bytes(double free_bytes) const {
    return std::min(static_cast<double>(context_.data.mapped_region.size_bytes()),
                    std::clamp(free_bytes / 16, 8 * kMebibyte, 128 * kMebibyte));
  }

  MemoryPlan plan_out_of_core_scoring(double free_bytes) const {
    const double window_bytes = get_window_bytes(free_bytes);
    const auto get_bytes = [&](double row_count) {
      return estimate_.get_out_of_core_base_bytes(window_bytes) +
             estimate_.get_out_of_core_scoring_bytes(row_count);
    };
    const double batch_row_count = find_max_row_count(
        std::max<double>(estimate_.row_count * kMinRowFraction, OobMask::kRowsPerWord),
        estimate_.row_count, free_bytes, get_bytes);
    return {
        .out_of_core_scoring =
            OutOfCorePlan{.window_bytes = static_cast<std::size_t>(window_bytes),
                          .partition_row_count = 0,
                          .oob_batch_row_count = static_cast<std::size_t>(batch_row_count),
                          .leaf_capacity = static_cast<std::size_t>(1.25 * estimate_.leaf_count)},
        .spills_trees = true,
        .peak_bytes = get_bytes(batch_row_count)};
  }

  /// Halves the worker count until training fits in `free_bytes` or one worker remains.
  MemoryPlan plan_out_of_core_training(double free_bytes) const {
    const MemoryPlan scoring = plan_out_of_core_scoring(free_bytes);
    for (std::size_t worker_count = max_worker_count_;; worker_count /= 2) {
      MemoryPlan plan = scoring;
      plan.worker_count = worker_count;
      double training_bytes = estimate_.get_training_bytes(static_cast<double>(worker_count));
      if (training_bytes > free_bytes) training_bytes = plan_partitions(plan, free_bytes);
      plan.peak_bytes = std::max(plan.peak_bytes, training_bytes);
      if (training_bytes <= free_bytes || worker_count == 1) return plan;
    }
  }

  /// Sets `plan.out_of_core_training` to the largest partitions that fit, and returns the peak
  /// bytes of training.
  double plan_partitions(MemoryPlan& plan, double free_bytes) const {
    const auto get_bytes = [&](double row_count) {
      return estimate_.get_out_of_core_base_bytes(get_window_bytes(free_bytes)) +
             estimate_.get_out_of_core_training_bytes(row_count,
                                                      static_cast<double>(plan.worker_count));
    };
    // Disable partitioning for sparse data, because partitions store dense rows, and for best-first
    // building, which interleaves subtrees.
    const double row_count = context_.data.sparse || context_.options.max_leaf_nodes
                                 ? 0
                                 : find_max_row_count(estimate_.row_count * kMinRowFraction,
                                                      estimate_.row_count, free_bytes, get_bytes);
    plan.out_of_core_training.emplace(plan.out_of_core_scoring.value()).partition_row_count =
        static_cast<std::size_t>(row_count);
    return get_bytes(row_count);
  }

  const TrainingContext& context_;
  MemoryEstimate estimate_;
  MemoryBudget budget_;
  std::size_t max_worker_count_;
  double retained_model_bytes_;
  double retained_bytes_;
};

}  // namespace

MemoryPlan plan_memory(const TrainingContext& context, std::size_t max_worker_count,
                       RetainedResults retained) {
  context.data.mapped_region.release();
  return MemoryPlanner(context, max_worker_count, retained).plan_training();
}

std::optional<OutOfCorePlan> plan_oob_scoring(const TrainingContext& context,
                                              std::size_t worker_count, double mapped_model_bytes) {
  context.data.mapped_region.release();
  return MemoryPlanner(context, worker_count, {.model_bytes = mapped_model_bytes})
      .plan_scoring()
      .out_of_core_scoring;
}

}  // namespace weald
