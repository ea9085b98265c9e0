#pragma once

// The weight and prediction of a node, computed in double precision from its rows.

#include <cstdint>
#include <span>
#include <vector>

#include "train/statistics/sample_view.hpp"

namespace weald {

class NodeSummary {
 public:
  explicit NodeSummary(const TrainingContext& context);

  void summarize_rows(const SampleView& sample, const NodeRows& rows);
  /// Sets the summary of one output of a node with median leaves, starting with output 0.
  void set_median(std::uint32_t output, double weight, double median, double mean_error) {
    means_[output] = median;
    error_sum_ = (output == 0 ? 0 : error_sum_) + mean_error;
    if (output == 0) weight_ = weight;
  }

  double get_weight() const { return weight_; }
  /// The labels present in the node in ascending order; in regression, the output indices.
  std::span<const std::uint32_t> get_labels() const { return labels_; }
  /// The proportion of a class, or the mean or median of an output.
  double get_mean(std::uint32_t label) const { return means_[label]; }
  /// With median leaves: the mean absolute error, averaged over the outputs.
  double get_absolute_error() const { return error_sum_ / context_.output_count; }

  /// The impurity decrease times weight, summed over the outputs, of the split whose children are
  /// this node and `right`.
  double compute_split_gain(const NodeSummary& right);

 private:
  void summarize_with_weights(const SampleView& sample, const NodeRows& rows,
                              std::size_t reference_row, auto get_weight);

  const TrainingContext& context_;
  double weight_ = 0;
  double error_sum_ = 0;
  std::vector<std::uint32_t> labels_;
  std::vector<double> means_;  ///< By label; 0 for absent classes.
  std::vector<double> left_means_;
  std::vector<double> right_means_;
};

}  // namespace weald
