#include "tables/dataset_conversion.hpp"

#include <algorithm>

#include "schema/column_builder.hpp"
#include "schema/survival_target.hpp"

namespace weald::tables {

Table make_feature_table(InputTable& table, const ColumnRoles& roles, const Schema& schema,
                         std::size_t first_feature, std::size_t feature_count) {
  Table columns;
  columns.reserve(feature_count);
  for (std::size_t index = first_feature; index < first_feature + feature_count; ++index) {
    const std::string& name = schema.features[index].name;
    const std::optional<std::size_t>& column = roles.features[index];
    columns.push_back(column ? table.get_column(*column, name)
                             : make_missing_column(name, table.row_count()));
  }
  return columns;
}

Targets make_targets(InputTable& table, const ColumnRoles& roles, Diagnostics& diagnostics) {
  return call_with_file_location(table, roles, [&] {
    Targets targets;
    for (const std::size_t column : roles.targets) {
      if (roles.event) {
        targets.push_back(make_survival_target(table.store().get_values(column),
                                               table.get_column_name(column),
                                               table.get_column(*roles.event)));
      } else if (roles.task == Task::regression) {
        targets.push_back(Values(table.store().get_values(column), table.get_column_name(column)));
      } else if (roles.label_encoders.empty()) {
        targets.push_back(infer_classes(table.get_column(column)));
      } else {
        targets.push_back(
            roles.label_encoders[targets.size()]->encode(table.get_column(column), diagnostics));
      }
    }
    return targets;
  });
}

std::span<const double> get_weights(InputTable& table, const ColumnRoles& roles) {
  return roles.weight ? table.store().get_values(*roles.weight) : std::span<const double>();
}

RowInputs::RowInputs(InputTable& table, const ColumnRoles& roles, const Schema& schema,
                     int thread_count, Diagnostics& diagnostics)
    : options{.threads = thread_count, .schema = &schema, .diagnostics = &diagnostics} {
  const auto values = get_weights(table, roles);
  weights.assign(values.begin(), values.end());
  options.weights = weights;
  if (roles.group) {
    const auto codes = table.store().get_codes(*roles.group);
    if (const auto first_missing_code = std::ranges::find(codes, -1);
        first_missing_code != codes.end())
      table.throw_invalid_cell(first_missing_code - codes.begin(), *roles.group,
                               "is missing, but each row needs a group");
    groups.assign(codes.begin(), codes.end());
    options.groups = groups;
    options.metadata[kGroupColumnKey] = table.get_column_name(*roles.group);
  }
  if (roles.weight) options.metadata[kWeightColumnKey] = table.get_column_name(*roles.weight);
  targets = make_targets(table, roles, diagnostics);
}

void throw_with_file_location(InputTable& table, const ColumnRoles& roles, const DataError& error) {
  const auto& [row, feature_index, name, role] = error.location();
  std::optional<std::size_t> column;
  if (role == DataLocation::Role::weight) column = roles.weight;
  if (role == DataLocation::Role::feature && feature_index)
    column = roles.features.at(*feature_index);
  for (const std::size_t target_column : roles.get_outcome_columns()) {
    if (role == DataLocation::Role::target && table.get_column_name(target_column) == name)
      column = target_column;
  }
  if (row && column) table.throw_with_cell_location(error, *column);
  throw DataError(table.path() + ": " + error.what(), error.cause());
}

}  // namespace weald::tables
