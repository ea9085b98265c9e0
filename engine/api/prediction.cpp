// Forest prediction and evaluation on new rows.

#include <algorithm>
#include <functional>

#include "api/output_size.hpp"
#include "data/validation.hpp"
#include "evaluate/holdout.hpp"
#include "explain/decision_paths.hpp"
#include "model/anomaly.hpp"
#include "model/tree_import.hpp"
#include "predict/class_predictor.hpp"
#include "predict/predictor.hpp"
#include "schema/encoder.hpp"
#include "schema/labels.hpp"
#include "util/message_format.hpp"
#include "weald/forest.hpp"

namespace weald {
namespace {

void require_classification(const Schema& schema) {
  if (schema.task == Task::anomaly)
    throw Error("an anomaly forest has no classes; call predict for its scores");
  if (schema.task == Task::survival)
    throw Error("a survival forest has no classes; call predict instead");
  if (has_numeric_outputs(schema.task))
    throw Error("a regression forest has no classes; call predict instead");
}

/// Wraps `sink` in std::cref, because std::function allocates a closure that exceeds its inline
/// buffer.
void predict_each_row(const Model& model, FeatureView x, int thread_count, const auto& sink) {
  predict_rows(model, x, thread_count, std::cref(sink));
}

void predict_raw(const Model& model, FeatureView x, std::span<double> results, int thread_count) {
  const std::size_t values_per_row = get_prediction_width(model.schema);
  check_output_size(results.size(), x, values_per_row);
  predict_each_row(model, x, thread_count, [&](std::size_t row, const double* prediction) {
    std::copy_n(prediction, values_per_row, &results[row * values_per_row]);
  });
}

/// Stores convert_class_id(output_index, class_id) in `results` for each row and output.
template <class Result>
void predict_argmax_classes(const Model& model, FeatureView x, std::span<Result> results,
                            int thread_count, auto convert_class_id) {
  const auto& outputs = model.schema.outputs;
  check_output_size(results.size(), x, outputs.size());
  const auto store_result = [&](std::size_t row, std::size_t output_index, std::uint32_t class_id,
                                auto) {
    results[row * outputs.size() + output_index] = convert_class_id(output_index, class_id);
  };
  predict_classes(model, x, thread_count, std::cref(store_result),
                  EarlyStopping::when_class_is_decided);
}

}  // namespace

void Forest::predict(FeatureView x, std::span<double> predictions, int threads) const {
  if (has_numeric_outputs(schema().task)) return predict_raw(*model_, x, predictions, threads);
  const auto& outputs = schema().outputs;
  // Labels are strings, so parse each label once if there are more rows than classes. Otherwise
  // parse on demand, because predicting a single row must not allocate.
  std::vector<std::vector<double>> numeric_labels(x.rows() > class_count() ? outputs.size() : 0);
  for (std::size_t i = 0; i < numeric_labels.size(); ++i)
    numeric_labels[i] = get_class_values(outputs[i]);
  predict_argmax_classes(
      *model_, x, predictions, threads, [&](std::size_t output_index, std::uint32_t class_id) {
        return numeric_labels.empty() ? outputs[output_index].class_number(class_id)
                                      : numeric_labels[output_index][class_id];
      });
}

void Forest::predict_class(FeatureView x, std::span<std::uint32_t> class_ids, int threads) const {
  require_classification(schema());
  predict_argmax_classes(*model_, x, class_ids, threads,
                         [](std::size_t, std::uint32_t class_id) { return class_id; });
}

void Forest::predict_proba(FeatureView x, std::span<double> probabilities, int threads) const {
  require_classification(schema());
  predict_raw(*model_, x, probabilities, threads);
}

void Forest::apply(FeatureView x, std::span<std::uint32_t> leaf_ids, int threads) const {
  check_output_size(leaf_ids.size(), x, tree_count());
  find_leaves(*model_, x, threads, leaf_ids.data());
  convert_to_node_ids(*model_, leaf_ids, threads);
}

DecisionPaths Forest::decision_paths(FeatureView x, int threads) const {
  std::vector<std::uint32_t> leaf_ids(x.rows() * tree_count());
  apply(x, leaf_ids, threads);
  return build_decision_paths(*model_, leaf_ids, ThreadArena(threads));
}

std::vector<double> Forest::predict(FeatureView x) const {
  std::vector<double> predictions(x.rows() * schema().outputs.size());
  predict(x, predictions);
  return predictions;
}

std::vector<double> Forest::predict_proba(FeatureView x) const {
  std::vector<double> probabilities(x.rows() * class_count());
  predict_proba(x, probabilities);
  return probabilities;
}

Matrix Forest::encode(const Table& table, Diagnostics* diagnostics, int threads) const {
  return encoder_->encode(table, diagnostics, threads);
}

struct Evaluation::State {
  Forest forest;
  MetricsAccumulator accumulator;
};

Evaluation::Evaluation(const Forest& forest) {
  require_targets(forest.model(), "evaluate");
  state_ = std::make_unique<State>(State{forest, MetricsAccumulator(forest.schema())});
}

Evaluation::~Evaluation() = default;

void Evaluation::add(FeatureView x, const Targets& targets, std::span<const double> weights,
                     int threads) {
  const Model& model = state_->forest.model();
  const EvaluationTargets ground_truth =
      make_evaluation_targets(model.schema, x.rows(), targets, weights);
  accumulate_metrics(model, x, ground_truth, threads, state_->accumulator);
}

Metrics Evaluation::metrics() const {
  Metrics metrics = state_->accumulator.compute_metrics();
  if (metrics.rows == 0) throw DataError("there are no rows to evaluate");
  if (state_->accumulator.get_total_weight() == 0) throw DataError("all weights are zero");
  return metrics;
}

Metrics Forest::evaluate(FeatureView x, const Targets& targets, std::span<const double> weights,
                         int threads) const {
  Evaluation evaluation(*this);
  evaluation.add(x, targets, weights, threads);
  return evaluation.metrics();
}

std::vector<double> Forest::error_curve(FeatureView x, const Targets& targets,
                                        std::span<const double> weights, int threads) const {
  require_targets(*model_, "compute an error curve");
  if (schema().task == Task::survival)
    throw OptionError("a survival forest has no error curve; evaluate gives its concordance index");
  if (x.rows() == 0) throw DataError("there are no rows to evaluate");
  check_weights(weights, x.rows());
  const EvaluationTargets ground_truth =
      make_evaluation_targets(schema(), x.rows(), targets, weights);
  return compute_error_curve(*model_, x, ground_truth, threads);
}

}  // namespace weald
