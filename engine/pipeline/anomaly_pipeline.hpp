#pragma once

// Trains an anomaly forest: resolves its options, builds its trees and fits its threshold.

#include "data/unlabeled_data.hpp"
#include "model/model.hpp"
#include "weald/train.hpp"

namespace weald {

/// Returns a model without trees, in whose options `max_samples` is a count and `max_depth` is set.
/// Throws OptionError if `options` sets an option that does not apply to an anomaly forest.
Model make_empty_anomaly_model(const UnlabeledData& data, const Options& options);

/// Appends trees to `model`, from the tree index after its last or else from `options.first_tree`,
/// until it has `options.trees`. Then fits the threshold for `options.contamination`.
void run_anomaly_pipeline(Model& model, const UnlabeledData& data, const Options& options,
                          const ProgressCallback& progress, const std::stop_token& stop);

}  // namespace weald
