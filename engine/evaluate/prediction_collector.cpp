#include "evaluate/prediction_collector.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>

#include "evaluate/histogram_metrics.hpp"
#include "predict/aggregation.hpp"
#include "predict/postprocessing.hpp"
#include "schema/labels.hpp"

namespace weald {
namespace {

constexpr double kBrierScale = 0x1p61;

std::vector<std::size_t> compute_histogram_offsets(const Schema& schema) {
  std::vector<std::size_t> offsets{0};
  for (const Output& output : schema.outputs)
    offsets.push_back(offsets.back() + count_histograms(output));
  return offsets;
}

/// Calls visit(index) for each nonzero element. A bit mask avoids an unpredictable branch for each.
void for_each_nonzero(std::span<const double> values, auto visit) {
  for (std::size_t begin = 0; begin < values.size(); begin += 64) {
    std::uint64_t mask = 0;
    for (std::size_t i = std::min(values.size(), begin + 64); i > begin; --i)
      mask =
          2 * mask + static_cast<std::uint64_t>(std::bit_cast<std::uint64_t>(values[i - 1]) != 0);
    for (; mask != 0; mask &= mask - 1) visit(begin + std::countr_zero(mask));
  }
}

double sum_channel(const WeightedHistogram& histogram, std::size_t channel) {
  double sum = 0;
  for (const auto& bin : histogram.get_bins()) sum += bin.weights[channel];
  return sum;
}

}  // namespace

PredictionCollector::PredictionCollector(const Schema& schema,
                                         const EvaluationTargets& ground_truth,
                                         std::size_t worker_count)
    : schema_(schema),
      ground_truth_(ground_truth),
      predictions_(ground_truth.row_count * schema.outputs.size(), Metrics::none),
      true_class_probabilities_(ground_truth.classes.size()),
      has_histograms_(schema.task != Task::survival),
      histogram_offsets_(compute_histogram_offsets(schema)),
      histogram_builder_(histogram_offsets_.back(), worker_count),
      worker_states_(worker_count) {
  const std::span weights = ground_truth.weights;
  if (weights.empty()) return;
  max_weight_ = std::ranges::max(weights);
  int exponent = 0;
  std::frexp(std::accumulate(weights.begin(), weights.end(), 0.0), &exponent);
  weight_bound_ = std::ldexp(1.0, exponent);
}

inline double PredictionCollector::get_rounded_weight(std::size_t row) const {
  if (ground_truth_.weights.empty()) return 1;
  const double weight = ground_truth_.weights[row];
  return weight == 0 ? 0
                     : std::max(weight_bound_ + weight - weight_bound_, weight_bound_ * 0x1p-52);
}

void PredictionCollector::record_prediction(std::size_t worker_index, std::size_t row,
                                            const double* prediction) {
  if (schema_.task == Task::classification) {
    return for_each_argmax(
        schema_, prediction,
        [&](std::size_t output_index, std::uint32_t class_id, auto probabilities) {
          record_class(worker_index, row, output_index, class_id, probabilities);
        });
  }
  const double weight = get_rounded_weight(row);
  for (std::size_t output_index = 0; output_index < schema_.outputs.size(); ++output_index) {
    const std::size_t index = row * schema_.outputs.size() + output_index;
    predictions_[index] = prediction[output_index];
    if (weight > 0 && has_histograms_)
      histogram_builder_.add_weight(worker_index, output_index,
                                    encode_target_value(ground_truth_.values[index]), 0, weight);
  }
}

/// Adds one output of `row` to the Brier score and the histograms.
inline void PredictionCollector::record_probabilities(std::size_t worker_index, std::size_t row,
                                                      std::size_t output_index,
                                                      std::span<const double> probabilities) {
  const double weight = get_rounded_weight(row);
  if (weight == 0) return;
  const std::uint32_t actual_class =
      ground_truth_.classes[row * schema_.outputs.size() + output_index];
  const auto add_to_histogram = [&](std::size_t histogram_index, std::size_t class_id) {
    if (!has_histograms_) return;
    histogram_builder_.add_weight(worker_index, histogram_offsets_[output_index] + histogram_index,
                                  encode_probability(probabilities[class_id]),
                                  class_id == actual_class ? kPositiveChannel : kNegativeChannel,
                                  weight);
  };
  double squared_error = 0;
  if (actual_class == kUnknownClass) {
    squared_error =
        std::inner_product(probabilities.begin(), probabilities.end(), probabilities.begin(), 1.0);
  } else if (probabilities.size() == 2) {
    squared_error = 2 * probabilities[1 - actual_class] * probabilities[1 - actual_class];
    add_to_histogram(0, 1);
  } else {
    squared_error = (1 - probabilities[actual_class]) * (1 - probabilities[actual_class]);
    add_to_histogram(actual_class, actual_class);
    // Most probabilities of other classes are 0, which add_zero_probabilities() adds at once.
    for_each_nonzero(probabilities, [&](std::size_t class_id) {
      if (class_id == actual_class) return;
      squared_error += probabilities[class_id] * probabilities[class_id];
      add_to_histogram(class_id, class_id);
    });
  }
  worker_states_[worker_index].brier_sum +=
      static_cast<std::int64_t>(ground_truth_.get_weight(row) / max_weight_ * squared_error *
                                (kBrierScale * get_brier_factor(probabilities.size())));
}

void PredictionCollector::record_class(std::size_t worker_index, std::size_t row,
                                       std::size_t output_index, std::uint32_t class_id,
                                       std::span<const double> probabilities) {
  const std::size_t index = row * schema_.outputs.size() + output_index;
  const std::uint32_t actual_class = ground_truth_.classes[index];
  predictions_[index] = class_id;
  if (!max_probabilities_.empty()) max_probabilities_[index] = probabilities[class_id];
  true_class_probabilities_[index] =
      actual_class == kUnknownClass ? 0 : probabilities[actual_class];
  record_probabilities(worker_index, row, output_index, probabilities);
}

bool PredictionCollector::has_prediction(std::size_t row) const {
  return !std::isnan(predictions_[row * schema_.outputs.size()]);
}

/// Each row is positive in exactly one histogram of an output with more than two classes. The
/// weight that another histogram lacks is therefore that of its negative rows with probability 0.
void PredictionCollector::add_zero_probabilities(std::span<WeightedHistogram> histograms) const {
  for (const Output& output : schema_.outputs) {
    const std::span output_histograms = histograms.first(count_histograms(output));
    histograms = histograms.subspan(output_histograms.size());
    if (output.classes.size() <= 2) continue;
    double total_weight = 0;
    for (const WeightedHistogram& histogram : output_histograms)
      total_weight += sum_channel(histogram, kPositiveChannel);
    for (WeightedHistogram& histogram : output_histograms) {
      WeightedHistogram::Bin bin{.key = encode_probability(0)};
      bin.weights[kNegativeChannel] = total_weight - sum_channel(histogram, kPositiveChannel) -
                                      sum_channel(histogram, kNegativeChannel);
      if (bin.weights[kNegativeChannel] > 0) histogram.add_bins({&bin, 1});
    }
  }
}

void PredictionCollector::add_to_metrics(MetricsAccumulator& accumulator,
                                         const ThreadArena& arena) {
  const WeightedPredictions predicted{predictions_, ground_truth_.weights};
  if (schema_.task == Task::survival)
    return accumulator.add_risks(predicted, ground_truth_.values, ground_truth_.events);
  std::vector<WeightedHistogram> histograms = std::move(histogram_builder_).finish(arena);
  add_zero_probabilities(histograms);
  accumulator.add_histograms(std::move(histograms));
  if (schema_.task == Task::regression)
    return accumulator.add_values(predicted, ground_truth_.values);
  WorkerState total;
  for (const WorkerState& worker_state : worker_states_) total.brier_sum += worker_state.brier_sum;
  accumulator.add_classes(predicted, ground_truth_.classes, true_class_probabilities_,
                          static_cast<double>(total.brier_sum) / kBrierScale * max_weight_);
}

std::vector<double> PredictionCollector::take_predictions() && {
  const std::size_t output_count = schema_.outputs.size();
  for (std::size_t output_index = 0;
       schema_.task == Task::classification && output_index < output_count; ++output_index) {
    const std::vector<double> numeric_labels = get_class_values(schema_.outputs[output_index]);
    for (std::size_t index = output_index; index < predictions_.size(); index += output_count) {
      double& prediction = predictions_[index];
      if (!std::isnan(prediction))
        prediction = numeric_labels[static_cast<std::uint32_t>(prediction)];
    }
  }
  return std::move(predictions_);
}

Metrics score_predictions(const Schema& schema, const EvaluationTargets& ground_truth,
                          std::span<const double> predictions, const ThreadArena& arena,
                          bool has_histograms, std::span<const double> thresholds) {
  constexpr std::size_t kRowsPerTask = 4096;
  const std::size_t width = get_prediction_width(schema);
  PredictionCollector collector(schema, ground_truth, arena.size());
  if (!has_histograms) collector.disable_histograms();
  arena.parallel_for_ranges(
      ground_truth.row_count, kRowsPerTask,
      [&](std::size_t begin, std::size_t end, std::size_t worker_index) {
        for (std::size_t row = begin; row < end; ++row) {
          const double* const prediction = &predictions[row * width];
          if (std::isnan(*prediction)) continue;
          if (thresholds.empty()) {
            collector.record_prediction(worker_index, row, prediction);
            continue;
          }
          for_each_predicted_class(
              schema, thresholds, prediction,
              std::bind_front(&PredictionCollector::record_class, &collector, worker_index, row));
        }
      });
  MetricsAccumulator accumulator(schema);
  collector.add_to_metrics(accumulator, arena);
  return accumulator.compute_metrics();
}

}  // namespace weald
