#pragma once

// Estimates the out-of-bag scores of a large forest from its first few trees.
//
// The mean of k votes has a variance proportional to 1/k, so the squared error is linear in 1/k,
// and other losses are nearly so. The estimator scores all trees and each half of them, and extends
// that line to the requested tree count. Unextrapolated scores would favor trees with a low
// variance.

#include <optional>
#include <string>
#include <vector>

#include "data/oob_mask.hpp"
#include "data/out_of_core_plan.hpp"
#include "evaluate/evaluation_targets.hpp"
#include "weald/metrics.hpp"
#include "weald/options.hpp"

namespace weald {

struct ScoreEstimate {
  /// Has only `rows` and the fields of MetricValues. If it is absent,
  /// `metrics_unavailable_reason` holds the reason.
  std::optional<Metrics> metrics{};
  std::string metrics_unavailable_reason{};
  /// The same estimate on each fold, if requested. Folds are disjoint, and never divide a group.
  std::vector<Metrics> fold_metrics{};
};

/// Scores a sample of the rows that depends only on the data, so that all estimates are paired.
class ScoreEstimator {
 public:
  struct Request {
    std::size_t tree_count = 0;  ///< The size of the forest whose scores are estimated.
    bool has_folds = false;
    bool has_curve_metrics = false;  ///< Whether to compute `roc_auc` and `average_precision`.
    Calibration calibration = Calibration::none;  ///< That of the final forest.
    DecisionThreshold decision_threshold{};
  };

  explicit ScoreEstimator(const PreparedData& data);

  /// The peak size of the arrays that the estimator and estimate() allocate.
  double get_peak_bytes() const;

  /// Masks missing from `oob_mask` are recomputed.
  ScoreEstimate estimate(const Model& model, const Request& request,
                         const std::optional<OutOfCorePlan>& out_of_core_plan, OobMask& oob_mask,
                         const ThreadArena& arena) const;

 private:
  struct Votes;

  std::string check_coverage(const Model& model, const OobMask& oob_mask) const;
  /// Returns the votes of all trees, of the first half and of the second half.
  std::vector<Votes> collect_votes(const Model& model,
                                   const std::optional<OutOfCorePlan>& out_of_core_plan,
                                   const OobMask& oob_mask, const ThreadArena& arena) const;
  /// Calibrates `votes`, and sets their thresholds.
  void postprocess_votes(std::span<Votes> votes, const Request& request,
                         const ThreadArena& arena) const;
  /// Scores the sampled rows [begin, end).
  Metrics extrapolate_metrics(std::span<const Votes> votes, const Request& request,
                              std::size_t begin, std::size_t end, const ThreadArena& arena) const;
  EvaluationTargets slice_targets(std::size_t begin, std::size_t end) const;

  const PreparedData& data_;
  std::size_t prediction_width_;
  std::vector<std::uint32_t> sample_indices_;  ///< Indexed by original row; may be kNotSampled.
  std::vector<std::size_t> fold_offsets_;      ///< Each fold's first sample index, then the count.
  EvaluationTargets targets_;                  ///< Indexed by sample index, and without weights.
  std::vector<double> weights_;                ///< Indexed by sample index, or empty.
};

}  // namespace weald
