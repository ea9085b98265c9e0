#include "tuning/score_estimator.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "evaluate/calibration.hpp"
#include "evaluate/decision_threshold.hpp"
#include "evaluate/oob_bias_check.hpp"
#include "evaluate/oob_traversal.hpp"
#include "evaluate/prediction_collector.hpp"
#include "predict/postprocessing.hpp"
#include "util/random.hpp"

namespace weald {
namespace {

constexpr std::uint32_t kNotSampled = ~0U;
constexpr std::uint32_t kFoldCount = 16;
// The sample has about kSampleValueCount / prediction width rows, within these limits.
constexpr std::size_t kSampleValueCount = 1 << 19;
constexpr std::size_t kMinSampleRowCount = 1 << 11;
constexpr std::size_t kMaxSampleRowCount = 1 << 18;

/// Returns the sampled rows of each fold. Rows with zero weight are omitted.
std::array<std::vector<std::uint32_t>, kFoldCount> sample_folds(const PreparedData& data) {
  const std::size_t sample_row_count =
      std::clamp(kSampleValueCount / get_prediction_width(data.schema), kMinSampleRowCount,
                 kMaxSampleRowCount);
  const std::size_t eligible_row_count = data.row_count - std::ranges::count(data.weights, 0.0);
  std::array<std::vector<std::uint32_t>, kFoldCount> folds;
  Random random;
  for (std::uint32_t row = 0; row < data.row_count; ++row) {
    if (!data.weights.empty() && data.weights[row] == 0) continue;
    if (random.uniform_int(eligible_row_count) >= sample_row_count) continue;
    folds.at(data.groups.empty() ? random.uniform_int(kFoldCount) : data.groups[row] % kFoldCount)
        .push_back(row);
  }
  return folds;
}

/// Appends the `row_count` rows of `source` that start at `first_row`. `source` may be empty.
template <class T>
void append_target_rows(const std::vector<T>& source, std::size_t first_row, std::size_t row_count,
                        std::size_t output_count, std::vector<T>& destination) {
  if (source.empty()) return;
  const auto rows = std::span(source).subspan(first_row * output_count, row_count * output_count);
  destination.insert(destination.end(), rows.begin(), rows.end());
}

/// Returns `score` plus `step` times its distance from the mean of the `half_scores`.
double extrapolate_score(const MetricDescription& description, double score,
                         std::array<double, 2> half_scores, double step) {
  const auto extrapolate = [step](double all, double first_half, double second_half) {
    return all + step * (all - (first_half + second_half) / 2);
  };
  const auto [first_half, second_half] = half_scores;
  if (description.metric == Metric::rmse) {
    return std::sqrt(std::max(
        extrapolate(score * score, first_half * first_half, second_half * second_half), 0.0));
  }
  const double result = extrapolate(score, first_half, second_half);
  return description.higher_is_better ? std::min(result, 1.0) : std::max(result, 0.0);
}

}  // namespace

/// The mean out-of-bag vote of some trees, by sample index. A row with no vote is NaN.
struct ScoreEstimator::Votes {
  std::vector<double> means;  ///< Shape (n_rows, prediction width).
  std::vector<std::uint32_t> counts;
  std::vector<double> thresholds{};  ///< On the calibrated `means`; see Postprocessing.
};

ScoreEstimator::ScoreEstimator(const PreparedData& data)
    : data_(data),
      prediction_width_(get_prediction_width(data.schema)),
      sample_indices_(data.row_count, kNotSampled),
      fold_offsets_{0} {
  const EvaluationTargets all_targets = make_evaluation_targets(data);
  for (const std::vector<std::uint32_t>& fold_rows : sample_folds(data)) {
    for (const std::uint32_t row : fold_rows) {
      sample_indices_[row] = static_cast<std::uint32_t>(targets_.row_count++);
      append_target_rows(all_targets.classes, row, 1, data.get_output_count(), targets_.classes);
      append_target_rows(all_targets.values, row, 1, data.get_output_count(), targets_.values);
      append_target_rows(all_targets.events, row, 1, 1, targets_.events);
      if (!data.weights.empty()) weights_.push_back(data.weights[row]);
    }
    if (!fold_rows.empty()) fold_offsets_.push_back(targets_.row_count);
  }
}

double ScoreEstimator::get_peak_bytes() const {
  // Three Votes, two copies of the targets, the weights, and the arrays of the concordance index.
  const std::size_t sample_row_bytes = 3 * (8 * prediction_width_ + 4) +
                                       16 * data_.get_output_count() + 8 +
                                       (targets_.events.empty() ? 0 : 104);
  return static_cast<double>(4 * sample_indices_.size() + sample_row_bytes * targets_.row_count);
}

ScoreEstimate ScoreEstimator::estimate(const Model& model, const Request& request,
                                       const std::optional<OutOfCorePlan>& out_of_core_plan,
                                       OobMask& oob_mask, const ThreadArena& arena) const {
  const ThreadArena serial_arena(1, arena.get_stop_token());
  // Sampling needs a count per row for each thread, so use one thread when out of core.
  recompute_oob_masks(model, BagSampler(data_, model.options),
                      out_of_core_plan ? serial_arena : arena, oob_mask);
  ScoreEstimate result{.metrics_unavailable_reason = check_coverage(model, oob_mask)};
  if (!result.metrics_unavailable_reason.empty()) return result;

  std::vector<Votes> votes = collect_votes(model, out_of_core_plan, oob_mask, arena);
  // Without calibration, a few votes give many zero probabilities, whose log-loss does not
  // extrapolate.
  if (data_.schema.task == Task::classification) postprocess_votes(votes, request, arena);
  result.metrics = extrapolate_metrics(votes, request, 0, targets_.row_count, arena);
  result.fold_metrics.resize(request.has_folds ? fold_offsets_.size() - 1 : 0);
  arena.parallel_for(result.fold_metrics.size(), [&](std::size_t fold, std::size_t) {
    result.fold_metrics[fold] = extrapolate_metrics(votes, request, fold_offsets_[fold],
                                                    fold_offsets_[fold + 1], serial_arena);
  });
  return result;
}

std::string ScoreEstimator::check_coverage(const Model& model, const OobMask& oob_mask) const {
  constexpr std::size_t kRowsPerWord = OobMask::kRowsPerWord;
  std::vector<bool> has_vote(data_.row_count);
  std::uint64_t bits = 0;
  for (std::size_t row = 0; row < data_.row_count; ++row, bits >>= 1) {
    for (std::size_t tree = 0; row % kRowsPerWord == 0 && tree < model.trees.size(); ++tree)
      bits |= *oob_mask.get_bits(tree, row);
    has_vote[row] = (bits & 1) != 0;
  }
  return check_oob_bias(has_vote, make_evaluation_targets(data_), data_,
                        BagSampler(data_, model.options), model.trees.size());
}

std::vector<ScoreEstimator::Votes> ScoreEstimator::collect_votes(
    const Model& model, const std::optional<OutOfCorePlan>& out_of_core_plan,
    const OobMask& oob_mask, const ThreadArena& arena) const {
  const std::size_t width = prediction_width_;
  std::vector<Votes> votes(3, {std::vector<double>(targets_.row_count * width),
                               std::vector<std::uint32_t>(targets_.row_count)});
  const bool is_regression = has_numeric_outputs(data_.schema.task);
  traverse_oob_rows(
      model, data_, out_of_core_plan, &oob_mask, arena,
      [&](const RowBlock& block, std::size_t tree_index, auto assignments) {
        const Tree& tree = model.trees[tree_index];
        Votes& half = votes[1 + tree_index % 2];
        for (const LeafAssignment& assignment : assignments) {
          const std::uint32_t index = sample_indices_[block.first_row + assignment.row];
          if (index == kNotSampled) continue;
          ++half.counts[index];
          const std::span sums(&half.means[index * width], width);
          if (is_regression) {
            add_leaf(tree, assignment.payload, sums);
            continue;
          }
          for_each_vote(tree, assignment.payload, width, [=](std::uint32_t id, std::uint64_t vote) {
            sums[id] += static_cast<double>(vote) / Vote::kFixedPointOne;
          });
        }
      });

  // A half without a vote takes the row's other votes, so that all three cover the same rows.
  Votes& all = votes[0];
  const std::span halves = std::span(votes).subspan(1);
  for (std::size_t index = 0; index < targets_.row_count; ++index) {
    all.counts[index] = halves[0].counts[index] + halves[1].counts[index];
    for (std::size_t i = index * width; i < (index + 1) * width; ++i) {
      all.means[i] = all.counts[index] == 0
                         ? Metrics::none
                         : (halves[0].means[i] + halves[1].means[i]) / all.counts[index];
      for (Votes& half : halves)
        half.means[i] = half.counts[index] == 0 ? all.means[i] : half.means[i] / half.counts[index];
    }
    for (Votes& half : halves) {
      if (half.counts[index] == 0) half.counts[index] = all.counts[index];
    }
  }
  return votes;
}

void ScoreEstimator::postprocess_votes(std::span<Votes> votes, const Request& request,
                                       const ThreadArena& arena) const {
  constexpr std::size_t kRowsPerTask = 1024;
  const EvaluationTargets targets = slice_targets(0, targets_.row_count);
  std::vector<CalibrationParameters> calibrations;
  for (std::size_t i = 0; i < votes.size(); ++i) {
    std::vector<double>& means = votes[i].means;
    // The halves have the same distribution, so the second reuses the parameters of the first.
    if (i < 2) calibrations = fit_calibration(data_.schema, means, targets, arena);
    arena.parallel_for_ranges(
        targets.row_count, kRowsPerTask, [&](std::size_t begin, std::size_t end, std::size_t) {
          for (std::size_t index = begin; index < end; ++index) {
            double* const row_means = &means[index * prediction_width_];
            if (votes[i].counts[index] > 0)
              apply_calibration(data_.schema, calibrations, row_means, row_means);
          }
        });
    const DecisionThreshold& rule = request.decision_threshold;
    if (rule.kind == DecisionThreshold::Kind::none) continue;
    // A given threshold of an uncalibrated forest is converted to the scale of `means`.
    std::vector<double> given_probabilities;
    for (std::size_t output = 0; output < data_.get_output_count(); ++output)
      given_probabilities.insert(given_probabilities.end(), {1 - rule.value, rule.value});
    if (request.calibration == Calibration::none)
      apply_calibration(data_.schema, calibrations, given_probabilities.data(),
                        given_probabilities.data());
    for (std::size_t output = 0; output < data_.get_output_count(); ++output) {
      votes[i].thresholds.push_back(
          rule.is_fitted()
              ? fit_decision_threshold(OutputVotes(data_.schema, output, means, targets), rule.kind)
              : given_probabilities[2 * output + 1]);
    }
  }
}

Metrics ScoreEstimator::extrapolate_metrics(std::span<const Votes> votes, const Request& request,
                                            std::size_t begin, std::size_t end,
                                            const ThreadArena& arena) const {
  const EvaluationTargets targets = slice_targets(begin, end);
  std::vector<Metrics> scores;
  // Sums over the scored rows of weight / vote count, which is proportional to the variance.
  std::vector<double> variances;
  double requested_variance = 0;
  for (const Votes& subset : votes) {
    scores.push_back(score_predictions(
        data_.schema, targets,
        std::span(subset.means)
            .subspan(begin * prediction_width_, (end - begin) * prediction_width_),
        arena, request.has_curve_metrics, subset.thresholds));
    double& variance = variances.emplace_back();
    requested_variance = 0;
    for (std::size_t row = 0; row < targets.row_count; ++row) {
      if (subset.counts[begin + row] == 0) continue;
      variance += targets.get_weight(row) / subset.counts[begin + row];
      requested_variance += targets.get_weight(row) / static_cast<double>(request.tree_count);
    }
  }
  const double variance_difference = (variances[1] + variances[2]) / 2 - variances[0];
  const double step =
      variance_difference > 0 ? (variances[0] - requested_variance) / variance_difference : 0;
  Metrics metrics;
  metrics.rows = scores[0].rows;
  for (const MetricDescription& description : list_metrics(data_.schema.task)) {
    metrics.*description.field = extrapolate_score(
        description, description.get_value(scores[0]),
        {description.get_value(scores[1]), description.get_value(scores[2])}, step);
  }
  return metrics;
}

EvaluationTargets ScoreEstimator::slice_targets(std::size_t begin, std::size_t end) const {
  EvaluationTargets slice{.row_count = end - begin};
  append_target_rows(targets_.classes, begin, end - begin, data_.get_output_count(), slice.classes);
  append_target_rows(targets_.values, begin, end - begin, data_.get_output_count(), slice.values);
  append_target_rows(targets_.events, begin, end - begin, 1, slice.events);
  if (!weights_.empty()) slice.weights = std::span(weights_).subspan(begin, end - begin);
  return slice;
}

}  // namespace weald
