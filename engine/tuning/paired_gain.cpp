#include "tuning/paired_gain.hpp"

#include <cmath>
#include <numeric>

#include "tuning/ranking.hpp"

namespace weald {

std::optional<PairedGain> compute_paired_gain(const ScoreEstimate& challenger,
                                              const ScoreEstimate& reference, Metric metric) {
  constexpr std::size_t kMinFoldCount = 5;
  if (challenger.fold_metrics.size() != reference.fold_metrics.size()) return {};
  std::vector<double> gains;
  for (std::size_t fold = 0; fold < reference.fold_metrics.size(); ++fold) {
    const double loss = get_ranking_loss(challenger.fold_metrics[fold], metric);
    const double reference_loss = get_ranking_loss(reference.fold_metrics[fold], metric);
    const double sum = loss + reference_loss;
    if (std::isfinite(sum)) gains.push_back(sum > 0 ? (reference_loss - loss) / sum : 0);
  }
  if (gains.size() < kMinFoldCount) return {};
  const auto count = static_cast<double>(gains.size());
  const double mean = std::accumulate(gains.begin(), gains.end(), 0.0) / count;
  double sum_of_squares = 0;
  for (const double gain : gains) sum_of_squares += (gain - mean) * (gain - mean);
  return PairedGain{mean, std::sqrt(sum_of_squares / (count - 1) / count)};
}

}  // namespace weald
