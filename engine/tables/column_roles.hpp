#pragma once

// The role of each column of a data file: feature, target, event, weight or group.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "schema/label_encoder.hpp"
#include "schema/text.hpp"
#include "tables/input_table.hpp"

namespace weald::tables {

/// Column roles as given on the command line, by column name.
struct ColumnArguments {
  std::vector<std::string> targets;
  std::vector<std::string> ignored;
  std::vector<std::string> categorical;
  std::vector<std::string> numeric;
  std::optional<std::string> weight;
  std::optional<std::string> group;
  std::optional<Task> task;
  std::optional<std::string> event;
};

/// Column roles, by column index.
struct ColumnRoles {
  Task task = Task::classification;
  /// The column of each schema feature; nullopt for an ignored feature.
  std::vector<std::optional<std::size_t>> features;
  ColumnIndices targets;
  /// One per target if labels are mapped to the classes of a trained model; otherwise empty.
  std::vector<std::shared_ptr<const LabelEncoder>> label_encoders;
  std::optional<std::size_t> weight;
  std::optional<std::size_t> group;
  std::optional<std::size_t> event;  ///< Set with `targets` if the task is survival.

  /// Returns the columns without which a row cannot be trained on or scored.
  ColumnIndices get_outcome_columns() const {
    ColumnIndices columns = targets;
    if (event) columns.push_back(*event);
    return columns;
  }

  /// Returns the column indices in `features`, skipping ignored features.
  ColumnIndices get_feature_columns() const {
    ColumnIndices columns;
    for (const std::optional<std::size_t>& column : features) {
      if (column) columns.push_back(*column);
    }
    return columns;
  }
};

/// Keys in Schema::metadata for the names of the weight and group columns used in training.
inline constexpr const char* kWeightColumnKey = "csv.weight";
inline constexpr const char* kGroupColumnKey = "csv.group";

inline std::optional<std::string> find_metadata(const Schema& schema, const char* key) {
  const auto entry = schema.metadata.find(key);
  return entry == schema.metadata.end() ? std::nullopt : std::optional(entry->second);
}

/// Returns a request for target or group labels, which treats every missing token as missing.
inline StringRequest make_label_request(const InputTable& table, std::size_t column) {
  return {column, [&table](std::string_view text) -> std::optional<std::string> {
            std::string label = normalize_text(text);
            if (is_missing_category(table.missing_values(), label)) return {};
            return label;
          }};
}

}  // namespace weald::tables
