#pragma once

// Infers the feature type of a training column. Shared by all input formats.

#include "weald/dataset.hpp"

namespace weald {

/// Infers the feature for `column`. `column_index` is reported in errors and diagnostics. Throws
/// DataError for a mostly numeric column with non-numeric values. Other strings that a numeric
/// feature cannot parse fail in the encoder.
WEALD_API Feature infer_feature(const Column& column, std::size_t column_index, FeatureHint hint,
                                const MissingValues& missing_values, Diagnostics& diagnostics);

/// The categories of the feature that `column` becomes if it is categorical or ordinal.
WEALD_API std::vector<std::string> collect_categories(const Column& column,
                                                      const MissingValues& missing_values);

/// Adds a diagnostic if some of `categories` (or classes) may be variants of the same value. The
/// variants are not merged.
WEALD_API void report_similar_categories(std::span<const std::string> categories,
                                         std::size_t column_index, const std::string& name,
                                         Diagnostics& diagnostics);

}  // namespace weald
