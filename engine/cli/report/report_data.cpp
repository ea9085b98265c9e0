#include "cli/report/report_data.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numbers>

#include "cli/output/diagnostic_log.hpp"
#include "model/unpack.hpp"
#include "schema/labels.hpp"
#include "tables/dataset_conversion.hpp"
#include "tables/schema_binding.hpp"
#include "uncertainty/neighbor_index.hpp"
#include "util/memory_budget.hpp"

namespace weald::cli {
namespace {

/// The count and target range of the rows that reach a leaf.
struct LeafTargetRange {
  void add_target(double target) {
    ++row_count;
    min_target = std::fmin(min_target, target);
    max_target = std::fmax(max_target, target);
  }

  /// True if the leaf's prediction lies within the target range.
  bool is_consistent_with(std::span<const double> leaf_value, std::size_t class_count) const {
    const auto probabilities = leaf_value.first(class_count);
    const double prediction =
        class_count == 0
            ? leaf_value.front()
            : static_cast<double>(std::ranges::max_element(probabilities) - probabilities.begin());
    // A target may have been rounded when the file was written.
    const double tolerance = 1e-6 * std::abs(prediction);
    return min_target <= prediction + tolerance && prediction - tolerance <= max_target;
  }

  std::size_t row_count = 0;
  double min_target = Metrics::none;
  double max_target = Metrics::none;
};

/// Returns true if `x` appears to contain all training rows of the first `kMaxTestedTrees` trees,
/// in any order. Each leaf then receives at least as many rows as in training. With new rows, many
/// leaves would have a deficit, that is, fewer rows than in training.
bool contains_training_rows(const Forest& forest, MatrixView x,
                            std::span<const double> actual_values, int thread_count) {
  constexpr std::size_t kMaxTestedTrees = 16;
  // New rows pass the test with a probability of about exp(-kMinExpectedDeficits).
  constexpr double kMinExpectedDeficits = 5;
  const Schema& schema = forest.schema();
  double expected_deficits = 0;
  std::vector<std::uint32_t> leaf_indices(x.rows());
  for (std::size_t tree_index = 0; tree_index < std::min(kMaxTestedTrees, forest.tree_count());
       ++tree_index) {
    const Tree& tree = forest.model().trees[tree_index];
    const std::vector<TreeNode> nodes = unpack_tree_structure(schema, tree);
    std::vector<LeafTargetRange> leaf_ranges(nodes.size());
    forest.single_tree(tree_index).apply(x, leaf_indices, thread_count);
    for (std::size_t row = 0; row < leaf_indices.size(); ++row)
      leaf_ranges[leaf_indices[row]].add_target(actual_values[row]);
    for (std::uint32_t i = 0; i < nodes.size(); ++i) {
      if (!nodes[i].is_leaf()) continue;
      const LeafTargetRange& leaf_range = leaf_ranges[tree.get_node_id(i)];
      if (leaf_range.row_count < nodes[i].rows) return false;
      // Risk scores, and predictions under monotonic constraints, can be outside the target range.
      if (schema.task != Task::survival && forest.options().monotonic_cst.empty() &&
          !leaf_range.is_consistent_with(unpack_leaf_value(schema, tree, i),
                                         schema.outputs.front().classes.size()))
        return false;
      // The Poisson probability of a deficit of exactly one row, using Stirling's approximation.
      const auto deficient_count = static_cast<double>(nodes[i].rows - 1);
      const double expected_row_count = (deficient_count + 1) * static_cast<double>(x.rows()) /
                                        static_cast<double>(nodes.front().rows);
      expected_deficits +=
          deficient_count == 0
              ? std::exp(-expected_row_count)
              : std::exp(deficient_count * std::log(expected_row_count / deficient_count) +
                         deficient_count - expected_row_count) /
                    std::sqrt(2 * std::numbers::pi * deficient_count);
    }
  }
  return expected_deficits >= kMinExpectedDeficits;
}

std::vector<double> get_actual_values(const Target& target, const Output& model_output) {
  if (has_numeric_outputs(target.task())) return target.values();
  std::vector<double> model_class_ids;
  for (const std::string& label : target.output().classes) {
    const auto class_id = model_output.class_id(label);
    model_class_ids.push_back(class_id ? *class_id : Metrics::none);
  }
  std::vector<double> actual_values;
  for (const std::uint32_t class_id : target.class_ids())
    actual_values.push_back(model_class_ids[class_id]);
  return actual_values;
}

}  // namespace

ReportData::ReportData(const Forest& trained_forest, const DatasetSource& source)
    : forest(trained_forest),
      thread_count(source.resources.thread_count),
      memory_limit(source.resources.memory_limit),
      file_name(std::filesystem::path(source.input.paths.front()).filename()),
      ranking(rank_by_impurity(forest)) {
  DiagnosticLog log;
  tables::InputTable table = open_spillable_input(source, &schema());
  const tables::ColumnRoles roles = bind_training_columns(table, schema(), source.columns);
  load_with_schema(table, roles, schema(), log.entries);
  reserve_memory(table);
  x = encode_features(table, roles, forest, log.entries);
  table.store().unload();
  const Targets targets = make_targets(table, roles, log.entries);
  actual_values = get_actual_values(targets.front(), first_output());
  events = targets.front().events();
  const auto column_weights = get_weights(table, roles);
  weights.assign(column_weights.begin(), column_weights.end());

  if (roles.group) group_column = table.get_column_name(*roles.group);

  const bool has_no_missing_group =
      !roles.group || std::ranges::count(table.store().get_codes(*roles.group), -1) == 0;
  if (!forest.is_imported() && x.rows == forest.training_rows() && has_no_missing_group) {
    Diagnostics already_logged;
    const Dataset data = make_dataset(table, roles, schema(), source, Options(), already_logged);
    table.store().unload();
    if (is_training_data(forest, data)) {
      const bool has_oob_score = score_out_of_bag(data);
      ranking =
          rank_on_training_data(forest, data, has_oob_score, forest.tree_count(), source.resources);
      if (has_oob_score) return;
    }
  }
  if (mode == EvaluationMode::other_rows &&
      contains_training_rows(forest, x, actual_values, thread_count)) {
    mode = EvaluationMode::training_rows;
    oob_unavailable_reason =
        forest.is_imported()
            ? "the model is imported, and has no bags"
            : "the file differs from the training data in its order, rows, weights or groups";
  }
  // As in evaluate, new rows are weighted only if --weight is given.
  if (mode == EvaluationMode::other_rows && !source.columns.weight) weights.clear();
  call_with_file_location(table, roles, [&] { score_with_all_trees(targets); });
  if (mode == EvaluationMode::other_rows)
    ranking = rank_on_held_out_rows(forest, x, targets, weights, thread_count);
}

void ReportData::reserve_memory(tables::InputTable& table) const {
  const auto row_count = static_cast<double>(table.row_count());
  const double matrix_bytes = 8 * row_count * static_cast<double>(schema().features.size());
  const auto prediction_width = static_cast<double>(get_prediction_width(schema()));
  // Encoding loads the spilled columns in addition to the matrix. Scoring then prepares the rows,
  // and the decision boundary stores a prediction for each of its 1,600 grid points.
  double scoring_bytes = 128 * row_count + 2 * 8 * 1600 * prediction_width + 16 * kMebibyte;
  if (forest.options().quantiles) {
    // The coverage section indexes and calibrates the training rows, whichever rows it scores.
    const double unscored_row_count =
        std::max(0.0, static_cast<double>(forest.training_rows()) - row_count);
    scoring_bytes +=
        128 * unscored_row_count +
        NeighborIndex::estimate_peak_bytes(forest.model(), ThreadArena(thread_count).size());
  }
  if (!table.store().is_spilled() &&
      MemoryBudget(memory_limit.count).fits(matrix_bytes + scoring_bytes))
    return;
  table.store().spill();
  MemoryBudget(memory_limit.count)
      .require("the report", matrix_bytes + std::max(1.05 * matrix_bytes, scoring_bytes));
}

bool ReportData::score_out_of_bag(const Dataset& data) {
  const bool is_binary = first_output().classes.size() == 2;
  std::optional<OutOfBag> oob = out_of_bag(forest, data, is_binary, thread_count, memory_limit);
  if (!oob || !oob->metrics) {
    mode = EvaluationMode::training_rows;
    oob_unavailable_reason =
        oob ? oob->metrics_unavailable_reason : "every tree was trained on every row";
    return false;
  }
  mode = EvaluationMode::out_of_bag;
  metrics = *oob->metrics;
  error_curve = std::move(oob->curve);
  if (is_binary || !is_classification()) {
    append_predictions(is_binary ? oob->probabilities : oob->predictions);
  } else {
    const std::vector<double> labels = get_class_values(first_output());
    for (std::size_t row = 0; row < x.rows; ++row) {
      const std::size_t value_index = row * schema().outputs.size();
      predictions.push_back(oob->max_probabilities[value_index]);
      is_calibration_class.push_back(oob->predictions[value_index] ==
                                     labels[static_cast<std::size_t>(actual_values[row])]);
    }
  }
  return true;
}

void ReportData::score_with_all_trees(const Targets& targets) {
  metrics = forest.evaluate(x, targets, weights, thread_count);
  if (schema().task != Task::survival)
    error_curve = forest.error_curve(x, targets, weights, thread_count);
  constexpr std::size_t kBatchValues = 1 << 19;
  const std::size_t prediction_width = get_prediction_width(schema());
  const std::size_t batch_row_count = kBatchValues / prediction_width + 1;
  std::vector<double> values;
  for (std::size_t first_row = 0; first_row < x.rows; first_row += batch_row_count) {
    const MatrixView batch =
        MatrixView(x).slice(first_row, std::min(batch_row_count, x.rows - first_row));
    values.resize(batch.rows() * prediction_width);
    is_classification() ? forest.predict_proba(batch, values, thread_count)
                        : forest.predict(batch, values, thread_count);
    append_predictions(values);
  }
}

void ReportData::append_predictions(std::span<const double> values) {
  const std::size_t class_count = first_output().classes.size();
  for (const std::size_t prediction_width = get_prediction_width(schema()); !values.empty();
       values = values.subspan(prediction_width)) {
    const auto probabilities = values.first(class_count);
    const std::size_t value_index =
        class_count == 2 ? 1 : std::ranges::max_element(probabilities) - probabilities.begin();
    is_calibration_class.push_back(actual_values[predictions.size()] ==
                                   static_cast<double>(value_index));
    predictions.push_back(values[value_index]);
  }
}

std::string ReportData::format_class_label(std::size_t class_id) const {
  const std::string& name = first_output().name;
  const std::vector<std::string>& classes = first_output().classes;
  return classes.size() == 2 && !name.empty() ? name + " = " + classes[class_id]
                                              : classes[class_id];
}

std::vector<std::size_t> ReportData::sample_rows(std::size_t max_count) const {
  const std::size_t sample_count = std::min(max_count, x.rows);
  std::vector<std::size_t> row_indices;
  for (std::size_t i = 0; i < sample_count; ++i) {
    // Sample one row per stratum, at a golden-ratio offset that avoids aliasing with periodic data.
    const std::size_t first_row = i * x.rows / sample_count;
    const std::size_t end_row = (i + 1) * x.rows / sample_count;
    const auto stratum_size = static_cast<double>(end_row - first_row);
    row_indices.push_back(
        first_row + static_cast<std::size_t>(
                        stratum_size * std::fmod(static_cast<double>(i) * std::numbers::phi, 1)));
  }
  return row_indices;
}

}  // namespace weald::cli
