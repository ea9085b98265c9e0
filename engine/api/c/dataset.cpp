// Builds a Dataset from a matrix or a table, and weald_dataset_parameters.

#include <fmt/format.h>

#include "api/c/dataset.hpp"
#include "api/c/handles.hpp"
#include "api/c/matrix.hpp"
#include "api/c/table.hpp"
#include "data/validation.hpp"
#include "schema/column_builder.hpp"
#include "schema/column_matcher.hpp"
#include "schema/encoder.hpp"
#include "schema/label_encoder.hpp"
#include "schema/survival_target.hpp"

namespace weald::c {
namespace {

static_assert(WEALD_HINT_AUTOMATIC == static_cast<int>(FeatureHint::automatic) &&
              WEALD_HINT_NUMERIC == static_cast<int>(FeatureHint::numeric) &&
              WEALD_HINT_CATEGORICAL == static_cast<int>(FeatureHint::categorical));

/// Parses strings, which is how Arrow decimals arrive. A missing value becomes NaN.
std::vector<double> convert_column_to_numbers(const Column& column, DataLocation::Role role) {
  std::vector<double> numbers(column.rows());
  if (!column.has_dictionary()) {
    for (std::size_t row = 0; row < numbers.size(); ++row) numbers[row] = column.values()(row, 0);
    return numbers;
  }
  try {
    encode_numbers({.name = column.name()}, 0, {}, column, numbers);
  } catch (const DataError& error) {
    // The column is not a feature, so the error must not give a feature index.
    throw DataError({.row = error.location().row, .column_name = column.name(), .role = role},
                    error.reason(), error.cause());
  }
  return numbers;
}

Column ensure_dictionary(const Column& column) {
  return column.has_dictionary() ? column : convert_to_categories(column);
}

Target convert_column_to_classes(const Column& column) {
  if (column.type() != ColumnType::string) return infer_classes(ensure_dictionary(column));
  return Classes(column.codes(), column.dictionary(), LabelType::text, column.name());
}

/// Converts weald_dataset_parameters, and owns the arrays that DatasetOptions views.
class DatasetInputs {
 public:
  /// `table` is null if the features are a matrix. An anomaly forest has no targets, so it passes
  /// its `unlabeled_row_count`.
  DatasetInputs(const weald_dataset_parameters& parameters, const Table* table,
                std::optional<std::size_t> unlabeled_row_count = {})
      : table_(table) {
    if (!unlabeled_row_count) read_targets(parameters);
    row_count_ = unlabeled_row_count.value_or(targets_.empty() ? 0 : targets_.front().rows());
    if (parameters.weights != nullptr) read_weights(*parameters.weights);
    if (parameters.groups != nullptr) read_groups(*parameters.groups);
    read_options(parameters);
  }
  DatasetInputs(const DatasetInputs&) = delete;
  DatasetInputs& operator=(const DatasetInputs&) = delete;

  Dataset create_from_matrix(FeatureView x) const {
    return x.dense() != nullptr ? Dataset(*x.dense(), targets_, options_)
                                : Dataset(*x.sparse(), targets_, options_);
  }

  Dataset create_from_table(Diagnostics* diagnostics) {
    options_.diagnostics = diagnostics;
    return {select_features(), targets_, options_};
  }

  AnomalyDataset view_matrix(FeatureView x) const { return AnomalyDataset(x, options_); }

  AnomalyDataset view_table(Diagnostics* diagnostics) {
    options_.diagnostics = diagnostics;
    return AnomalyDataset(select_features(), options_);
  }

 private:
  Table select_features() const {
    Table features;
    for (std::size_t index = 0; index < table_->size(); ++index) {
      if (std::ranges::count(non_feature_indices_, index) == 0)
        features.push_back((*table_)[index]);
    }
    return features;
  }

  /// Returns a copy of `column`, or the column of `table_` that it refers to.
  Column resolve_column(const weald_column& column) {
    if (table_ == nullptr || column.type != 0 || column.values != nullptr)
      return copy_column(column);
    std::vector<std::string> names(table_->size());
    std::ranges::transform(*table_, names.begin(), &Column::name);
    const std::size_t index =
        ColumnMatcher(std::move(names)).find(require_pointer("weald_column.name", column.name));
    non_feature_indices_.push_back(index);
    return (*table_)[index];
  }

  void read_targets(const weald_dataset_parameters& parameters) {
    if (parameters.task == WEALD_TASK_ANOMALY)
      throw ArgumentError("an anomaly forest takes no dataset; call weald_forest_train_anomaly");
    const auto columns =
        require_array<const weald_column>("targets", parameters.targets, parameters.target_count);
    if (parameters.task == WEALD_TASK_SURVIVAL) return add_survival_target(columns);
    if (parameters.task != WEALD_TASK_CLASSIFICATION && parameters.task != WEALD_TASK_REGRESSION) {
      throw_invalid_enumerator(
          "task", parameters.task,
          "WEALD_TASK_CLASSIFICATION, WEALD_TASK_REGRESSION or WEALD_TASK_SURVIVAL");
    }
    for (const weald_column& target : columns) add_target(target, parameters.task);
  }

  void add_survival_target(std::span<const weald_column> columns) {
    if (columns.size() != 2) {
      throw DataError(fmt::format(
          "target_count is {}, expected 2 for WEALD_TASK_SURVIVAL: the times and the events",
          columns.size()));
    }
    const Column times = resolve_column(columns[0]);
    targets_.push_back(
        make_survival_target(convert_column_to_numbers(times, DataLocation::Role::target),
                             times.name(), resolve_column(columns[1])));
  }

  void add_target(const weald_column& target, weald_task task) {
    const auto add_numeric_target = [&](auto values) {
      const std::string name = copy_optional_string(target.name);
      task == WEALD_TASK_REGRESSION ? targets_.push_back(Values(values, name))
                                    : targets_.push_back(Classes(values, name));
    };
    if (visit_numbers(target, add_numeric_target)) return;
    const Column column = resolve_column(target);
    targets_.push_back(
        task == WEALD_TASK_CLASSIFICATION
            ? convert_column_to_classes(column)
            : Values(convert_column_to_numbers(column, DataLocation::Role::target), column.name()));
  }

  /// DatasetOptions reads an empty array as an absent one, so its length must be checked here.
  Column resolve_row_input(std::string_view name, const weald_column& column) {
    Column resolved_column = resolve_column(column);
    if (resolved_column.rows() == 0) check_length(name, 0, row_count_);
    return resolved_column;
  }

  void read_weights(const weald_column& weights) {
    weights_ = convert_column_to_numbers(resolve_row_input("weights", weights),
                                         DataLocation::Role::weight);
    options_.weights = weights_;
  }

  void read_groups(const weald_column& groups) {
    const Column column = ensure_dictionary(resolve_row_input("groups", groups));
    for (const std::int32_t code : column.codes()) {
      if (code < 0) {
        throw DataError({.row = groups_.size(), .column_name = column.name()},
                        "the group is missing, but each row needs one");
      }
      groups_.push_back(code);
    }
    options_.groups = groups_;
  }

  void read_options(const weald_dataset_parameters& parameters) {
    options_.feature_names =
        copy_string_array("feature_names", parameters.feature_names, parameters.feature_name_count);
    for (const weald_feature_hint hint : require_array<const weald_feature_hint>(
             "feature_hints", parameters.feature_hints, parameters.feature_hint_count)) {
      if (hint < WEALD_HINT_AUTOMATIC || hint > WEALD_HINT_CATEGORICAL) {
        throw_invalid_enumerator(fmt::format("feature_hints[{}]", hints_.size()), hint,
                                 "a WEALD_HINT_ constant");
      }
      hints_.push_back(static_cast<FeatureHint>(hint));
    }
    options_.feature_hints = hints_;
    if (parameters.missing_tokens != nullptr || parameters.missing_token_count > 0) {
      options_.missing_values = MissingValues(copy_string_array(
          "missing_tokens", parameters.missing_tokens, parameters.missing_token_count));
    }
    check_thread_count_argument(parameters.thread_count);
    options_.threads = parameters.thread_count;
    options_.memory = parameters.memory_limit;
    options_.scratch = copy_optional_string(parameters.scratch_directory);
  }

  const Table* table_;
  std::size_t row_count_ = 0;
  std::vector<std::size_t> non_feature_indices_;
  Targets targets_;
  std::vector<double> weights_;
  std::vector<std::int64_t> groups_;
  std::vector<FeatureHint> hints_;
  DatasetOptions options_;
};

}  // namespace

AnomalyDataset make_anomaly_dataset(FeatureView x, const weald_dataset_parameters& parameters) {
  return DatasetInputs(parameters, nullptr, x.rows()).view_matrix(x);
}

AnomalyDataset make_anomaly_dataset(const Table& table, const weald_dataset_parameters& parameters,
                                    Diagnostics& diagnostics) {
  return DatasetInputs(parameters, &table, table.empty() ? 0 : table.front().rows())
      .view_table(&diagnostics);
}

extern "C" {

WEALD_C_API weald_status weald_dataset_create(const weald_matrix* features,
                                              const weald_dataset_parameters* parameters,
                                              weald_dataset** dataset) {
  return create_handle("dataset", dataset, [&] {
    const FeatureView x = make_feature_view("features", features);
    return DatasetInputs(*require_pointer("parameters", parameters), nullptr).create_from_matrix(x);
  });
}

WEALD_C_API weald_status weald_dataset_create_from_table(const weald_table* table,
                                                         const weald_dataset_parameters* parameters,
                                                         weald_dataset** dataset,
                                                         weald_diagnostics** diagnostics) {
  clear_result(diagnostics);
  return create_handle("dataset", dataset, [&] {
    const Table& columns = require_pointer("table", table)->columns;
    DatasetInputs inputs(*require_pointer("parameters", parameters), &columns);
    Diagnostics collected_diagnostics;
    Dataset data = inputs.create_from_table(&collected_diagnostics);
    return_diagnostics(std::move(collected_diagnostics), diagnostics);
    return data;
  });
}

WEALD_C_API weald_status weald_dataset_save(const weald_dataset* dataset, const char* path) {
  return translate_exceptions(
      [&] { require_pointer("dataset", dataset)->dataset.save(require_pointer("path", path)); });
}

WEALD_C_API weald_status weald_dataset_load(const char* path, weald_dataset** dataset) {
  return create_handle("dataset", dataset,
                       [&] { return Dataset::load(require_pointer("path", path)); });
}

}  // extern "C"

}  // namespace weald::c
