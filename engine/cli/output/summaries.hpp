#pragma once

// Text and JSON summaries of a forest and its metrics.

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "weald/weald.hpp"

namespace weald::cli {

using Json = nlohmann::ordered_json;

/// The name of the loss whose increase is the permutation importance.
std::string_view get_loss_name(Task task);
/// Returns the feature's name, or its 1-based index if it is unnamed.
std::string get_feature_name(const Schema& schema, std::size_t feature_index);
/// Returns the indices of the `max_count` highest scores, in descending order of score.
std::vector<std::size_t> get_top_indices(std::span<const double> scores, std::size_t max_count);

void print_json(const Json& json);
Json make_scores_json(Task task, const MetricValues& values);
/// Like make_scores_json(), plus the baseline, the per-class metrics, and the confusion matrix of a
/// single-output model.
Json make_metrics_json(const Schema& schema, const Metrics& metrics);
/// Returns the JSON summary that `train`, `tune` and `merge` print.
Json make_forest_json(const Forest& forest, const std::optional<OutOfBag>& oob,
                      double elapsed_seconds);

/// Formats the metrics on one line.
std::string format_metrics(Task task, const Metrics& metrics);
/// Prints the confusion matrix, or nothing if `output` has more than 12 classes.
void print_confusion(const Output& output, const Confusion& confusion);
/// Returns a one-line summary of the forest's size, targets and training data.
std::string format_forest_summary(const Forest& forest);

/// The options that affect the model. An imported model has only "source", since Weald's options
/// cannot describe another library's training.
std::vector<OptionDescription> describe_training(const Forest& forest);
void print_oob(const Forest& forest, const OutOfBag& oob);

}  // namespace weald::cli
