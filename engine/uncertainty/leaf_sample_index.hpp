#pragma once

// Quantile regression forests (Meinshausen, 2006). Each tree distributes a unit weight over the
// in-bag rows of the reached leaf, in proportion to their sample weights. The forest's prediction
// is the mean of the resulting weighted target distribution. LeafSampleIndex computes the quantiles
// of that distribution.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "model/model.hpp"
#include "uncertainty/leaf_cdf.hpp"
#include "util/buffer.hpp"
#include "util/thread_arena.hpp"
#include "weald/sparse.hpp"

namespace weald {

/// The in-bag rows of every leaf of a model with `quantiles`.
class LeafSampleIndex {
 public:
  LeafSampleIndex(const Model& model, const ThreadArena& arena);

  /// Writes `quantiles` with shape (n_rows, probabilities.size()): the smallest target at which
  /// the cumulative weight reaches each probability.
  void predict(const Model& model, FeatureView x, std::span<const double> probabilities,
               double* quantiles, const ThreadArena& arena) const;

 private:
  struct TreeSamples {
    /// For each node, its offset into `samples`. The last element is the sample count.
    std::vector<std::uint32_t> starts;
    Buffer<LeafSample> samples;
    std::vector<LeafCdf> cdfs{};  ///< One per large leaf.
    /// For each large leaf, by node index, its index into `cdfs`. Empty if no leaf is large.
    std::vector<std::uint32_t> cdf_indices{};
  };

  static void index_large_leaves(TreeSamples& tree_samples);
  static TreeSamples index_tree_samples(const Tree& tree, std::span<const double> weights,
                                        std::span<const std::uint32_t> ranks);

  std::vector<double> distinct_targets_;  ///< Ascending.
  std::vector<TreeSamples> trees_;
};

}  // namespace weald
