#pragma once

// The loss of permutation importance in a survival forest. Concordance is not a sum over rows, so
// it is computed once all rows of a tree have their leaves.

#include <cstdint>
#include <span>
#include <vector>

#include "evaluate/evaluation_targets.hpp"

namespace weald {

/// Collects the original and the permuted leaves of one tree's scored rows.
class PermutedConcordance {
 public:
  PermutedConcordance(const EvaluationTargets& ground_truth, std::size_t feature_count)
      : ground_truth_(ground_truth), changes_by_feature_(feature_count) {}

  /// Appends `row`, whose unpermuted leaf has `payload`.
  void add_row(std::uint32_t row, std::uint32_t payload) {
    rows_.push_back(row);
    payloads_.push_back(payload);
  }
  std::uint32_t get_row_count() const { return static_cast<std::uint32_t>(rows_.size()); }
  /// Records the leaf of the row that was added at `index`, when `feature` is permuted.
  void add_permuted_leaf(std::uint32_t index, std::uint32_t feature, std::uint32_t payload) {
    changes_by_feature_[feature].push_back({index, payload});
  }

  /// Sets each feature's decrease in the concordance of `tree`, and clears the rows. Returns false
  /// if no pair of them is comparable.
  bool finish_tree(const Tree& tree, std::span<double> decreases);

 private:
  struct LeafChange {
    std::uint32_t index;
    std::uint32_t payload;
  };

  const EvaluationTargets& ground_truth_;
  std::vector<std::uint32_t> rows_;
  std::vector<std::uint32_t> payloads_;
  std::vector<std::vector<LeafChange>> changes_by_feature_;
};

}  // namespace weald
