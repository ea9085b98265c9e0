#include "evaluate/holdout.hpp"

#include <functional>
#include <mutex>

#include "evaluate/prediction_collector.hpp"
#include "evaluate/staged_error_accumulator.hpp"
#include "predict/class_predictor.hpp"
#include "predict/predictor.hpp"

namespace weald {
namespace {

/// Gives each concurrent call of a prediction sink a worker index of its own.
class WorkerSlots {
 public:
  explicit WorkerSlots(std::size_t worker_count) : slots_(worker_count) {}

  /// A thread first tries the index that it had last, so the locks are rarely contended.
  std::pair<std::size_t, std::unique_lock<std::mutex>> acquire_slot() {
    thread_local std::size_t index = 0;
    for (;; ++index) {
      if (index >= slots_.size()) index = 0;
      std::unique_lock lock(slots_[index].mutex, std::try_to_lock);
      if (lock) return {index, std::move(lock)};
    }
  }

 private:
  struct alignas(64) Slot {
    std::mutex mutex;
  };

  std::vector<Slot> slots_;
};

}  // namespace

void accumulate_metrics(const Model& model, FeatureView x, const EvaluationTargets& ground_truth,
                        int thread_count, MetricsAccumulator& accumulator) {
  const ThreadArena arena(choose_thread_count(model, x.rows(), thread_count));
  WorkerSlots slots(arena.size());
  PredictionCollector collector(model.schema, ground_truth, arena.size());
  const auto make_sink = [&](auto record) {
    return [&, record](auto... arguments) {
      const auto [worker_index, lock] = slots.acquire_slot();
      (collector.*record)(worker_index, arguments...);
    };
  };
  if (has_numeric_outputs(model.schema.task)) {
    predict_rows(model, x, thread_count, make_sink(&PredictionCollector::record_prediction));
  } else {
    predict_classes(model, x, thread_count, make_sink(&PredictionCollector::record_class));
  }
  collector.add_to_metrics(accumulator, arena);
}

std::vector<double> compute_error_curve(const Model& model, FeatureView x,
                                        const EvaluationTargets& ground_truth, int thread_count) {
  const ThreadArena arena(choose_thread_count(model, x.rows(), thread_count));
  StagedErrorAccumulator accumulator(model, ground_truth, ground_truth.get_value_range(model.trees),
                                     arena.size());
  visit_trees(model, x, arena, std::bind_front(&StagedErrorAccumulator::add_tree, &accumulator));
  return accumulator.compute_error_curve();
}

}  // namespace weald
