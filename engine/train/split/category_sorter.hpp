#pragma once

// Orders the categories of a feature within a node, so that threshold search applies to them.

#include <cstdint>
#include <span>
#include <vector>

#include "train/split/candidate.hpp"
#include "train/statistics/node_statistics.hpp"
#include "util/random.hpp"

namespace weald {

/// Converts a categorical candidate feature to a numeric one by ranking the categories present in
/// the node. Only the node's in-bag rows are used, so nothing leaks into the out-of-bag score.
/// Missing values are ranked as one more category.
///
/// For two classes or one regression output, categories are ranked by mean target, which makes the
/// optimal subset a threshold split. Otherwise they are ranked along the first principal component
/// of their means.
class CategorySorter {
 public:
  explicit CategorySorter(const TrainingContext& context) : context_(context) {}

  struct Result {
    std::span<const Code> rank_to_code;  ///< Valid until the next call.
    /// The fraction of the gain that exceeds the gain expected by chance for this number of
    /// categories.
    double gain_multiplier = 1;
    /// The fraction of the target's variance along the sorting axis that is between categories, or
    /// 0 if it was not computed.
    double explained_fraction = 0;
  };

  /// Replaces each of `codes` by its category's rank. No code may exceed `max_code`.
  Result recode_as_ranks(LaneCodes codes, Code max_code, const NodeStatistics& statistics,
                         Random random);

 private:
  struct CategoryStatistics {
    double weight = 0;
    double mean = 0;
    SearchCode rank = 0;
    bool is_present = false;  ///< False between calls.
  };

  /// The value that one or more rows of a category add to a channel.
  struct Contribution {
    Code code;
    std::uint32_t channel;
    double value;
  };

  void find_present_codes(LaneCodes codes, std::size_t code_count, std::size_t row_count);
  void collect_contributions(LaneCodes codes, std::size_t code_count,
                             const NodeStatistics& statistics);
  void project_category_means();
  void compute_category_means(const NodeStatistics& statistics, Random& random);
  Result compute_penalty(const NodeStatistics& statistics) const;
  double compute_total_sum_of_squares(const NodeStatistics& statistics) const;
  void sort_present_codes();

  const TrainingContext& context_;
  std::vector<CategoryStatistics> categories_;  ///< By code.
  Buffer<Code> code_buffer_;
  std::span<Code> present_codes_;
  std::vector<double> axis_;             ///< By channel.
  std::vector<std::uint64_t> elements_;  ///< By code and plane. Zero between calls.
  Buffer<Contribution> contribution_buffer_;
  std::span<const Contribution> contributions_;
  double node_mean_ = 0;
};

}  // namespace weald
