#pragma once

// Saves and summarizes the model that `train`, `tune` or `merge` produces.

#include <chrono>

#include "cli/arguments.hpp"
#include "cli/output/summaries.hpp"
#include "cli/output/top_features.hpp"

namespace weald::cli {

/// Saves the model and prints its summary. The text summary starts with `summary_prefix`; the JSON
/// summary also contains `extra_fields`.
void save_and_summarize(const TrainResult& result, const RankingInput& ranking_input,
                        const OutputArguments& output, std::string_view summary_prefix,
                        std::chrono::steady_clock::time_point start_time,
                        const Json& extra_fields = Json::object());

}  // namespace weald::cli
