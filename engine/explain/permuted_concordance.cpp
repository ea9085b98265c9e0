#include "explain/permuted_concordance.hpp"

#include <cmath>
#include <utility>

#include "evaluate/concordance.hpp"

namespace weald {

bool PermutedConcordance::finish_tree(const Tree& tree, std::span<double> decreases) {
  const DenseRanks leaf_risks = compute_dense_ranks(tree.values);
  const std::size_t rank_count = leaf_risks.distinct_values.size();
  SurvivalRows rows;
  std::vector<std::uint32_t> risk_ranks;
  for (const std::uint32_t row : rows_) {
    rows.add_row(ground_truth_.values[row], ground_truth_.events[row],
                 ground_truth_.get_weight(row));
    risk_ranks.push_back(leaf_risks.ranks[payloads_[risk_ranks.size()]]);
  }
  const ConcordanceScorer scorer(rows);
  const double original_index = scorer.compute_index(risk_ranks, rank_count);
  for (std::size_t feature = 0; feature < decreases.size(); ++feature) {
    const std::vector<LeafChange> changes = std::exchange(changes_by_feature_[feature], {});
    if (changes.empty()) continue;
    for (const auto [index, payload] : changes) risk_ranks[index] = leaf_risks.ranks[payload];
    decreases[feature] = original_index - scorer.compute_index(risk_ranks, rank_count);
    for (const LeafChange change : changes)
      risk_ranks[change.index] = leaf_risks.ranks[payloads_[change.index]];
  }
  rows_.clear();
  payloads_.clear();
  return !std::isnan(original_index);
}

}  // namespace weald
