#include "train/statistics/node_summary.hpp"

#include <algorithm>
#include <numeric>

#include "model/model.hpp"

namespace weald {
namespace {

struct WeightedMean {
  double weight;
  double mean;
};

/// Returns the total weight and the weighted mean of the targets of `rows`. get_weight(row) returns
/// a row's weight, with an integer type if the weights are sample counts.
WeightedMean compute_target_mean(const double* targets, const NodeRows& rows,
                                 std::size_t reference_row, auto get_weight) {
  const auto get_target = [=, stride = std::size_t{rows.output_count}](std::size_t row) {
    return targets[rows.sample_indices[row] * stride];
  };
  // With counts, the mean is further from the extreme targets than its rounding error.
  constexpr bool kNeedsClamping = std::is_floating_point_v<decltype(get_weight(0))>;
  const double reference_target = get_target(reference_row);
  double min_target = reference_target;
  double max_target = reference_target;
  double sum = 0;
  decltype(get_weight(0)) weight = 0;
  for (std::size_t row = 0; row < rows.row_count; ++row) {
    const double target = get_target(row);
    weight += get_weight(row);
    sum += (target - reference_target) * static_cast<double>(get_weight(row));
    min_target = std::min(min_target, target);
    max_target = std::max(max_target, target);
  }
  const double mean = reference_target + sum / static_cast<double>(weight);
  return {static_cast<double>(weight),
          kNeedsClamping ? std::clamp(mean, min_target, max_target) : mean};
}

}  // namespace

NodeSummary::NodeSummary(const TrainingContext& context)
    : context_(context),
      labels_(context.is_regression ? context.output_count : 0),
      means_(get_prediction_width(context.data.schema)) {
  std::iota(labels_.begin(), labels_.end(), 0);
}

void NodeSummary::summarize_with_weights(const SampleView& sample, const NodeRows& rows,
                                         std::size_t reference_row, auto get_weight) {
  if (context_.is_regression) {
    for (const std::uint32_t output : labels_) {
      const WeightedMean result =
          compute_target_mean(sample.targets + output, rows, reference_row, get_weight);
      weight_ = result.weight;
      means_[output] = result.mean;
    }
    return;
  }
  for (const std::uint32_t label : labels_) means_[label] = 0;
  labels_.clear();
  const int weight_bits = sample.weight_encoding.weight_bits;
  for (std::size_t output = 0; output < rows.output_count; ++output) {
    const auto statistics = get_statistics(rows, output);
    weight_ = 0;
    // Each run of one class is accumulated in a register.
    for (std::size_t row = 0; row < statistics.size();) {
      const std::uint32_t label = statistics[row] >> weight_bits;
      if (means_[label] == 0) labels_.push_back(label);
      decltype(get_weight(0)) run_weight = 0;
      for (; row < statistics.size() && statistics[row] >> weight_bits == label; ++row)
        run_weight += get_weight(row);
      means_[label] += static_cast<double>(run_weight);
      weight_ += static_cast<double>(run_weight);
    }
  }
  if (rows.output_count > 1) std::ranges::sort(labels_);
  for (const std::uint32_t label : labels_) means_[label] = std::min(means_[label] / weight_, 1.0);
}

void NodeSummary::summarize_rows(const SampleView& sample, const NodeRows& rows) {
  if (sample.weights == nullptr) {
    return summarize_with_weights(
        sample, rows, 0,
        [statistics = get_statistics(rows, 0), mask = sample.weight_encoding.get_weight_mask()](
            std::size_t row) { return std::int64_t{statistics[row] & mask}; });
  }
  const auto get_weight = [&](std::size_t row) { return sample.weights[rows.sample_indices[row]]; };
  // Summing targets relative to the row with the maximum weight keeps a low-weight outlier from
  // absorbing the other terms.
  std::size_t reference_row = 0;
  for (std::size_t row = 1; context_.is_regression && row < rows.row_count; ++row)
    reference_row = get_weight(row) > get_weight(reference_row) ? row : reference_row;
  summarize_with_weights(sample, rows, reference_row, get_weight);
}

double NodeSummary::compute_split_gain(const NodeSummary& right) {
  left_means_.clear();
  right_means_.clear();
  const auto add_label = [&](std::uint32_t label) {
    left_means_.push_back(means_[label]);
    right_means_.push_back(right.means_[label]);
  };
  for (const std::uint32_t label : labels_) add_label(label);
  for (const std::uint32_t label : right.labels_) {
    if (!context_.is_regression && means_[label] == 0) add_label(label);
  }
  return compute_impurity_decrease(context_.criterion, {weight_, left_means_},
                                   {right.weight_, right_means_});
}

}  // namespace weald
