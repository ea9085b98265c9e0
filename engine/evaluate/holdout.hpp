#pragma once

// Scores a model on labeled rows with all of its trees, in contrast to out-of-bag scoring.

#include <vector>

#include "evaluate/evaluation_targets.hpp"
#include "evaluate/metrics_accumulator.hpp"
#include "model/model.hpp"
#include "weald/sparse.hpp"

namespace weald {

/// Predicts `x`, and adds the rows to `accumulator`.
void accumulate_metrics(const Model& model, FeatureView x, const EvaluationTargets& ground_truth,
                        int thread_count, MetricsAccumulator& accumulator);

/// Implements Forest::error_curve().
std::vector<double> compute_error_curve(const Model& model, FeatureView x,
                                        const EvaluationTargets& ground_truth, int thread_count);

}  // namespace weald
