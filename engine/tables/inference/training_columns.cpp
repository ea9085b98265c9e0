#include "tables/inference/training_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "schema/string_profile.hpp"
#include "schema/type_inference.hpp"
#include "tables/inference/leakage_check.hpp"
#include "tables/inference/row_numbers.hpp"
#include "tables/inference/row_validation.hpp"
#include "tables/inference/task_inference.hpp"
#include "weald/limits.hpp"

namespace weald::tables {
namespace {

constexpr std::string_view kFeatureAdvice =
    "correct it, add it to --missing, or name the column in --categorical or --ignore";

/// Returns a request for a feature's strings. It keeps missing tokens, since type inference decides
/// whether they are categories.
StringRequest make_feature_request(std::size_t column, bool allows_hashing = true) {
  return {column,
          [](std::string_view text) -> std::optional<std::string> {
            if (trim_whitespace(text).empty()) return {};
            return normalize_text(text);
          },
          allows_hashing};
}

/// Returns the task that the arguments state or imply.
std::optional<Task> resolve_task(const ColumnArguments& arguments) {
  if (!arguments.event) {
    if (arguments.task != Task::survival) return arguments.task;
    throw OptionError("--task survival needs --event, the column that marks the censored rows");
  }
  if (arguments.task.value_or(Task::survival) != Task::survival)
    throw OptionError("--event implies --task survival, but another task is given");
  return Task::survival;
}

class TrainingLoader {
 public:
  TrainingLoader(InputTable& table, const ColumnArguments& arguments, Diagnostics& diagnostics)
      : table_(table),
        store_(table.store()),
        arguments_(arguments),
        task_(resolve_task(arguments)),
        diagnostics_(diagnostics) {}

  TrainingColumns load(std::span<const std::string> required_features) && {
    assign_roles();
    check_header_is_not_data(table_, roles_.targets.empty() ? candidate_columns_ : roles_.targets);
    // Stop reading a column far beyond the category limit: such a column is an identifier or an
    // error, so more values would only waste memory.
    store_.enable_truncation(roles_.group);
    load_first_pass();
    if (table_.row_count() == 0)
      throw DataError(table_.path() + ": there are no rows below the header");
    if (roles_.weight)
      table_.check_parsed(table_.make_number_request(*roles_.weight), "each row needs a weight");
    load_targets();
    load_remaining_strings();
    check_no_repeated_header(table_, roles_.targets, candidate_columns_);
    infer_features();
    reparse_numeric_strings();
    remove_row_numbers(required_features);
    if (roles_.features.empty()) throw DataError(table_.path() + ": no feature column remains");
    check_dictionary_sizes();
    drop_rows_without_target();
    check_no_totals_row(table_, roles_);
    if (!roles_.group && !roles_.targets.empty())
      check_target_leakage(table_, roles_, categorical_columns_);
    schema_.missing_values = table_.missing_values();
    schema_.dot_groups_thousands = table_.reader().options().number_format.thousands == '.';
    return {std::move(roles_), std::move(schema_)};
  }

 private:
  FeatureHint get_hint(std::size_t column) const {
    const auto hint = hints_.find(column);
    return hint == hints_.end() ? FeatureHint::automatic : hint->second;
  }

  /// Assigns the target, weight and group columns and the feature hints. All named columns with no
  /// other role become `candidate_columns_`.
  void assign_roles() {
    std::map<std::size_t, std::string_view> flag_by_column;
    const auto assign_column = [&](std::size_t column, std::string_view flag) {
      const auto [entry, is_new] = flag_by_column.emplace(column, flag);
      if (is_new) return column;
      throw OptionError(fmt::format("column '{}' is passed to both {} and {}",
                                    table_.get_column_name(column), entry->second, flag));
    };
    for (const std::size_t column : table_.find_columns(arguments_.targets, "--target"))
      roles_.targets.push_back(assign_column(column, "--target"));
    if (roles_.targets.empty() && task_ != Task::anomaly)
      throw OptionError("--target names no column");
    if (const auto& name = arguments_.event) {
      roles_.event =
          assign_column(table_.find_column<OptionError>(*name, "--event names"), "--event");
      if (roles_.targets.size() > 1)
        throw OptionError(fmt::format("--target names {} columns, but --event takes 1: the time",
                                      roles_.targets.size()));
    }
    if (const auto& name = arguments_.weight)
      roles_.weight =
          assign_column(table_.find_column<OptionError>(*name, "--weight names"), "--weight");
    if (const auto& name = arguments_.group)
      roles_.group =
          assign_column(table_.find_column<OptionError>(*name, "--group names"), "--group");
    for (const std::size_t column : table_.find_columns(arguments_.ignored, "--ignore", true))
      flag_by_column.emplace(column, "--ignore");

    const std::size_t column_count = table_.names().size();
    for (std::size_t column = 0; column < column_count; ++column) {
      if (flag_by_column.contains(column)) continue;
      if (const std::string& name = table_.get_column_name(column); !name.empty()) {
        candidate_columns_.push_back(
            table_.find_column<DataError>(name, "training needs a unique"));
      } else if (column + 1 < column_count ||
                 !std::ranges::all_of(table_.peek_strings({column}).front().categories,
                                      &std::string_view::empty, trim_whitespace)) {
        diagnostics_.push_back({Diagnostic::Kind::unnamed_column, column});
      }
    }
    categorical_columns_ = table_.find_columns(arguments_.categorical, "--categorical");
    for (const std::size_t column : categorical_columns_) hints_[column] = FeatureHint::categorical;
    for (const std::size_t column : table_.find_columns(arguments_.numeric, "--numeric")) {
      if (hints_.emplace(column, FeatureHint::numeric).first->second == FeatureHint::numeric)
        continue;
      throw OptionError(fmt::format("column '{}' is passed to both --categorical and --numeric",
                                    table_.get_column_name(column)));
    }
  }

  /// True if a feature must be loaded as strings, based on `sample`, its values in the first batch.
  bool should_load_strings(std::size_t column, const NumericColumn& sample) const {
    const ColumnType type = table_.reader().get_column_type(column);
    if (sample.failures.count > 0 || get_hint(column) == FeatureHint::categorical ||
        type == ColumnType::category || type == ColumnType::ordinal)
      return true;
    // Missing tokens may be categories, and numbers from 2^53 on may be identifiers.
    return type == ColumnType::text && std::ranges::none_of(sample.values, [](double value) {
             return std::abs(value) < 0x1p53;
           });
  }

  /// Loads all columns as numbers. Columns that probably need strings are also loaded as strings,
  /// which usually avoids a second pass.
  void load_first_pass() {
    ReadRequest request;
    for (const auto& columns : {roles_.targets, candidate_columns_}) {
      for (const std::size_t column : columns)
        request.numeric_columns.push_back(table_.make_number_request(column));
    }
    BatchColumns first_batch;
    table_.reader().read(request, first_batch);
    const auto has_fraction = [](double value) { return std::abs(value - std::trunc(value)) > 0; };
    for (std::size_t i = 0; i < request.numeric_columns.size(); ++i) {
      const std::size_t column = request.numeric_columns[i].column;
      const NumericColumn& sample = first_batch.numeric_columns[i];
      if (i >= roles_.targets.size()) {
        if (should_load_strings(column, sample))
          request.string_columns.push_back(make_feature_request(column));
      } else if (task_ ? task_ == Task::classification
                       : std::ranges::none_of(sample.values, has_fraction)) {
        request.string_columns.push_back(make_label_request(table_, column));
      }
    }
    first_batch = {};
    if (roles_.weight)
      request.numeric_columns.push_back(table_.make_number_request(*roles_.weight));
    if (roles_.group) request.string_columns.push_back(make_label_request(table_, *roles_.group));
    if (roles_.event) request.string_columns.push_back(make_label_request(table_, *roles_.event));
    table_.load(request);
  }

  void load_labels(bool only_non_numeric) {
    ReadRequest request;
    for (const std::size_t column : roles_.targets) {
      if (!store_.has_strings(column) &&
          (!only_non_numeric || store_.get_parse_failures(column).count > 0))
        request.string_columns.push_back(make_label_request(table_, column));
    }
    table_.load(request);
  }

  /// Throws OptionError if the target has NA among two-letter labels such as EU and AS: NA may then
  /// be a class, whose rows must not be dropped as missing.
  void check_na_is_not_class(std::size_t column) {
    const auto is_two_letter_code = [](const std::string& label) {
      return label.size() == 2 &&
             std::ranges::all_of(label, [](char c) { return c >= 'A' && c <= 'Z'; });
    };
    if (!table_.missing_values().is_default() ||
        !std::ranges::all_of(store_.get_categories(column), is_two_letter_code) ||
        std::ranges::count(store_.get_codes(column), -1) == 0)
      return;
    table_.load({.string_columns = {make_feature_request(column)}});
    if (std::ranges::count(store_.get_categories(column), "NA") > 0) {
      throw OptionError(fmt::format(
          "target '{}' has two-letter labels, so NA may be a class or a missing value; pass "
          "--missing NA to drop those rows, or --missing '' to keep the class",
          table_.get_column_name(column)));
    }
    table_.load({.string_columns = {make_label_request(table_, column)}});
  }

  /// Keeps each target as strings for classification, or as numbers for regression.
  void load_targets() {
    if (!task_) load_labels(/*only_non_numeric=*/true);
    roles_.task = task_ ? *task_ : infer_task(table_, roles_.targets);
    if (roles_.task == Task::classification) load_labels(/*only_non_numeric=*/false);
    for (const std::size_t column : roles_.targets) {
      if (has_numeric_outputs(roles_.task)) {
        table_.check_numeric_target(column, {});
        store_.remove_strings(column);
      } else if (store_.get_parse_failures(column).count > 0 &&
                 !std::ranges::all_of(store_.get_categories(column), [](const std::string& label) {
                   return parse_boolean(label).has_value();
                 })) {
        check_na_is_not_class(column);
        // Numeric and boolean labels are merged by value, so only string labels are checked for
        // similarity.
        report_similar_categories(store_.get_categories(column), 0, table_.get_column_name(column),
                                  diagnostics_);
      }
    }
  }

  void load_remaining_strings() {
    ReadRequest request;
    for (const std::size_t column : candidate_columns_) {
      if (!store_.has_strings(column) && store_.get_parse_failures(column).count > 0)
        request.string_columns.push_back(make_feature_request(column));
    }
    table_.load(request);
  }

  /// Reloads the original strings of a column that has hashed strings, unless it is free text,
  /// which the model ignores.
  void reload_hashed_strings(std::size_t column) {
    if (!store_.has_strings(column) || !store_.has_hashed_strings(column)) return;
    const Column typed_column = table_.get_column(column);
    const StringProfile profile(typed_column, table_.missing_values());
    if (get_hint(column) != FeatureHint::automatic || typed_column.type() != ColumnType::text ||
        !profile.is_identifier() || profile.is_mostly_numeric())
      table_.load({.string_columns = {make_feature_request(column, /*allows_hashing=*/false)}});
  }

  Feature infer_column_feature(std::size_t column) {
    store_.unload();
    reload_hashed_strings(column);
    // Only the type of a numeric column matters, so its values can stay on disk.
    const Column typed_column =
        store_.has_strings(column)
            ? table_.get_column(column)
            : Column::numbers(table_.get_column_name(column), std::span<const double>(),
                              store_.get_number_type(column));
    const bool should_check_summary_rows =
        store_.has_strings(column) && get_hint(column) != FeatureHint::categorical;
    if (should_check_summary_rows) check_no_summary_rows(table_, column, /*is_identifier=*/false);
    Feature feature;
    try {
      feature = infer_feature(typed_column, schema_.features.size(), get_hint(column),
                              table_.missing_values(), diagnostics_);
    } catch (const DataError& error) {
      if (error.location().row) table_.throw_with_cell_location(error, column, kFeatureAdvice);
      throw DataError(
          fmt::format("{}: {}; pass it to --group or --ignore", table_.path(), error.what()));
    }
    if (should_check_summary_rows && feature.encoding == Encoding::ignored)
      check_no_summary_rows(table_, column, /*is_identifier=*/true);
    return feature;
  }

  /// Adds a feature to `schema_` and `roles_` for each candidate column that is not ignored.
  /// Columns are matched by name, so an ignored column needs no placeholder feature.
  void infer_features() {
    for (const std::size_t column : candidate_columns_) {
      Feature feature = infer_column_feature(column);
      if (!feature.has_categories()) store_.remove_strings(column);
      if (feature.encoding == Encoding::ignored) continue;
      schema_.features.push_back(std::move(feature));
      roles_.features.emplace_back(column);
    }
  }

  /// Reparses the numeric features that failed to parse as plain numbers, such as those with a
  /// unit.
  void reparse_numeric_strings() {
    ReadRequest request;
    for (std::size_t index = 0; const std::size_t column : roles_.get_feature_columns()) {
      const Feature& feature = schema_.features[index++];
      if (feature.has_categories() || store_.get_parse_failures(column).count == 0) continue;
      const bool is_plain = feature.unit.empty() && feature.encoding == Encoding::plain;
      // Without --numeric, a boolean among numbers is a parse error.
      if (is_plain && get_hint(column) != FeatureHint::numeric)
        table_.check_parsed(table_.make_number_request(column), kFeatureAdvice);
      request.numeric_columns.push_back(table_.make_number_request(column, &feature));
    }
    table_.load(request);
    for (const NumberRequest& number_request : request.numeric_columns)
      table_.check_parsed(number_request, kFeatureAdvice);
  }

  /// Removes the features that hold row numbers, except `required_features`. The last remaining
  /// feature is always kept, as in a time series.
  void remove_row_numbers(std::span<const std::string> required_features) {
    for (std::size_t index = 0; index < roles_.features.size() && roles_.features.size() > 1;) {
      const std::size_t column = roles_.features[index].value();
      store_.unload();
      if (store_.has_strings(column) || get_hint(column) == FeatureHint::numeric ||
          store_.get_number_type(column) != ColumnType::number ||
          !schema_.features[index].unit.empty() ||
          std::ranges::count(required_features, table_.get_column_name(column)) > 0 ||
          !is_row_number(table_.get_column_name(column), store_.get_values(column),
                         table_.reader().file_count())) {
        ++index;
        continue;
      }
      diagnostics_.push_back(
          {Diagnostic::Kind::row_number_column, index, table_.get_column_name(column)});
      roles_.features.erase(roles_.features.begin() + static_cast<std::ptrdiff_t>(index));
      schema_.features.erase(schema_.features.begin() + static_cast<std::ptrdiff_t>(index));
    }
  }

  void check_dictionary_sizes() const {
    for (const auto& columns : {roles_.targets, roles_.get_feature_columns()}) {
      for (const std::size_t column : columns) {
        if (!store_.has_strings(column) || !store_.is_truncated(column)) continue;
        throw DataError(
            fmt::format("{}: column '{}' has more than {} distinct values, the limit for "
                        "categories and classes; pass it to --group or --ignore",
                        table_.path(), table_.get_column_name(column), limits::categories));
      }
    }
  }

  void drop_rows_without_target() {
    const std::size_t dropped_row_count = table_.drop_incomplete_rows(roles_.get_outcome_columns());
    if (dropped_row_count == 0) return;
    diagnostics_.push_back(
        {.kind = Diagnostic::Kind::missing_target, .row_count = dropped_row_count});
    // Collect the categories again, since some may have occurred only in the dropped rows.
    for (std::size_t index = 0; const std::size_t column : roles_.get_feature_columns()) {
      Feature& feature = schema_.features[index++];
      store_.unload();
      if (feature.categorical)
        feature.categories = collect_categories(table_.get_column(column), table_.missing_values());
    }
  }

  InputTable& table_;
  ColumnStore& store_;
  const ColumnArguments& arguments_;
  const std::optional<Task> task_;  ///< Absent if the task is to be inferred.
  Diagnostics& diagnostics_;
  ColumnIndices candidate_columns_;
  ColumnIndices categorical_columns_;
  std::map<std::size_t, FeatureHint> hints_;
  ColumnRoles roles_;
  Schema schema_;
};

}  // namespace

TrainingColumns load_training_columns(InputTable& table, const ColumnArguments& arguments,
                                      std::span<const std::string> required_features,
                                      Diagnostics& diagnostics) {
  return TrainingLoader(table, arguments, diagnostics).load(required_features);
}

}  // namespace weald::tables
