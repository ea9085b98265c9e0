#include "weald/uncertainty.hpp"

#include <array>
#include <cmath>
#include <variant>

#include "api/output_size.hpp"
#include "data/validation.hpp"
#include "predict/predictor.hpp"
#include "uncertainty/corrected_quantiles.hpp"
#include "uncertainty/leaf_sample_index.hpp"
#include "uncertainty/residual_distribution.hpp"

namespace weald {
namespace {

void check_coverage(double coverage) {
  if (!(coverage > 0 && coverage < 1))
    throw OptionError("coverage", "must be in (0, 1), such as 0.9, not " + format_number(coverage));
}

/// Returns the probabilities of the bounds of an equal-tailed interval.
std::array<double, 2> get_bound_probabilities(double coverage) {
  check_coverage(coverage);
  return {(1 - coverage) / 2, (1 + coverage) / 2};
}

}  // namespace

struct Quantiles::State {
  Forest forest;
  std::variant<LeafSampleIndex, CorrectedQuantiles> estimator;
  std::string warning{};
};

Quantiles::Quantiles(const Forest& forest, int threads)
    : Quantiles(forest, UncertaintyMethod::corrected, threads) {}

Quantiles::Quantiles(const Forest& forest, UncertaintyMethod method, int threads) {
  const Model& model = forest.model();
  const ThreadArena arena(threads);
  std::string warning;
  if (method == UncertaintyMethod::corrected && can_correct_quantiles(model)) {
    CorrectedQuantiles estimator(model, arena);
    if (const auto& oob = estimator.get_out_of_bag(); oob && !oob->metrics) {
      warning = "the quantiles may not have their nominal coverage, because " +
                oob->metrics_unavailable_reason;
    }
    state_ = std::make_shared<State>(State{forest, std::move(estimator), warning});
    return;
  }
  if (method == UncertaintyMethod::corrected) {
    warning =
        "the forest has no out-of-bag rows to correct its quantiles with, so they are the plain "
        "estimate, whose coverage is too low if leaves are small; enable bootstrap, lower "
        "max_samples, or request the plain estimate";
  }
  state_ = std::make_shared<State>(State{forest, LeafSampleIndex(model, arena), warning});
}

void Quantiles::predict(FeatureView x, std::span<const double> probabilities,
                        std::span<double> quantiles, int threads) const {
  for (const double quantile : probabilities) {
    if (!(quantile >= 0 && quantile <= 1))
      throw OptionError("a quantile must be in [0, 1], not " + format_number(quantile));
  }
  check_output_size(quantiles.size(), x, probabilities.size());
  const Model& model = state_->forest.model();
  const ThreadArena arena(choose_thread_count(model, x.rows(), threads));
  std::visit(
      [&](const auto& estimator) {
        estimator.predict(model, x, probabilities, quantiles.data(), arena);
      },
      state_->estimator);
}

const std::string& Quantiles::get_warning() const {
  return state_->warning;
}

/// At least one of the optional members is set.
struct Intervals::State {
  Forest forest;
  std::optional<ResidualDistribution> residuals;
  std::optional<Quantiles> corrected_quantiles{};
};

Intervals::Intervals(const Forest& forest, int threads)
    : Intervals(forest, UncertaintyMethod::corrected, threads) {}

Intervals::Intervals(const Forest& forest, UncertaintyMethod method, int threads) {
  if (method == UncertaintyMethod::corrected && can_correct_quantiles(forest.model())) {
    *this = Intervals(Quantiles(forest, threads));
  } else {
    state_ = std::make_shared<State>(
        State{forest, compute_oob_residuals(forest.model(), ThreadArena(threads))});
  }
}

Intervals::Intervals(const Quantiles& quantiles, int threads) {
  const Forest& forest = quantiles.state_->forest;
  const auto* const estimator = std::get_if<CorrectedQuantiles>(&quantiles.state_->estimator);
  if (estimator == nullptr) {
    state_ = std::make_shared<State>(
        State{forest, compute_oob_residuals(forest.model(), ThreadArena(threads))});
    return;
  }
  State state{forest, std::nullopt, quantiles};
  if (const auto& oob = estimator->get_out_of_bag())
    state.residuals = compute_oob_residuals(forest.model(), *oob);
  state_ = std::make_shared<State>(std::move(state));
}

Intervals::Intervals(const Forest& forest, std::span<const double> residuals,
                     std::span<const double> weights) {
  if (forest.schema().task == Task::survival)
    throw OptionError("a survival forest has no prediction intervals; use its survival curves");
  if (forest.class_count() > 0 || forest.schema().outputs.size() > 1) {
    throw OptionError(
        "prediction intervals require regression with a single target, but the forest has " +
        (forest.class_count() > 0 ? "classes"
                                  : format_number(forest.schema().outputs.size()) + " targets"));
  }
  check_weights(weights, residuals.size());
  state_ = std::make_shared<State>(State{forest, ResidualDistribution(residuals, weights)});
}

std::pair<double, double> Intervals::margins(double coverage) const {
  check_coverage(coverage);
  const std::optional<ResidualDistribution>& residuals = state_->residuals;
  if (!residuals) {
    throw OptionError(
        "an interval of constant width needs out-of-bag rows: enable bootstrap, or lower "
        "max_samples");
  }
  return residuals->compute_margins(coverage);
}

void Intervals::predict(FeatureView x, double coverage, std::span<double> bounds,
                        int threads) const {
  if (const std::optional<Quantiles>& quantiles = state_->corrected_quantiles)
    return quantiles->predict(x, get_bound_probabilities(coverage), bounds, threads);
  const std::pair<double, double> bound_offsets = margins(coverage);
  check_output_size(bounds.size(), x, 2);
  predict_rows(state_->forest.model(), x, threads, [&](std::size_t row, const double* prediction) {
    bounds[2 * row] = *prediction + bound_offsets.first;
    bounds[2 * row + 1] = *prediction + bound_offsets.second;
  });
}

CoverageEvaluation::CoverageEvaluation(Quantiles quantiles,
                                       std::span<const double> nominal_coverages)
    : quantiles_(std::move(quantiles)) {
  if (nominal_coverages.empty()) throw OptionError("nominal_coverages", "must not be empty");
  for (const double coverage : nominal_coverages) {
    std::ranges::copy(get_bound_probabilities(coverage), std::back_inserter(probabilities_));
    weighted_sums_.push_back({.nominal_coverage = coverage});
  }
}

void CoverageEvaluation::add_rows(FeatureView x, std::span<const double> targets,
                                  std::span<const double> weights, int threads) {
  check_length("the targets", targets.size(), x.rows());
  for (std::size_t row = 0; row < targets.size(); ++row) {
    if (std::isnan(targets[row]))
      throw DataError("target, row " + format_number(row) + ": expected a number, got nan");
  }
  check_each_weight(weights, x.rows());
  std::vector<double> bounds(x.rows() * probabilities_.size());
  quantiles_.predict(x, probabilities_, bounds, threads);
  add_bounds(bounds, targets, weights);
}

void CoverageEvaluation::add_oob_rows(int threads) {
  const Model& model = quantiles_.state_->forest.model();
  const auto* const estimator = std::get_if<CorrectedQuantiles>(&quantiles_.state_->estimator);
  if (estimator == nullptr || !estimator->get_out_of_bag())
    throw OptionError("out-of-bag coverage needs corrected quantiles and out-of-bag rows");
  std::vector<double> bounds(model.training_row_count * probabilities_.size());
  estimator->predict_out_of_bag(model, probabilities_, bounds.data(), ThreadArena(threads));
  add_bounds(bounds, model.stored_targets->targets, model.stored_targets->weights);
}

void CoverageEvaluation::add_bounds(std::span<const double> bounds, std::span<const double> targets,
                                    std::span<const double> weights) {
  for (std::size_t row = 0; row < targets.size(); ++row) {
    const double* next_bound = &bounds[row * probabilities_.size()];
    if (std::isnan(*next_bound)) continue;  // The row is in every bag.
    const double weight = weights.empty() ? 1 : weights[row];
    total_weight_ += weight;
    for (BandCoverage& sums : weighted_sums_) {
      const double lower = *next_bound++;
      const double upper = *next_bound++;
      if (targets[row] < lower) {
        sums.fraction_below += weight;
      } else if (targets[row] > upper) {
        sums.fraction_above += weight;
      } else {
        sums.coverage += weight;
      }
      sums.mean_width += weight * (upper - lower);
    }
  }
}

std::vector<BandCoverage> CoverageEvaluation::compute_coverages() const {
  if (total_weight_ == 0) throw DataError("coverage needs at least 1 row with a positive weight");
  std::vector<BandCoverage> bands = weighted_sums_;
  for (BandCoverage& band : bands) {
    for (double* sum :
         {&band.coverage, &band.fraction_below, &band.fraction_above, &band.mean_width})
      *sum /= total_weight_;
  }
  return bands;
}

}  // namespace weald
