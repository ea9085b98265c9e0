#pragma once

// A view of the class probabilities, classes and weights of one output.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>

#include "evaluate/evaluation_targets.hpp"

namespace weald {

class OutputVotes {
 public:
  /// `probabilities` has shape (n_rows, n_classes), with the classes of all outputs.
  OutputVotes(const Schema& schema, std::size_t output_index, std::span<const double> probabilities,
              const EvaluationTargets& ground_truth)
      : schema_(schema),
        output_index_(output_index),
        probabilities_(probabilities),
        ground_truth_(ground_truth) {
    for (const Output& output : std::span(schema.outputs).first(output_index))
      first_class_ += output.classes.size();
  }

  std::size_t get_class_count() const { return schema_.outputs[output_index_].classes.size(); }

  /// Calls visit(probabilities, actual class id, weight) for each row that has a prediction and a
  /// positive weight. The weights are scaled by a power of 2, so that the largest is near 1.
  void for_each_row(auto visit) const {
    const std::size_t row_width = weald::get_class_count(schema_);
    const std::size_t class_count = get_class_count();
    const std::size_t output_count = schema_.outputs.size();
    const std::span weights = ground_truth_.weights;
    const double weight_unit =
        weights.empty() ? 1 : std::ldexp(1.0, std::ilogb(std::ranges::max(weights)));
    for (std::size_t row = 0; row < ground_truth_.row_count; ++row) {
      const auto probabilities =
          probabilities_.subspan(row * row_width + first_class_, class_count);
      const double weight = ground_truth_.get_weight(row) / weight_unit;
      if (weight > 0 && !std::isnan(probabilities.front()))
        visit(probabilities, ground_truth_.classes[row * output_count + output_index_], weight);
    }
  }

 private:
  const Schema& schema_;
  std::size_t output_index_;
  std::size_t first_class_ = 0;
  std::span<const double> probabilities_;
  const EvaluationTargets& ground_truth_;
};

}  // namespace weald
