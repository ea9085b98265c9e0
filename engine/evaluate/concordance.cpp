#include "evaluate/concordance.hpp"

#include <algorithm>
#include <cmath>

#include "weald/metrics.hpp"

namespace weald {
namespace {

/// Weights by rank, in a Fenwick tree.
class RankWeights {
 public:
  explicit RankWeights(std::size_t rank_count) : weights_(rank_count), sums_(rank_count + 1) {}

  void add_weight(std::uint32_t rank, double weight) {
    total_ += weight;
    weights_[rank] += weight;
    for (std::size_t i = rank + 1; i < sums_.size(); i += i & (0 - i)) sums_[i] += weight;
  }

  double get_total() const { return total_; }

  /// The weight of the lower ranks, plus half that of `rank`.
  double sum_lower_weights(std::uint32_t rank) const {
    double sum = weights_[rank] / 2;
    for (std::uint32_t i = rank; i > 0; i &= i - 1) sum += sums_[i];
    return sum;
  }

 private:
  std::vector<double> weights_;
  std::vector<double> sums_;
  double total_ = 0;
};

}  // namespace

ConcordanceScorer::ConcordanceScorer(const SurvivalRows& rows)
    : weights_(rows.weights), axis_(rows.times, rows.events, rows.weights) {
  for (const double weight : weights_) max_weight_ = std::max(max_weight_, weight);
}

double ConcordanceScorer::compute_index(std::span<const std::uint32_t> risk_ranks,
                                        std::size_t rank_count) const {
  // When an event is scored, `survivors` holds exactly the rows that are known to outlast it.
  RankWeights survivors(rank_count);
  double concordant_weight = 0;
  double comparable_weight = 0;
  for (std::size_t time_index = axis_.size(); time_index-- > 0;) {
    for (const std::uint32_t row : axis_.get_censored_rows(time_index))
      survivors.add_weight(risk_ranks[row], weights_[row]);
    for (const std::uint32_t row : axis_.get_event_rows(time_index)) {
      // Scaling one factor keeps the product of two small weights from underflowing.
      const double weight = weights_[row] / max_weight_;
      concordant_weight += weight * survivors.sum_lower_weights(risk_ranks[row]);
      comparable_weight += weight * survivors.get_total();
    }
    for (const std::uint32_t row : axis_.get_event_rows(time_index))
      survivors.add_weight(risk_ranks[row], weights_[row]);
  }
  return comparable_weight > 0 ? std::min(concordant_weight / comparable_weight, 1.0)
                               : Metrics::none;
}

void ConcordanceAccumulator::add_rows(std::span<const double> times,
                                      std::span<const std::uint8_t> events,
                                      std::span<const double> risks,
                                      std::span<const double> weights) {
  for (std::size_t row = 0; row < risks.size(); ++row) {
    if (std::isnan(risks[row])) continue;
    rows_.add_row(times[row], events[row], weights.empty() ? 1 : weights[row]);
    risks_.push_back(risks[row]);
  }
}

double ConcordanceAccumulator::compute_index() const {
  const ConcordanceScorer scorer(rows_);
  const DenseRanks risks = compute_dense_ranks(risks_);
  return scorer.compute_index(risks.ranks, risks.distinct_values.size());
}

}  // namespace weald
