#include "pipeline/postprocessing.hpp"

#include <cmath>
#include <functional>

#include "data/bag_sampler.hpp"
#include "evaluate/calibration.hpp"
#include "evaluate/decision_threshold.hpp"
#include "evaluate/prediction_collector.hpp"
#include "model/postprocessing.hpp"
#include "predict/postprocessing.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

const char* get_fitted_option_name(const Options& options) {
  return options.calibration == Calibration::oob ? "calibration" : "decision_threshold";
}

/// Calls visit(worker_index, row, probabilities) in parallel for each row that has an out-of-bag
/// prediction.
void for_each_oob_row(const Schema& schema, OutOfBag& oob, const ThreadArena& arena, auto visit) {
  constexpr std::size_t kRowsPerTask = 2048;
  const std::size_t class_count = get_class_count(schema);
  arena.parallel_for_ranges(oob.probabilities.size() / class_count, kRowsPerTask,
                            [&](std::size_t begin, std::size_t end, std::size_t worker_index) {
                              for (std::size_t row = begin; row < end; ++row) {
                                double* const probabilities = &oob.probabilities[row * class_count];
                                if (!std::isnan(*probabilities))
                                  visit(worker_index, row, probabilities);
                              }
                            });
}

/// Calibrates `oob.probabilities`, and returns the parameters for the votes of all trees.
std::vector<CalibrationParameters> calibrate_oob(const PreparedData& data, const Options& options,
                                                 std::size_t tree_count,
                                                 const EvaluationTargets& ground_truth,
                                                 OutOfBag& oob, const ThreadArena& arena) {
  std::vector<CalibrationParameters> calibrations =
      fit_calibration(data.schema, oob.probabilities, ground_truth, arena);
  for_each_oob_row(data.schema, oob, arena, [&](std::size_t, std::size_t, double* probabilities) {
    apply_calibration(data.schema, calibrations, probabilities, probabilities);
  });
  const double oob_fraction = BagSampler(data, options).estimate_oob_fraction();
  for (CalibrationParameters& parameters : calibrations)
    parameters = extrapolate_calibration(parameters, oob_fraction, tree_count);
  return calibrations;
}

/// Recomputes the predictions and metrics of `oob` from its probabilities.
void rescore_oob(const Schema& schema, std::span<const double> thresholds,
                 const EvaluationTargets& ground_truth, OutOfBag& oob, const ThreadArena& arena) {
  oob.predictions = std::vector<double>();
  PredictionCollector collector(schema, ground_truth, arena.size());
  collector.set_max_probability_output(oob.max_probabilities);
  for_each_oob_row(schema, oob, arena,
                   [&](std::size_t worker_index, std::size_t row, const double* probabilities) {
                     for_each_predicted_class(schema, thresholds, probabilities,
                                              std::bind_front(&PredictionCollector::record_class,
                                                              &collector, worker_index, row));
                   });
  if (oob.metrics) {
    MetricsAccumulator accumulator(schema);
    collector.add_to_metrics(accumulator, arena);
    oob.metrics = accumulator.compute_metrics();
  }
  oob.predictions = std::move(collector).take_predictions();
}

}  // namespace

Options add_oob_requirements(const PreparedData& data, Options options) {
  check_postprocessing_options(options, data.schema);
  if (needs_oob_postprocessing(options)) {
    if (!BagSampler(data, options).has_oob_rows())
      throw OptionError(get_fitted_option_name(options),
                        "needs out-of-bag rows: enable bootstrap, or lower max_samples");
    if (data.row_count == 1)
      throw OptionError(get_fitted_option_name(options),
                        "needs out-of-bag rows, but the data has 1 sample");
    options.oob = options.oob_probabilities = true;
  }
  options.oob_probabilities |= options.decision_threshold.kind == DecisionThreshold::Kind::given;
  return options;
}

Postprocessing fit_postprocessing(const PreparedData& data, const Options& options,
                                  std::size_t tree_count, std::optional<OutOfBag>& oob,
                                  const ThreadArena& arena) {
  const DecisionThreshold& rule = options.decision_threshold;
  Postprocessing postprocessing;
  if (rule.kind == DecisionThreshold::Kind::given)
    postprocessing.thresholds.assign(data.get_output_count(), rule.value);
  if (needs_oob_postprocessing(options)) {
    if (!oob.value().metrics)
      throw DataError(std::string(get_fitted_option_name(options)) +
                      " cannot be fitted out of bag, because " + oob->metrics_unavailable_reason);
    postprocessing.fitted_tree_count = tree_count;
  }
  if (oob && (needs_oob_postprocessing(options) || !postprocessing.empty())) {
    const EvaluationTargets ground_truth = make_evaluation_targets(data);
    if (options.calibration == Calibration::oob) {
      postprocessing.calibrations =
          calibrate_oob(data, options, tree_count, ground_truth, *oob, arena);
    }
    for (std::size_t index = 0; rule.is_fitted() && index < data.get_output_count(); ++index) {
      postprocessing.thresholds.push_back(fit_decision_threshold(
          OutputVotes(data.schema, index, oob->probabilities, ground_truth), rule.kind));
    }
    if (options.oob) rescore_oob(data.schema, postprocessing.thresholds, ground_truth, *oob, arena);
  }
  if (!options.oob) oob.reset();
  if (oob && !options.oob_probabilities) oob->probabilities = std::vector<double>();
  return postprocessing;
}

TrainResult postprocess_forest(const Forest& forest, const PreparedData& data,
                               const Options& options, std::optional<OutOfBag> oob,
                               const ThreadArena& arena) {
  Postprocessing postprocessing =
      fit_postprocessing(data, options, forest.tree_count(), oob, arena);
  if (postprocessing.empty() && forest.get_postprocessing().empty())
    return {forest, std::move(oob)};
  return {Forest(std::make_shared<Model>(
              replace_postprocessing(forest.model(), options, std::move(postprocessing)))),
          std::move(oob)};
}

}  // namespace weald
