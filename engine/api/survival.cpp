#include "weald/survival.hpp"

#include "api/output_size.hpp"
#include "data/validation.hpp"
#include "evaluate/concordance.hpp"
#include "model/shards.hpp"
#include "predict/predictor.hpp"
#include "storage/model_file.hpp"
#include "survival/curve_index.hpp"

namespace weald {

double compute_concordance_index(const Target& target, std::span<const double> risks,
                                 std::span<const double> weights) {
  if (target.task() != Task::survival)
    throw DataError("the target of the concordance index must be SurvivalTimes");
  check_length("the target", target.rows(), risks.size());
  check_each_weight(weights, risks.size());
  ConcordanceAccumulator accumulator;
  accumulator.add_rows(target.values(), target.events(), risks, weights);
  return accumulator.compute_index();
}

TrainingTimes list_training_times(const Forest& forest) {
  const TimeAxis axis = load_time_axis(forest.model());
  TrainingTimes result{axis.get_times(), {}};
  for (std::size_t time_index = 0; time_index < axis.size(); ++time_index)
    result.is_event_time.push_back(axis.get_event_rows(time_index).empty() ? 0 : 1);
  return result;
}

Forest remove_survival_curves(const Forest& forest) {
  if (forest.schema().task != Task::survival)
    throw OptionError("only a survival forest has survival curves to remove");
  const auto model = std::make_shared<Model>(forest.model());
  remove_stored_targets(*model);
  // The trees' storage still holds the removed arrays, and only a copy frees them. Spilled trees
  // take no memory, and may not fit in it.
  return count_spilled_bytes(*model) > 0 ? Forest(model)
                                         : Forest::from_bytes(Forest(model).to_bytes());
}

struct SurvivalCurves::State {
  void predict(FeatureView x, CurveIndex::Curve curve, std::span<const double> times,
               std::span<double> values, int thread_count) const {
    for (const double time : times) {
      if (!(time >= 0)) throw OptionError("a time must be at least 0, not " + format_number(time));
    }
    check_output_size(values.size(), x, times.size());
    const Model& model = forest.model();
    index.predict(model, x, curve, times, values.data(),
                  ThreadArena(choose_thread_count(model, x.rows(), thread_count)));
  }

  Forest forest;
  CurveIndex index;
};

SurvivalCurves::SurvivalCurves(const Forest& forest, int threads)
    : state_(std::make_shared<State>(
          State{forest, CurveIndex(forest.model(), ThreadArena(threads))})) {}

void SurvivalCurves::predict_survival(FeatureView x, std::span<const double> times,
                                      std::span<double> probabilities, int threads) const {
  state_->predict(x, CurveIndex::Curve::survival, times, probabilities, threads);
}

void SurvivalCurves::predict_cumulative_hazard(FeatureView x, std::span<const double> times,
                                               std::span<double> hazards, int threads) const {
  state_->predict(x, CurveIndex::Curve::cumulative_hazard, times, hazards, threads);
}

}  // namespace weald
