#pragma once

// Buffers per-row predictions so that metrics are summed in a deterministic order.

#include <cstdint>
#include <span>
#include <vector>

#include "evaluate/evaluation_targets.hpp"
#include "evaluate/metrics_accumulator.hpp"
#include "weald/schema.hpp"

namespace weald {

/// Collects the prediction of each row from any thread, then scores them in row order.
class PredictionCollector {
 public:
  PredictionCollector(const Schema& schema, const EvaluationTargets& ground_truth,
                      std::size_t worker_count);

  /// Records the probabilities or means of `row`. Unrecorded rows are excluded from the metrics.
  /// Concurrent calls must differ in `worker_index`, which is less than `worker_count`.
  void record_prediction(std::size_t worker_index, std::size_t row, const double* prediction);
  /// Records the predicted class of one output, given that output's probabilities.
  void record_class(std::size_t worker_index, std::size_t row, std::size_t output_index,
                    std::uint32_t class_id, std::span<const double> probabilities);

  /// Sets the array that receives the probability of each predicted class. `output` has shape
  /// (n_rows, n_outputs).
  void set_max_probability_output(std::span<double> output) { max_probabilities_ = output; }

  /// Skips the histograms, which are slow with many classes. `roc_auc`, `average_precision` and the
  /// baseline's `mae` are then undefined.
  void disable_histograms() { has_histograms_ = false; }

  bool has_prediction(std::size_t row) const;

  /// Call at most once, after the last row has been recorded.
  void add_to_metrics(MetricsAccumulator& accumulator, const ThreadArena& arena);
  /// Returns the predictions in the format of Forest::predict, with NaN for unrecorded rows.
  std::vector<double> take_predictions() &&;

 private:
  struct alignas(64) WorkerState {
    __extension__ __int128 brier_sum = 0;  ///< In fixed point, relative to `max_weight_`.
  };

  /// Rounds to a multiple of 2^-52 of `weight_bound_`, so that sums are exact in any order.
  double get_rounded_weight(std::size_t row) const;
  void record_probabilities(std::size_t worker_index, std::size_t row, std::size_t output_index,
                            std::span<const double> probabilities);
  void add_zero_probabilities(std::span<WeightedHistogram> histograms) const;

  const Schema& schema_;
  const EvaluationTargets& ground_truth_;
  std::span<double> max_probabilities_;
  std::vector<double> predictions_;
  std::vector<double> true_class_probabilities_;
  bool has_histograms_;
  double max_weight_ = 1;
  double weight_bound_ = 0;                     ///< A power of 2 above the total weight.
  std::vector<std::size_t> histogram_offsets_;  ///< Each output's first histogram, then the count.
  HistogramBuilder histogram_builder_;
  std::vector<WorkerState> worker_states_;
};

/// Scores a matrix of probabilities or regression values, of shape (n_rows, prediction width), with
/// any number of threads to the same result. Rows that start with NaN are skipped. For
/// `thresholds`, see Postprocessing.
Metrics score_predictions(const Schema& schema, const EvaluationTargets& ground_truth,
                          std::span<const double> predictions, const ThreadArena& arena,
                          bool has_histograms = true, std::span<const double> thresholds = {});

}  // namespace weald
