#include "tables/schema_binding.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tables/dataset_conversion.hpp"
#include "tables/inference/row_validation.hpp"

namespace weald::tables {
namespace {

constexpr std::string_view kNeededByModel = "the model needs";

std::vector<std::optional<std::size_t>> match_features(const InputTable& table,
                                                       const Schema& schema) {
  const auto is_named = [](const Feature& feature) { return !feature.name.empty(); };
  try {
    if (std::ranges::all_of(schema.features, is_named))
      return table.matcher().match_features(schema.features);
    // Unnamed features are the leading columns, which the targets may follow.
    const auto names =
        std::span(table.names()).first(std::min(table.names().size(), schema.features.size()));
    return ColumnMatcher({names.begin(), names.end()}).match_features(schema.features);
  } catch (const DataError& error) {
    // Repeat the lookup with find_column(), which throws an error that lists the file's columns.
    if (const std::string& name = error.location().column_name; !name.empty())
      table.find_column<DataError>(name, kNeededByModel);
    throw DataError(table.path() + ": " + error.what());
  }
}

/// Returns a request for a categorical feature's strings. The encoder needs a category's exact
/// bytes, so missing tokens are applied here only if they differ from `schema.missing_values`.
StringRequest make_category_request(const InputTable& table, const Schema& schema,
                                    std::size_t column) {
  if (table.missing_values() == schema.missing_values) return {column};
  return {column, [&table](std::string_view text) -> std::optional<std::string> {
            if (is_missing_category(table.missing_values(), normalize_text(text))) return {};
            return std::string(text);
          }};
}

/// Returns the names of the target columns, followed by that of the event column if there is one.
std::vector<std::string> list_outcome_names(const Schema& schema) {
  std::vector<std::string> names(schema.outputs.size());
  std::ranges::transform(schema.outputs, names.begin(), &Output::name);
  if (schema.task == Task::survival) names.push_back(schema.outputs.front().event_name);
  return names;
}

StringRequest make_class_request(const InputTable& table, const LabelEncoder& encoder,
                                 std::size_t column) {
  return {column, [&table, &encoder](std::string_view text) -> std::optional<std::string> {
            if (encoder.is_missing(text, table.missing_values())) return {};
            return std::string(text);
          }};
}

}  // namespace

ColumnRoles bind_columns(const InputTable& table, const Schema& schema, bool needs_targets) {
  const std::size_t feature_count = schema.features.size();
  const std::size_t column_count = table.names().size();
  const bool has_unnamed_features = schema.features.front().name.empty();
  const std::vector<std::string> outcome_names = list_outcome_names(schema);
  const bool is_survival = schema.task == Task::survival;
  const bool is_positional =
      has_unnamed_features || (needs_targets && (outcome_names.front().empty() ||
                                                 (is_survival && outcome_names.back().empty())));
  if (is_positional && column_count != feature_count + outcome_names.size() &&
      (needs_targets || column_count != feature_count)) {
    throw DataError(fmt::format(
        "the model has no column names, so it needs its {} feature{} in order{}, but {} has {} "
        "column{}",
        feature_count, feature_count == 1 ? "" : "s",
        !needs_targets ? ""
        : is_survival  ? " and then the time and the event"
                       : " and then the target",
        table.path(), column_count, column_count == 1 ? "" : "s"));
  }
  ColumnRoles roles;
  roles.task = schema.task;
  roles.features = match_features(table, schema);
  // Unnamed targets are the columns that match no feature. Ignored features also count as matches.
  std::vector<bool> is_used(column_count);
  for (std::size_t index = 0; is_positional && index < feature_count; ++index) {
    const std::string& name = schema.features[index].name;
    for (const std::size_t column : name.empty()            ? ColumnIndices{index}
                                    : roles.features[index] ? ColumnIndices{*roles.features[index]}
                                                            : table.matcher().find_all(name))
      is_used[column] = true;
  }
  for (std::size_t index = 0; needs_targets && index < outcome_names.size(); ++index) {
    const std::string& name = outcome_names[index];
    const std::size_t column =
        name.empty() ? std::find(is_used.begin(), is_used.end(), false) - is_used.begin()
                     : table.find_column<DataError>(name, kNeededByModel);
    if (column == column_count)
      throw DataError(table.path() + ": no column remains for the target");
    is_used[column] = true;
    if (index == schema.outputs.size()) {
      roles.event = column;
      break;
    }
    roles.targets.push_back(column);
    if (schema.task == Task::classification)
      roles.label_encoders.push_back(std::make_shared<LabelEncoder>(schema.outputs[index]));
  }
  if (has_unnamed_features) check_header_is_not_data(table, roles.get_feature_columns());
  return roles;
}

ColumnRoles bind_training_columns(const InputTable& table, const Schema& schema,
                                  const ColumnArguments& arguments) {
  const auto find_role_column = [&](const std::optional<std::string>& name, const char* flag,
                                    const char* metadata_key) -> std::optional<std::size_t> {
    if (name) return table.find_column<OptionError>(*name, fmt::format("{} names", flag));
    const auto entry = schema.metadata.find(metadata_key);
    if (entry == schema.metadata.end() || table.matcher().find_all(entry->second).empty())
      return {};
    return table.find_column<DataError>(entry->second, "training used");
  };
  ColumnRoles roles = bind_columns(table, schema, /*needs_targets=*/true);
  roles.weight = find_role_column(arguments.weight, "--weight", kWeightColumnKey);
  roles.group = find_role_column(arguments.group, "--group", kGroupColumnKey);
  return roles;
}

void load_with_schema(InputTable& table, const ColumnRoles& roles, const Schema& schema,
                      Diagnostics& diagnostics) {
  ReadRequest request;
  for (std::size_t index = 0; index < roles.features.size(); ++index) {
    const Feature& feature = schema.features[index];
    const std::optional<std::size_t>& column = roles.features[index];
    if (!column) continue;
    feature.has_categories()
        ? request.string_columns.push_back(make_category_request(table, schema, *column))
        : request.numeric_columns.push_back(table.make_number_request(*column, &feature));
  }
  for (std::size_t index = 0; const std::size_t column : roles.targets) {
    has_numeric_outputs(roles.task)
        ? request.numeric_columns.push_back(table.make_number_request(column))
        : request.string_columns.push_back(
              make_class_request(table, *roles.label_encoders[index++], column));
  }
  // A column is loaded once in each form, even if it has two roles.
  if (roles.weight &&
      std::ranges::count(request.numeric_columns, *roles.weight, &NumberRequest::column) == 0)
    request.numeric_columns.push_back(table.make_number_request(*roles.weight));
  for (const std::optional<std::size_t>& column : {roles.group, roles.event}) {
    if (column && std::ranges::count(request.string_columns, *column, &StringRequest::column) == 0)
      request.string_columns.push_back(make_label_request(table, *column));
  }
  table.load(request);
  constexpr std::string_view kAdvice = "if it means missing, add it to --missing";
  for (const NumberRequest& number_request : request.numeric_columns) {
    std::ranges::count(roles.targets, number_request.column) > 0
        ? table.check_numeric_target(number_request.column, kAdvice)
        : table.check_parsed(number_request, kAdvice);
  }

  if (const std::size_t empty_row_count = table.store().empty_row_count(); empty_row_count > 0)
    diagnostics.push_back({.kind = Diagnostic::Kind::empty_line, .row_count = empty_row_count});
  if (!roles.targets.empty()) {
    if (const std::size_t dropped_row_count =
            table.drop_incomplete_rows(roles.get_outcome_columns());
        dropped_row_count > 0)
      diagnostics.push_back(
          {.kind = Diagnostic::Kind::missing_target, .row_count = dropped_row_count});
    return check_no_totals_row(table, roles, schema);
  }
  // In prediction a totals row does not affect other rows, so it is not an error.
  if (const auto column = find_totals_column(table, roles, schema))
    diagnostics.push_back(
        {.kind = Diagnostic::Kind::totals_row, .column_name = table.get_column_name(*column)});
}

Matrix encode_features(InputTable& table, const ColumnRoles& roles, const Forest& forest,
                       Diagnostics& diagnostics) {
  const Table features =
      make_feature_table(table, roles, forest.schema(), 0, roles.features.size());
  return call_with_file_location(table, roles, [&] {
    return forest.encode(features, &diagnostics, static_cast<int>(table.reader().arena().size()));
  });
}

}  // namespace weald::tables
