#include "evaluate/calibration.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "evaluate/calibration_loss.hpp"
#include "model/postprocessing.hpp"
#include "util/portable_math.hpp"

namespace weald {
namespace {

// The search box. It leaves a margin for extrapolate_calibration() within the storable ranges.
constexpr CalibrationParameters kMinFitted{.offset = 1e-6, .exponent = kMinCalibration.exponent};
constexpr CalibrationParameters kMaxFitted{.offset = 8, .exponent = CalibrationLoss::kMaxExponent};

LogParameters convert_to_logarithms(const CalibrationParameters& parameters) {
  return {portable_log(parameters.offset), portable_log(parameters.exponent)};
}

/// The change in loss that the quadratic approximation `loss` predicts for `step`.
double predict_loss_change(const LossExpansion& loss, const LogParameters& step) {
  return step[0] * (loss.gradient[0] + step[0] * loss.curvature[0] / 2) +
         step[1] * (loss.gradient[1] + step[1] * loss.curvature[1] / 2) +
         step[0] * step[1] * loss.cross_curvature;
}

/// Minimizes the quadratic approximation `loss` in the box from `min_step` to `max_step`. The
/// minimum is the Newton step, or else lies on an edge.
LogParameters find_bounded_step(const LossExpansion& loss, const LogParameters& min_step,
                                const LogParameters& max_step) {
  LogParameters best_step{};
  const auto try_step = [&](std::size_t axis, double length) {
    const std::size_t other_axis = 1 - axis;
    LogParameters step{};
    step[axis] = std::clamp(length, min_step[axis], max_step[axis]);
    step[other_axis] = std::clamp(-(loss.gradient[other_axis] + loss.cross_curvature * step[axis]) /
                                      loss.curvature[other_axis],
                                  min_step[other_axis], max_step[other_axis]);
    if (predict_loss_change(loss, step) < predict_loss_change(loss, best_step)) best_step = step;
  };
  const double determinant =
      loss.curvature[0] * loss.curvature[1] - loss.cross_curvature * loss.cross_curvature;
  if (determinant > 0) {
    try_step(0, (loss.cross_curvature * loss.gradient[1] - loss.curvature[1] * loss.gradient[0]) /
                    determinant);
  }
  for (const std::size_t axis : {0, 1}) {
    try_step(axis, min_step[axis]);
    try_step(axis, max_step[axis]);
  }
  return best_step;
}

/// Fisher scoring with a trust region.
CalibrationParameters minimize_loss(const CalibrationLoss& objective, const ThreadArena& arena) {
  constexpr int kMaxIterations = 60;
  constexpr double kRelativeTolerance = 1e-7;
  constexpr double kMaxRadius = 2;
  const LogParameters min_point = convert_to_logarithms(kMinFitted);
  const LogParameters max_point = convert_to_logarithms(kMaxFitted);
  LogParameters point = convert_to_logarithms({.offset = 0.01, .exponent = 1.5});
  LossExpansion loss = objective.expand_at(point, arena);
  double radius = 1;
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    const LogParameters step = find_bounded_step(
        loss,
        {std::max(-radius, min_point[0] - point[0]), std::max(-radius, min_point[1] - point[1])},
        {std::min(radius, max_point[0] - point[0]), std::min(radius, max_point[1] - point[1])});
    const double predicted_decrease = -predict_loss_change(loss, step);
    if (predicted_decrease <= kRelativeTolerance * loss.value) break;
    const LogParameters next_point{point[0] + step[0], point[1] + step[1]};
    const LossExpansion next_loss = objective.expand_at(next_point, arena);
    const double decrease = loss.value - next_loss.value;
    radius = decrease > predicted_decrease / 4 ? std::min(2 * radius, kMaxRadius)
                                               : std::max(std::abs(step[0]), std::abs(step[1])) / 3;
    if (decrease <= 0) continue;
    point = next_point;
    loss = next_loss;
  }
  return {std::clamp(portable_exp(point[0]), kMinFitted.offset, kMaxFitted.offset),
          std::clamp(portable_exp(point[1]), kMinFitted.exponent, kMaxFitted.exponent)};
}

}  // namespace

std::vector<CalibrationParameters> fit_calibration(const Schema& schema,
                                                   std::span<const double> vote_fractions,
                                                   const EvaluationTargets& ground_truth,

                                                   const ThreadArena& arena) {
  std::vector<CalibrationParameters> calibrations(schema.outputs.size());
  arena.parallel_for(calibrations.size(), [&](std::size_t output_index, std::size_t) {
    const OutputVotes votes(schema, output_index, vote_fractions, ground_truth);
    calibrations[output_index] = minimize_loss(CalibrationLoss(votes), arena);
  });
  return calibrations;
}

CalibrationParameters extrapolate_calibration(const CalibrationParameters& oob_parameters,
                                              double oob_fraction, std::size_t tree_count) {
  // The variance of a vote fraction is proportional to 1 / voter count. To offset that noise, the
  // fit adds up to about half a vote to each class, and lowers the exponent.
  constexpr double kMaxNoiseVotes = 0.5;
  const auto total_voter_count = static_cast<double>(tree_count);
  const double oob_voter_count = std::max(oob_fraction * total_voter_count, 1.0);
  const double excess_variance = 1 / oob_voter_count - 1 / total_voter_count;
  const double noise_votes = std::min(oob_parameters.offset * oob_voter_count, kMaxNoiseVotes);
  return {std::max(oob_parameters.offset - noise_votes * excess_variance, kMinCalibration.offset),
          oob_parameters.exponent * (1 + excess_variance)};
}

}  // namespace weald
