#pragma once

// Computes the predictions, metrics and importances that the report shows.

#include <string>
#include <vector>

#include "cli/feature_ranking.hpp"
#include "cli/input/training_data.hpp"

namespace weald::cli {

/// The relation of the evaluated rows to the training data.
enum class EvaluationMode : std::uint8_t {
  out_of_bag,     ///< The training data; each row is scored by the trees for which it is OOB.
  training_rows,  ///< Data that includes the training rows; all trees score each row.
  other_rows,     ///< Any other data, which may still overlap the training data.
};

/// All data of a report except partial dependence.
struct ReportData {
  ReportData(const Forest& trained_forest, const DatasetSource& source);

  const Schema& schema() const { return forest.schema(); }
  /// Returns the model's first output, which is the only output that the charts show.
  const Output& first_output() const { return schema().outputs.front(); }
  /// Returns the class label. For two classes, which are often 0 and 1, it is prefixed with the
  /// target name.
  std::string format_class_label(std::size_t class_id) const;
  bool is_classification() const { return schema().task == Task::classification; }
  double get_weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
  /// Returns up to `max_count` row indices, spread evenly over the file.
  std::vector<std::size_t> sample_rows(std::size_t max_count) const;

  Forest forest;
  int thread_count;
  Bytes memory_limit;
  std::string file_name;
  std::string group_column;  ///< The name of the group column, if any.
  EvaluationMode mode = EvaluationMode::other_rows;
  std::string oob_unavailable_reason;  ///< Set if `mode` is training_rows.
  Matrix x;
  std::vector<double> actual_values;  ///< Target values, or class ids (NaN for an unknown label).
  std::vector<std::uint8_t> events;   ///< For a survival forest, whose `actual_values` are times.
  std::vector<double> weights;
  /// The prediction of the first output for each row, or NaN for a row that is in every bag. In
  /// classification, this is the probability of the calibration class: class 1 in binary
  /// classification, and otherwise the predicted class.
  std::vector<double> predictions;
  /// For each row, true if the actual class is the calibration class.
  std::vector<bool> is_calibration_class;
  Metrics metrics;
  std::vector<double> error_curve;
  FeatureRanking ranking;

 private:
  /// Spills `table` if needed. Throws MemoryLimitError if its rows still cannot be encoded and
  /// scored.
  void reserve_memory(tables::InputTable& table) const;
  bool score_out_of_bag(const Dataset& data);
  /// Appends the predictions in `values`, whose shape is (n_rows, n_classes) in classification and
  /// (n_rows, n_outputs) in regression.
  void append_predictions(std::span<const double> values);
  void score_with_all_trees(const Targets& targets);
};

}  // namespace weald::cli
