#pragma once

// Validation of training inputs: shapes, features, weights and size limits.

#include <span>
#include <string_view>

#include "weald/dataset.hpp"

namespace weald {

/// Throws DataError for mismatched shapes, invalid weights, or sizes above the limits. Feature
/// values are checked during presorting, which reads them anyway.
void check_training_shape(std::size_t column_count, std::size_t row_count, const Targets& targets,
                          const DatasetOptions& options);

/// The part of check_training_shape that concerns the features.
void check_feature_shape(std::size_t column_count, std::size_t row_count);

void check_feature_hints(std::size_t column_count, const DatasetOptions& options);
/// Throws DataError for a duplicate name, or if every feature is ignored.
void check_features(std::span<const Feature> features);

/// The part of check_training_shape that concerns the targets, weights and groups.
void check_row_inputs(std::size_t row_count, const Targets& targets, const DatasetOptions& options);

void check_each_weight(std::span<const double> weights, std::size_t row_count);
/// Like check_each_weight, but also throws if all weights are zero.
void check_weights(std::span<const double> weights, std::size_t row_count);

/// Throws DataError unless `length` equals `row_count`. `subject` starts the error message, for
/// example "the weights".
void check_length(std::string_view subject, std::size_t length, std::size_t row_count);

/// Throws DataError if `count` exceeds `limit`. `subject` is a plural noun for the error message.
void check_limit(std::string_view subject, std::size_t count, std::size_t limit);

}  // namespace weald
