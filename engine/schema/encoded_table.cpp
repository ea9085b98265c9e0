#include "schema/encoded_table.hpp"

#include "schema/column_builder.hpp"
#include "schema/column_tasks.hpp"
#include "schema/encoder.hpp"
#include "schema/number_parser.hpp"
#include "schema/type_inference.hpp"

namespace weald {
namespace {

/// Whether encode_numbers() would only copy `column`.
bool is_already_encoded(const Feature& feature, const MissingValues& missing_values,
                        const Column& column) {
  if (column.has_dictionary() ||
      !NumberParser(feature, missing_values, {}).is_compatible_type(column.type()))
    return false;
  const MatrixView values = column.values();
  return missing_values.sentinels().empty() || values.visit([&](const auto* data) {
    for (std::size_t row = 0; row < values.rows(); ++row) {
      if (is_sentinel(missing_values, data[values.offset(row, 0)])) return false;
    }
    return true;
  });
}

}  // namespace

void set_input_rules(Schema& schema, const DatasetOptions& options) {
  const Schema* const source_schema = options.schema;
  schema.missing_values =
      source_schema == nullptr ? options.missing_values : source_schema->missing_values;
  schema.dot_groups_thousands = source_schema != nullptr && source_schema->dot_groups_thousands;
}

EncodedTable::EncodedTable(const Table& table, std::size_t row_count, std::size_t first_column,
                           std::span<const Feature> known_features, const DatasetOptions& options)
    : features(known_features.begin(), known_features.end()) {
  Schema input_rules;
  set_input_rules(input_rules, options);
  if (features.empty()) {
    features.resize(table.size());
    process_columns(table.size(), row_count, options.threads, options.diagnostics,
                    [&](std::size_t i, Diagnostics& diagnostics) {
                      const auto hints = options.feature_hints;
                      features[i] = infer_feature(
                          table[i], first_column + i,
                          hints.empty() ? FeatureHint::automatic : hints[first_column + i],
                          input_rules.missing_values, diagnostics);
                    });
  }
  const std::vector<const Column*> source_columns = select_columns(features, table, row_count);
  columns.assign(features.size(), make_missing_column({}, row_count).values());
  category_indices_.resize(features.size());
  converted_numbers_.resize(features.size());
  process_columns(features.size(), row_count, options.threads, options.diagnostics,
                  [&](std::size_t i, Diagnostics& diagnostics) {
                    if (source_columns[i] != nullptr)
                      encode_column(i, first_column, *source_columns[i], input_rules, diagnostics);
                  });
}

void EncodedTable::encode_column(std::size_t feature_index, std::size_t first_column,
                                 const Column& column, const Schema& input_rules,
                                 Diagnostics& diagnostics) {
  const Feature& feature = features[feature_index];
  if (feature.has_categories()) {
    std::vector<float>& values = category_indices_[feature_index];
    values.resize(column.rows());
    encode_categories<float>(feature, first_column + feature_index,
                             CategoryIndex(feature.categories), input_rules.missing_values, column,
                             values, diagnostics);
    columns[feature_index] = MatrixView::column_major(values.data(), values.size(), 1);
  } else if (is_already_encoded(feature, input_rules.missing_values, column)) {
    columns[feature_index] = column.values();
  } else {
    std::vector<double>& values = converted_numbers_[feature_index];
    values.resize(column.rows());
    encode_numbers(feature, first_column + feature_index, input_rules, column, values);
    columns[feature_index] = MatrixView::column_major(values.data(), values.size(), 1);
  }
}

}  // namespace weald
