#include "uncertainty/residual_distribution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "evaluate/out_of_bag.hpp"
#include "uncertainty/stored_targets.hpp"
#include "weald/error.hpp"

namespace weald {

ResidualDistribution compute_oob_residuals(const Model& model, const OutOfBag& oob) {
  if (!oob.metrics)
    throw DataError("cannot compute prediction intervals, because " +
                    oob.metrics_unavailable_reason);
  std::vector<double> residuals = model.stored_targets->targets;
  std::ranges::transform(residuals, oob.predictions, residuals.begin(), std::minus());
  return {residuals, model.stored_targets->weights};
}

ResidualDistribution compute_oob_residuals(const Model& model, const ThreadArena& arena) {
  const PreparedData data = load_stored_targets(model);
  BagSampler(data, model.options).require_oob_rows("a prediction interval");
  OobMask oob_mask(model.trees.size());
  return compute_oob_residuals(
      model, score_out_of_bag(model, data, std::nullopt, oob_mask, false, arena).value());
}

ResidualDistribution::ResidualDistribution(std::span<const double> residuals,
                                           std::span<const double> weights) {
  std::vector<std::pair<double, double>> weighted_residuals;
  for (std::size_t row = 0; row < residuals.size(); ++row) {
    const double weight = weights.empty() ? 1 : weights[row];
    if (weight > 0 && !std::isnan(residuals[row]))
      weighted_residuals.emplace_back(residuals[row], weight);
  }
  if (weighted_residuals.empty())
    throw DataError("a prediction interval needs at least 1 residual, got 0");
  std::ranges::sort(weighted_residuals);
  for (const auto& [residual, weight] : weighted_residuals) {
    residuals_.push_back(residual);
    cumulative_weights_.push_back(cumulative_weights_.back() + weight);
  }
}

std::pair<double, double> ResidualDistribution::compute_margins(double coverage) const {
  // As in conformal prediction, the new row counts as one of the residuals: with n equal weights,
  // each bound is the k-th residual from its end, for k = floor((n + 1) * (1 - coverage) / 2). The
  // factor 1 + 1e-12 keeps an exact integer k from rounding down.
  const double mean_weight = cumulative_weights_.back() / static_cast<double>(residuals_.size());
  const double tail_weight =
      (1 - coverage) / 2 * (cumulative_weights_.back() + mean_weight) * (1 + 1e-12);
  const auto inner_weights = std::span(cumulative_weights_).subspan(1, residuals_.size() - 1);
  const std::ptrdiff_t lower_index =
      std::ranges::upper_bound(inner_weights, tail_weight - mean_weight) - inner_weights.begin();
  const std::ptrdiff_t upper_index =
      std::ranges::lower_bound(inner_weights,
                               cumulative_weights_.back() - tail_weight + mean_weight) -
      inner_weights.begin();
  return {residuals_[lower_index], residuals_[upper_index]};
}

double ResidualDistribution::compute_quantile(double probability) const {
  const auto [lower, upper] = compute_margins(std::abs(2 * probability - 1));
  if (probability == 0.5) return std::midpoint(lower, upper);
  return probability < 0.5 ? lower : upper;
}

}  // namespace weald
