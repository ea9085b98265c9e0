#include "uncertainty/leaf_sample_index.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>

#include "data/bag_sampler.hpp"
#include "data/dense_ranks.hpp"
#include "predict/predictor.hpp"
#include "uncertainty/stored_targets.hpp"
#include "util/file_checks.hpp"
#include "util/message_format.hpp"

namespace weald {
namespace {

using LeafSamples = std::span<const LeafSample>;

// A leaf with more samples gets a LeafCdf for binary search, so that leaf size barely affects
// prediction time.
constexpr std::size_t kMaxScannedSamples = 256;

struct ReachedLeaf {
  LeafSamples samples;
  const LeafCdf* cdf = nullptr;  ///< Null for a leaf with at most kMaxScannedSamples samples.
};

/// Accumulates one row's sample weights by target rank. A two-level bitmap enumerates the ranks in
/// order without sorting.
class TargetDistribution {
 public:
  explicit TargetDistribution(std::size_t rank_count)
      : weights_(rank_count),
        rank_bits_(rank_count / kWordBits + 1),
        word_bits_(rank_bits_.size() / kWordBits + 1) {}

  void add_leaf(const ReachedLeaf& leaf) {
    if (leaf.cdf != nullptr) return large_leaves_.push_back(leaf.cdf);
    for (const auto [rank, weight] : leaf.samples) {
      weights_[rank] += weight;
      rank_bits_[rank / kWordBits] |= std::uint64_t{1} << rank % kWordBits;
      word_bits_[rank / kWordBits / kWordBits] |= std::uint64_t{1} << rank / kWordBits % kWordBits;
    }
  }

  /// Builds the CDF of the added leaves for find_quantile_rank(), and resets the accumulator.
  void finish_row() {
    finished_large_leaves_.swap(large_leaves_);
    large_leaves_.clear();
    ranks_.clear();
    cumulative_weights_.clear();
    double total_weight = 0;
    for (std::size_t group_index = 0; group_index < word_bits_.size(); ++group_index) {
      consume_set_bits(word_bits_, group_index, [&](std::size_t word_index) {
        consume_set_bits(rank_bits_, word_index, [&](std::size_t rank) {
          ranks_.push_back(rank);
          cumulative_weights_.push_back(total_weight += std::exchange(weights_[rank], 0));
        });
      });
    }
  }

  std::size_t find_quantile_rank(double quantile) {
    // Weights are floats, so allow for rounding when the CDF equals `quantile` exactly.
    constexpr double kToleranceFactor = 1 - 0x1p-22;
    if (!finished_large_leaves_.empty())
      return search_rank(quantile == 1 ? 1 : quantile * kToleranceFactor);
    if (quantile == 1) return ranks_.back();
    return ranks_[std::ranges::lower_bound(cumulative_weights_, quantile * kToleranceFactor *
                                                                    cumulative_weights_.back()) -
                  cumulative_weights_.begin()];
  }

 private:
  static constexpr std::size_t kWordBits = 64;

  /// Returns the lowest sample rank at which the cumulative weight reaches `fraction` of the total.
  std::size_t search_rank(double fraction) {
    std::size_t min_rank = ranks_.empty() ? weights_.size() : ranks_.front();
    std::size_t max_rank = ranks_.empty() ? 0 : ranks_.back();
    double total_weight = cumulative_weights_.empty() ? 0 : cumulative_weights_.back();
    for (const LeafCdf* cdf : finished_large_leaves_) {
      min_rank = std::min<std::size_t>(min_rank, cdf->get_min_rank());
      max_rank = std::max<std::size_t>(max_rank, cdf->get_max_rank());
      total_weight += cdf->get_total_weight();
    }
    if (fraction == 1) return max_rank;
    while (min_rank < max_rank) {
      const std::size_t middle_rank = std::midpoint(min_rank, max_rank);
      const bool is_reached = compute_cumulative_weight(middle_rank) >= fraction * total_weight;
      is_reached ? max_rank = middle_rank : min_rank = middle_rank + 1;
    }
    return min_rank;
  }

  double compute_cumulative_weight(std::size_t rank) const {
    const std::size_t rank_count = std::ranges::upper_bound(ranks_, rank) - ranks_.begin();
    double sum = rank_count == 0 ? 0 : cumulative_weights_[rank_count - 1];
    for (const LeafCdf* cdf : finished_large_leaves_) sum += cdf->get_cumulative_weight(rank);
    return sum;
  }

  static void consume_set_bits(std::vector<std::uint64_t>& words, std::size_t word_index,
                               auto visit) {
    for (std::uint64_t bits = std::exchange(words[word_index], 0); bits != 0; bits &= bits - 1)
      visit(word_index * kWordBits + std::countr_zero(bits));
  }

  std::vector<double> weights_;
  std::vector<std::uint64_t> rank_bits_;
  std::vector<std::uint64_t> word_bits_;
  std::vector<std::size_t> ranks_;
  std::vector<double> cumulative_weights_;

  std::vector<const LeafCdf*> large_leaves_;           ///< Added since the last finish_row().
  std::vector<const LeafCdf*> finished_large_leaves_;  ///< Set by finish_row().
};

}  // namespace

LeafSampleIndex::LeafSampleIndex(const Model& model, const ThreadArena& arena)
    : trees_(model.trees.size()) {
  const PreparedData data = load_stored_targets(model);
  DenseRanks targets = compute_dense_ranks(data.targets);
  distinct_targets_ = std::move(targets.distinct_values);

  const BagSampler bag_sampler(data, model.options);
  arena.parallel_for(trees_.size(), [&](std::size_t tree_index, std::size_t) {
    const Buffer<std::uint32_t> bag_counts(data.row_count);
    const Buffer<double> weights(data.row_count);
    bag_sampler.sample_bag(model.trees[tree_index].index, bag_counts.span());
    bag_sampler.compute_sample_weights(bag_counts.span(), weights.span());
    trees_[tree_index] = index_tree_samples(model.trees[tree_index], weights.span(), targets.ranks);
  });
}

LeafSampleIndex::TreeSamples LeafSampleIndex::index_tree_samples(
    const Tree& tree, std::span<const double> weights, std::span<const std::uint32_t> ranks) {
  const Buffer<std::uint32_t> in_bag_rows(weights.size() + 1);
  std::size_t in_bag_count = 0;
  for (std::uint32_t row = 0; row < weights.size(); ++row) {
    in_bag_rows[in_bag_count] = row;
    in_bag_count += static_cast<std::size_t>(weights[row] > 0);
  }
  TreeSamples tree_samples{std::vector<std::uint32_t>(tree.nodes.size() + 1),
                           Buffer<LeafSample>(in_bag_count)};
  std::vector<std::uint32_t>& starts = tree_samples.starts;
  std::vector<double> leaf_weights(tree.nodes.size());
  for (const std::uint32_t row : in_bag_rows.span().first(in_bag_count)) {
    ++starts[tree.row_leaves[row]];
    leaf_weights[tree.row_leaves[row]] += weights[row];
  }
  const auto nonempty_leaf_count = starts.size() - std::ranges::count(starts, 0);
  check_field_equals("the number of a tree's leaves with an in-bag row", nonempty_leaf_count,
                     tree.nodes.size() / 2 + 1);
  // Each leaf is filled backwards, which turns its end offset into its start offset.
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (const std::uint32_t row : in_bag_rows.span().first(in_bag_count)) {
    const std::uint32_t leaf = tree.row_leaves[row];
    tree_samples.samples[--starts[leaf]] = {ranks[row],
                                            static_cast<float>(weights[row] / leaf_weights[leaf])};
  }
  index_large_leaves(tree_samples);
  return tree_samples;
}

void LeafSampleIndex::index_large_leaves(TreeSamples& tree_samples) {
  for (std::size_t node = 0; node + 1 < tree_samples.starts.size(); ++node) {
    const std::size_t begin = tree_samples.starts[node];
    const std::size_t end = tree_samples.starts[node + 1];
    if (end - begin <= kMaxScannedSamples) continue;
    tree_samples.cdf_indices.resize(tree_samples.starts.size());
    tree_samples.cdf_indices[node] = static_cast<std::uint32_t>(tree_samples.cdfs.size());
    tree_samples.cdfs.emplace_back(tree_samples.samples.span().subspan(begin, end - begin));
  }
}

void LeafSampleIndex::predict(const Model& model, FeatureView x,
                              std::span<const double> probabilities, double* quantiles,
                              const ThreadArena& arena) const {
  constexpr std::size_t kMaxBlockTraversals = 1 << 19;
  constexpr std::size_t kLeafPrefetchDistance = 8;
  struct WorkerState {
    std::vector<ReachedLeaf> leaves;  ///< Shape (block.row_count, tree_count).
    std::optional<TargetDistribution> distribution;
  };
  const std::size_t tree_count = trees_.size();
  std::vector<WorkerState> worker_states(arena.size());
  const auto finish_block = [&](const RowBlock& block, WorkerState& worker_state) {
    TargetDistribution& distribution =
        worker_state.distribution ? *worker_state.distribution
                                  : worker_state.distribution.emplace(distinct_targets_.size());
    for (std::size_t row = 0; row < block.row_count; ++row) {
      arena.throw_if_stopped();
      for (std::size_t leaf_index = row * tree_count; leaf_index < (row + 1) * tree_count;
           ++leaf_index) {
        __builtin_prefetch(worker_state.leaves[leaf_index + kLeafPrefetchDistance].samples.data());
        distribution.add_leaf(worker_state.leaves[leaf_index]);
      }
      distribution.finish_row();
      for (double* next_quantile = quantiles + (block.first_row + row) * probabilities.size();
           const double quantile : probabilities)
        *next_quantile++ = distinct_targets_[distribution.find_quantile_rank(quantile)];
    }
  };
  const auto visit = [&](const RowBlock& block, std::size_t tree_index,
                         std::span<const LeafAssignment> assignments) {
    WorkerState& worker_state = worker_states[block.worker_index];
    if (tree_index == 0)
      worker_state.leaves.resize(block.row_count * tree_count + kLeafPrefetchDistance);
    const auto& [starts, samples, cdfs, cdf_indices] = trees_[tree_index];
    for (const LeafAssignment& assignment : assignments) {
      const std::size_t begin = starts[assignment.leaf];
      const std::size_t sample_count = starts[assignment.leaf + 1] - begin;
      worker_state.leaves[assignment.row * tree_count + tree_index] = {
          {samples.data() + begin, sample_count},
          sample_count > kMaxScannedSamples ? &cdfs[cdf_indices[assignment.leaf]] : nullptr};
    }
    if (tree_index + 1 == tree_count) finish_block(block, worker_state);
  };
  visit_trees(model, x, arena, visit, kMaxBlockTraversals / tree_count + 1);
}

}  // namespace weald
