#pragma once

// The report sections of an anomaly forest.

#include "cli/arguments.hpp"
#include "cli/report/markup.hpp"

namespace weald::cli {

/// Scores the data files in batches, in memory that is independent of their row count. Renders the
/// distribution of the scores, and the highest-scoring rows with the features that explain them.
Markup render_anomaly_sections(const Forest& forest, const InputArguments& input, int thread_count);

}  // namespace weald::cli
