#pragma once

// The argument checks and conversions that Dataset and AnomalyDataset share.

#include "data/validation.hpp"
#include "schema/missing_values.hpp"
#include "util/message_format.hpp"
#include "weald/limits.hpp"

namespace weald {

inline std::vector<Feature> make_numeric_features(std::size_t feature_count,
                                                  const std::vector<std::string>& names) {
  check_limit("columns", feature_count, limits::columns);
  if (!names.empty() && names.size() != feature_count) {
    throw DataError("feature_names has " + format_number(names.size()) + " entries, expected " +
                    format_number(feature_count) + " (one per column)");
  }
  std::vector<Feature> features(feature_count);
  for (std::size_t column = 0; column < names.size(); ++column)
    features[column].name = names[column];
  return features;
}

inline Table view_as_table(MatrixView x, const std::vector<Feature>& features) {
  Table table;
  for (const Feature& feature : features)
    table.push_back(Column::numbers(feature.name, x.column(table.size())));
  return table;
}

inline void check_matrix_options(const FeatureView& x, const DatasetOptions& options) {
  if (options.schema != nullptr)
    throw OptionError("schema", "applies only to a table, not to a matrix");
  if (!options.feature_hints.empty())
    throw OptionError("feature_hints", "applies only to a table, not to a matrix");
  if (x.sparse() != nullptr && is_sentinel(options.missing_values, 0.0))
    throw OptionError("missing_values",
                      "cannot include 0 for a sparse matrix; pass a dense matrix");
}

inline void check_table_options(const DatasetOptions& options) {
  if (options.feature_names.empty()) return;
  throw OptionError("feature_names", "applies only to a matrix; a table has its own column names");
}

}  // namespace weald
