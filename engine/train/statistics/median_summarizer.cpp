#include "train/statistics/median_summarizer.hpp"

namespace weald {
namespace {

double find_weighted_median(std::span<const WeightedTarget> targets, double total_weight) {
  // Rounding must not decide a tie: weights of 0.1 must act like weights of 1.
  constexpr double kTieTolerance = 1e-12;
  const double min_half = total_weight * (0.5 - kTieTolerance);
  const double max_half = total_weight * (0.5 + kTieTolerance);
  // Counting needs no unpredictable branch.
  std::size_t lower_rank = 0;
  std::size_t upper_rank = 0;
  double cumulative_weight = 0;
  for (const WeightedTarget& target : targets.first(targets.size() - 1)) {
    cumulative_weight += target.weight;
    lower_rank += static_cast<std::size_t>(cumulative_weight < min_half);
    upper_rank += static_cast<std::size_t>(cumulative_weight <= max_half);
  }
  return (targets[lower_rank].target + targets[upper_rank].target) / 2;
}

/// Stores the summary of `targets`, which are those of `output` in ascending order. Returns by how
/// much their median lowers their weighted absolute error, compared with `parent_median`.
double summarize_output(std::span<const WeightedTarget> targets, double parent_median,
                        std::uint32_t output, NodeSummary& summary) {
  double total_weight = 0;
  for (const WeightedTarget& target : targets) total_weight += target.weight;
  const double median = find_weighted_median(targets, total_weight);
  double error = 0;
  double gain = 0;
  for (const auto [target, weight] : targets) {
    error += weight * std::abs(target - median);
    gain += weight * compute_error_decrease(target, parent_median, median);
  }
  summary.set_median(output, total_weight, median, error / total_weight);
  return gain;
}

}  // namespace

void MedianSummarizer::summarize_node(NodeSummary& summary) {
  const auto targets = reserve_elements(targets_, node_.get_row_count());
  for (std::uint32_t output = 0; output < node_.get_output_count(); ++output) {
    for (std::size_t rank = 0; const std::uint32_t row : node_.get_rows(output)) {
      targets[rank] = {node_.get_targets(output)[rank].target, node_.get_weights()[row]};
      ++rank;
    }
    summarize_output(targets, 0, output, summary);
  }
}

double MedianSummarizer::summarize_children(std::span<const std::uint8_t> sides,
                                            std::uint32_t left_row_count,
                                            std::array<NodeSummary, 2>& summaries) {
  const auto targets = reserve_elements(targets_, node_.get_row_count());
  const auto weights = node_.get_weights();
  double gain = 0;
  for (std::uint32_t output = 0; output < node_.get_output_count(); ++output) {
    const auto node_targets = node_.get_targets(output);
    const auto rows = node_.get_rows(output);
    for (std::size_t rank = 0, right_count = 0; rank < rows.size(); ++rank) {
      const std::size_t side = sides[rows[rank]];
      const std::array indices{rank - right_count, left_row_count + right_count};
      targets[indices[side]] = {node_targets[rank].target, weights[rows[rank]]};
      right_count += side;
    }
    const double median = node_targets[node_.get_median_rank(output).rank].target;
    gain += summarize_output(targets.first(left_row_count), median, output, summaries[0]) +
            summarize_output(targets.subspan(left_row_count), median, output, summaries[1]);
  }
  // Rounding can make a zero gain slightly negative.
  return std::max(gain, 0.0);
}

}  // namespace weald
