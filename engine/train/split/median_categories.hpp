#pragma once

// Orders the categories of a candidate feature for absolute error.

#include <cstdint>

#include "train/split/candidate_encoder.hpp"
#include "train/statistics/sorted_targets.hpp"

namespace weald {

/// Passes the targets' ranks to CategorySorter, so that outliers affect neither the order of the
/// categories nor their penalty. No order is certain to contain the best subset by absolute error,
/// so `options.exact` also tries every subset of a few categories.
class MedianCategoryRanker {
 public:
  MedianCategoryRanker(const TrainingContext& context, const SortedTargets& node,
                       CandidateEncoder& encoder, NodeStatistics& statistics)
      : context_(context), node_(node), encoder_(encoder), statistics_(statistics) {}

  /// Must be called whenever `node` has loaded other rows. `limits` has search weights.
  void start_node(const ChildLimits& limits) {
    limits_ = limits;
    has_statistics_ = false;
  }

  /// See CandidateEncoder::rank_categories().
  void rank_categories(Candidate& candidate, LaneCodes codes, const Random& node_random);

 private:
  void load_rank_statistics();
  std::uint32_t find_best_subset(LaneCodes codes, std::uint32_t category_count) const;

  const TrainingContext& context_;
  const SortedTargets& node_;
  CandidateEncoder& encoder_;
  NodeStatistics& statistics_;
  ChildLimits limits_{};
  bool has_statistics_ = false;
  SampleView rank_sample_;
  RowBuffer row_buffer_;
  Buffer<double> midranks_;  ///< By row and output.
};

}  // namespace weald
