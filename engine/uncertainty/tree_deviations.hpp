#pragma once

// The deviations of the trees' predictions from their mean, for a few rows at a time.

#include <cstdint>
#include <span>
#include <vector>

#include "model/model.hpp"

namespace weald {

/// A matrix with a row for each tree, and a column for each predicted value of each input row. A
/// calibration is linearized at the forest's vote fractions (the delta method).
class TreeDeviations {
 public:
  explicit TreeDeviations(const Model& model) : model_(model) {}

  /// The number of input rows whose deviations stay in cache; at least 1.
  static std::size_t get_max_row_count(const Model& model);
  static double estimate_bytes(const Model& model);

  /// payloads[tree index * stride + row] is the payload of a row's leaf.
  void compute(const std::uint32_t* payloads, std::size_t stride, std::size_t row_count);

  const double* get_row(std::size_t tree_index) const {
    return &values_[tree_index * means_.size()];
  }
  /// It is exactly 0 if all trees agree.
  double get_standard_deviation(std::size_t column) const { return standard_deviations_[column]; }

 private:
  void read_leaves(const std::uint32_t* payloads, std::size_t stride, std::size_t row_count);
  void subtract_means();
  void linearize_calibration(std::size_t first_column);

  const Model& model_;
  std::vector<double> values_;
  std::vector<double> means_;
  std::vector<double> standard_deviations_;
};

}  // namespace weald
