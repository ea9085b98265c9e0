#include "weald/standard_errors.hpp"

#include <fmt/format.h>

#include "api/output_size.hpp"
#include "evaluate/bag_reconstruction.hpp"
#include "evaluate/bag_verification.hpp"
#include "evaluate/oob_traversal.hpp"
#include "uncertainty/standard_error_estimator.hpp"
#include "uncertainty/stored_targets.hpp"

namespace weald {

std::string MonteCarloNoise::format_warning() const {
  if (recommended_tree_count == 0) return {};
  return fmt::format(
      "{} trees are too few for reliable standard errors: their Monte Carlo noise is about {:.0f}% "
      "of their size, so they are shrunk toward a prior; train about {} trees",
      tree_count, 100 * relative_error, recommended_tree_count);
}

struct StandardErrors::State {
  Forest forest;
  StandardErrorEstimator estimator;
};

StandardErrors::StandardErrors(const Forest& forest, const BagInputs& inputs, int threads,
                               const std::stop_token& stop) {
  const Model& model = forest.model();
  check_standard_error_support(model);
  const ThreadArena arena(threads, stop);
  const PreparedData data = model.stored_targets && inputs.weights.empty() && inputs.groups.empty()
                                ? load_stored_targets(model)
                                : prepare_bag_rows(model, inputs);
  const Options options = get_sampling_options(model, inputs);
  verify_bags(model, BagSampler(data, options), arena);
  state_ = std::make_shared<State>(
      State{forest, StandardErrorEstimator::create(model, data, options, arena)});
}

StandardErrors::StandardErrors(const Forest& forest, const Dataset& training_data, int threads,
                               const std::stop_token& stop) {
  const Model& model = forest.model();
  check_standard_error_support(model);
  check_training_data(model, training_data.prepared());
  state_ = std::make_shared<State>(
      State{forest, StandardErrorEstimator::create(model, training_data.prepared(), model.options,
                                                   ThreadArena(threads, stop))});
}

std::size_t StandardErrors::get_values_per_row() const {
  return get_prediction_width(state_->forest.schema());
}

MonteCarloNoise StandardErrors::predict(FeatureView x, std::span<double> standard_errors,
                                        int threads, const std::stop_token& stop) const {
  const Model& model = state_->forest.model();
  check_output_size(standard_errors.size(), x, get_values_per_row());
  return state_->estimator.predict(
      model, x, standard_errors.data(),
      ThreadArena(choose_thread_count(model, x.rows(), threads), stop));
}

}  // namespace weald
