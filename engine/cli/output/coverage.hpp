#pragma once

// The coverage of a model's quantile bands, as `evaluate` and the report show it.

#include <optional>

#include "cli/output/summaries.hpp"

namespace weald::cli {

/// Measures the bands with the nominal coverages 0.5, 0.8, 0.9 and 0.98.
CoverageEvaluation make_coverage_evaluation(const Quantiles& quantiles);
/// Returns nullopt if `forest` was trained without `quantiles`. Logs the quantiles' warning.
std::optional<CoverageEvaluation> make_coverage_evaluation(const Forest& forest, int thread_count);

Json make_coverage_json(std::span<const BandCoverage> bands);
void print_coverage(std::span<const BandCoverage> bands);

}  // namespace weald::cli
