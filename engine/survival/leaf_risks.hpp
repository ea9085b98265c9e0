#pragma once

// The leaf policy of a survival forest. The trainer leaves mean log-rank scores in the leaves, and
// they are replaced by risk scores once each training row's leaf is known.

#include "data/bag_sampler.hpp"
#include "data/time_axis.hpp"
#include "model/model.hpp"

namespace weald {

/// A leaf's risk is the sum of its cumulative hazard over the distinct event times of all rows.
class LeafRiskEstimator {
 public:
  LeafRiskEstimator(const PreparedData& data, const Options& options);

  /// Replaces `tree.values`. `tree` must have `row_leaves`. Thread-safe.
  void set_leaf_risks(Tree& tree) const;

 private:
  BagSampler bag_sampler_;
  TimeAxis axis_;
  /// For each time, the number of event times from it on: the terms of the sum with its hazard.
  std::vector<std::uint32_t> term_counts_;
};

}  // namespace weald
