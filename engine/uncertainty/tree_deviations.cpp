#include "uncertainty/tree_deviations.hpp"

#include <algorithm>
#include <cmath>

#include "predict/postprocessing.hpp"

namespace weald {

std::size_t TreeDeviations::get_max_row_count(const Model& model) {
  constexpr std::size_t kMaxColumns = 64;
  return std::max<std::size_t>(kMaxColumns / get_prediction_width(model.schema), 1);
}

double TreeDeviations::estimate_bytes(const Model& model) {
  return static_cast<double>(sizeof(double) * model.trees.size() * get_max_row_count(model) *
                             get_prediction_width(model.schema));
}

void TreeDeviations::compute(const std::uint32_t* payloads, std::size_t stride,
                             std::size_t row_count) {
  const std::size_t width = get_prediction_width(model_.schema);
  read_leaves(payloads, stride, row_count);
  subtract_means();
  for (std::size_t row = 0; row < row_count && !model_.postprocessing.calibrations.empty(); ++row)
    linearize_calibration(row * width);
  standard_deviations_.assign(means_.size(), 0);
  for (std::size_t tree_index = 0; tree_index < model_.trees.size(); ++tree_index) {
    const double* const deviations = get_row(tree_index);
    for (std::size_t column = 0; column < means_.size(); ++column)
      standard_deviations_[column] += deviations[column] * deviations[column];
  }
  for (double& value : standard_deviations_)
    value = std::sqrt(value / static_cast<double>(model_.trees.size() - 1));
}

void TreeDeviations::read_leaves(const std::uint32_t* payloads, std::size_t stride,
                                 std::size_t row_count) {
  const std::size_t width = get_prediction_width(model_.schema);
  const bool has_votes = !has_numeric_outputs(model_.schema.task);
  means_.resize(row_count * width);
  values_.assign(model_.trees.size() * means_.size(), 0);
  double* values = values_.data();
  for (const Tree& tree : model_.trees) {
    for (std::size_t row = 0; row < row_count; ++row, values += width) {
      if (!has_votes) {
        for (std::size_t output = 0; output < width; ++output)
          values[output] = tree.values[payloads[row] + output];
        continue;
      }
      for_each_vote(tree, payloads[row], width, [&](std::uint32_t class_index, std::uint64_t vote) {
        values[class_index] = static_cast<double>(vote) / Vote::kFixedPointOne;
      });
    }
    if (&tree != &model_.trees.back()) payloads += stride;
  }
}

void TreeDeviations::subtract_means() {
  // Sums are relative to the first tree, so that equal predictions have no rounding error.
  const std::size_t column_count = means_.size();
  std::ranges::fill(means_, 0);
  for (std::size_t offset = 0; offset < values_.size(); offset += column_count) {
    for (std::size_t column = 0; column < column_count; ++column)
      means_[column] += values_[offset + column] - values_[column];
  }
  for (std::size_t column = 0; column < column_count; ++column)
    means_[column] = values_[column] + means_[column] / static_cast<double>(model_.trees.size());
  for (std::size_t offset = 0; offset < values_.size(); offset += column_count) {
    for (std::size_t column = 0; column < column_count; ++column)
      values_[offset + column] -= means_[column];
  }
}

// A calibrated probability p[k] is proportional to (f[k] + offset)^exponent, so with
// u[k] = df[k] / (f[k] + offset), its differential is exponent p[k] (u[k] - sum of p[j] u[j]).
void TreeDeviations::linearize_calibration(std::size_t first_column) {
  const auto& calibrations = model_.postprocessing.calibrations;
  const double* const fractions = &means_[first_column];
  std::vector<double> probabilities(get_prediction_width(model_.schema));
  apply_calibration(model_.schema, calibrations, fractions, probabilities.data());
  for (std::size_t offset = first_column; offset < values_.size(); offset += means_.size()) {
    double* const deviations = &values_[offset];
    for (std::size_t output = 0, begin = 0; output < calibrations.size(); ++output) {
      const std::size_t end = begin + model_.schema.outputs[output].classes.size();
      double weighted_sum = 0;
      for (std::size_t index = begin; index < end; ++index) {
        deviations[index] /= fractions[index] + calibrations[output].offset;
        weighted_sum += probabilities[index] * deviations[index];
      }
      for (std::size_t index = begin; index < end; ++index) {
        deviations[index] = calibrations[output].exponent * probabilities[index] *
                            (deviations[index] - weighted_sum);
      }
      begin = end;
    }
  }
}

}  // namespace weald
