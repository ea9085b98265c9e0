// Ordering k categories by the target fits k - 1 parameters, so even noise explains about
// (k - 1) / (n - 1) of the variance of n rows. Importances omit that fraction of a split's gain,
// except for as much as a numeric feature gains by chance.

#include "train/tree/chance_gain.hpp"

#include <algorithm>
#include <array>

namespace weald {
namespace {

// The constants are fitted so that noise categories score somewhat below continuous noise.
// A split may always keep the gain of this many parameters.
constexpr double kUndiscountedParameterCount = 2.5;
// A noise feature that beats the other candidates explains this multiple of its expected variance.
constexpr double kSelectionFactor = 1.15;
// A random order fits no parameters. It gains slightly more than a numeric feature's fixed order,
// whose chance association with the target the splits above have already used.
constexpr double kRandomOrderDiscount = 0.3;
// Up to this row count, reading the rows barely changes the result. Most nodes are that small.
constexpr std::uint32_t kMaxUnreadRowCount = 12;

/// Kish's design effect: the factor by which unequal weights inflate the variance of a mean.
double compute_design_effect(const SampleView& sample, const NodeRows& rows) {
  const std::uint32_t weight_mask = sample.weight_encoding.get_weight_mask();
  std::uint64_t sum = 0;
  std::uint64_t sum_of_squares = 0;
  for (const std::uint32_t statistic : get_statistics(rows, 0)) {
    const std::uint32_t weight = statistic & weight_mask;
    sum += weight;
    sum_of_squares += std::uint64_t{weight} * weight;
  }
  // Real weights may all round to 0.
  if (sum == 0) return 1;
  return rows.row_count * static_cast<double>(sum_of_squares) / static_cast<double>(sum) /
         static_cast<double>(sum);
}

/// The fraction of the regression targets' variance that is between the two children. Rows count
/// with their rounded weights.
double compute_split_explained_fraction(const SampleView& sample, const NodeRows& rows,
                                        std::uint32_t left_row_count) {
  const std::uint32_t weight_mask = sample.weight_encoding.get_weight_mask();
  const auto statistics = get_statistics(rows, 0);
  double between_sum_of_squares = 0;
  double total_sum_of_squares = 0;
  for (std::size_t output = 0; output < rows.output_count; ++output) {
    const auto get_target = [&](std::size_t row) {
      return sample.targets[std::size_t{rows.sample_indices[row]} * rows.output_count + output];
    };
    // Subtracting one of the targets avoids cancellation.
    const double origin = get_target(0);
    const auto sum_rows = [&](std::size_t first_row, std::size_t end_row) {
      std::array<double, 3> moments{};
      for (std::size_t row = first_row; row < end_row; ++row) {
        const double weight = std::max(statistics[row] & weight_mask, 1U);
        const double value = get_target(row) - origin;
        moments = {moments[0] + weight, moments[1] + weight * value,
                   moments[2] + weight * value * value};
      }
      return moments;
    };
    const auto [left_weight, left_sum, left_squares] = sum_rows(0, left_row_count);
    const auto [right_weight, right_sum, right_squares] = sum_rows(left_row_count, rows.row_count);
    const double weight = left_weight + right_weight;
    const double difference = left_sum / left_weight - right_sum / right_weight;
    between_sum_of_squares += difference * difference * left_weight * right_weight / weight;
    total_sum_of_squares +=
        left_squares + right_squares - (left_sum + right_sum) * (left_sum + right_sum) / weight;
  }
  return total_sum_of_squares > 0 ? between_sum_of_squares / total_sum_of_squares : 0;
}

}  // namespace

std::uint16_t estimate_chance_fraction(const TrainingContext& context, const NodeSplit& node_split,
                                       const SampleView& sample, const NodeRows& rows) {
  const double category_count = node_split.present_category_count;
  const double row_count = rows.row_count;
  // Two categories have one split, like a binary numeric feature.
  if (category_count <= 2) return 0;
  double chance_fraction = (category_count - 2) / (row_count - 2);
  if (context.options.splitter == Splitter::random) {
    chance_fraction *= kRandomOrderDiscount;
  } else {
    chance_fraction *= kSelectionFactor;
    double explained_fraction = node_split.explained_fraction;
    if (rows.row_count > kMaxUnreadRowCount) {
      // The design effect applies to large categories, and not to those of a single row.
      chance_fraction *=
          1 + (compute_design_effect(sample, rows) - 1) * (1 - category_count / row_count);
      if (explained_fraction <= 0 && context.is_regression)
        explained_fraction =
            compute_split_explained_fraction(sample, rows, node_split.left_row_count);
    }
    if (explained_fraction <= 0) explained_fraction = 1;
    chance_fraction =
        std::min(chance_fraction, explained_fraction - kUndiscountedParameterCount / row_count) /
        explained_fraction;
  }
  return static_cast<std::uint16_t>(std::clamp(chance_fraction * MutableSplit::kChanceFractionOne,
                                               0.0, MutableSplit::kChanceFractionOne - 1));
}

}  // namespace weald
