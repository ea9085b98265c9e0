#include "uncertainty/neighbor_index.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

namespace weald {
namespace {

// The neighbors sampled for one row from all trees. The sampling error then adds about 0.4% to the
// pinball loss at the quantile 0.05.
constexpr std::size_t kSamplesPerRow = 500;

/// Returns the minimum number of entries in a window. The pinball loss varies by a few percent
/// between 16 and 64. Few trees need larger windows to reach enough distinct rows.
std::uint32_t choose_window_size(std::size_t tree_count, std::size_t entry_count) {
  return static_cast<std::uint32_t>(
      std::clamp<std::size_t>(entry_count / 4, 1, 24 + 96 / tree_count));
}

}  // namespace

/// One worker's scratch buffers. The loops have no data-dependent branches, which would be
/// mispredicted for every other row or node.
class NeighborIndex::TreeIndexer {
 public:
  TreeIndexer(const Model& model, const BagSampler& bag_sampler)
      : model_(model),
        bag_sampler_(bag_sampler),
        bag_counts_(model.training_row_count),
        is_in_bag_(model.training_row_count),
        weights_(model.training_row_count) {}

  TreeNeighbors index_tree(std::size_t tree_index, OobMask& oob_mask) {
    const Tree& tree = model_.trees[tree_index];
    bag_sampler_.sample_bag(tree.index, bag_counts_.span());
    std::ranges::transform(bag_counts_.span(), is_in_bag_.data(),
                           [](std::uint32_t count) { return count > 0; });
    oob_mask.record_bag(tree_index, is_in_bag_.span());

    // Multiples of the golden ratio are evenly spread for any number of trees.
    constexpr std::size_t kGoldenPhase = 40503;
    const auto phase = static_cast<std::uint16_t>((tree_index + 1) * kGoldenPhase);
    list_bag_rows(phase);
    TreeNeighbors neighbors{Buffer<std::uint32_t>(bag_rows_.size()),
                            Buffer<NeighborWindow>(tree.values.size()), phase};
    const std::uint32_t window_size = choose_window_size(model_.trees.size(), bag_rows_.size());
    list_nodes(tree);
    compute_node_ranges(tree, window_size);
    for (const std::uint32_t leaf : leaves_)
      neighbors.windows[tree.nodes[leaf].payload] = make_window(ranges_[leaf], window_size);

    // A window may hold only one end of a leaf. Each tree starts at another row, so that this does
    // not bias the windows if the rows are sorted by target.
    const auto first_row_offset =
        static_cast<std::ptrdiff_t>(bag_rows_.size() * phase >> kPhaseBits);
    std::rotate(bag_rows_.begin(), bag_rows_.begin() + first_row_offset, bag_rows_.end());
    for (const std::uint32_t row : bag_rows_)
      neighbors.entries[ranges_[tree.row_leaves[row]].subtree.begin++] = row;
    return neighbors;
  }

 private:
  struct NodeRanges {
    NeighborWindow subtree;  ///< The entries of the node's rows; may be empty.
    NeighborWindow bounds;   ///< `subtree` of the nearest ancestor, or self, that fills a window.
  };

  /// Fills `bag_rows_` by systematic resampling of the bag's weights. If those are counts whose sum
  /// is at most the row count, each row occurs exactly that often.
  void list_bag_rows(std::uint16_t phase) {
    const std::span<const std::uint32_t> counts = bag_counts_.span();
    const std::uint64_t draw_count = std::accumulate(counts.begin(), counts.end(), std::uint64_t{});
    const std::size_t entry_count = std::min<std::size_t>(draw_count, counts.size());
    // Each row is written at its first entry, where the next row overwrites it if it has none.
    bag_rows_.assign(entry_count + 1, 0);
    if (!bag_sampler_.has_real_weights() && entry_count == draw_count) {
      for (std::uint32_t row = 0, offset = 0; row < counts.size(); offset += counts[row++])
        bag_rows_[offset] = row;
    } else {
      bag_sampler_.compute_sample_weights(counts, weights_.span());
      const double total_weight = std::accumulate(weights_.data(), &weights_[counts.size()], 0.0);
      double offset = (phase + 0.5) / (1 << kPhaseBits);
      for (std::uint32_t row = 0; row < counts.size(); ++row) {
        bag_rows_[std::min(static_cast<std::size_t>(offset), entry_count)] = row;
        offset += weights_[row] / total_weight * static_cast<double>(entry_count);
      }
    }
    bag_rows_.pop_back();
    for (std::uint32_t max_row = 0; std::uint32_t & row : bag_rows_)
      row = max_row = std::max(max_row, row);
  }

  void list_nodes(const Tree& tree) {
    splits_.resize(tree.nodes.size());
    leaves_.resize(tree.nodes.size());
    std::uint32_t leaf_count = 0;
    for (std::uint32_t node = 0; node < tree.nodes.size(); ++node) {
      splits_[node - leaf_count] = leaves_[leaf_count] = node;
      leaf_count += static_cast<std::uint32_t>(tree.nodes[node].link == LinkFormat::encode_leaf());
    }
    splits_.resize(tree.nodes.size() - leaf_count);
    leaves_.resize(leaf_count);
  }

  /// Relies on children following their parent in `tree.nodes`.
  void compute_node_ranges(const Tree& tree, std::uint32_t window_size) {
    const LinkFormat link_format = model_.get_link_format();
    ranges_.assign(tree.nodes.size(), {});
    for (const std::uint32_t row : bag_rows_) ++ranges_[tree.row_leaves[row]].subtree.size;
    for (std::size_t i = splits_.size(); i-- > 0;) {
      const std::uint32_t left = get_split_info(tree, link_format, splits_[i]).left;
      ranges_[splits_[i]].subtree.size =
          ranges_[left].subtree.size + ranges_[left + 1].subtree.size;
    }
    ranges_[0].bounds = ranges_[0].subtree;
    for (const std::uint32_t split : splits_) {
      const NodeRanges parent = ranges_[split];
      std::uint32_t begin = parent.subtree.begin;
      for (NodeRanges& child :
           std::span(ranges_).subspan(get_split_info(tree, link_format, split).left, 2)) {
        const std::uint32_t size = child.subtree.size;
        const std::uint32_t mask = size >= window_size ? ~0U : 0;
        child = {{begin, size},
                 {(begin & mask) | (parent.bounds.begin & ~mask),
                  (size & mask) | (parent.bounds.size & ~mask)}};
        begin += size;
      }
    }
  }

  static NeighborWindow make_window(NodeRanges leaf, std::uint32_t window_size) {
    const std::uint32_t size = std::max(leaf.subtree.size, window_size);
    const std::uint32_t left_extension =
        std::min((size - leaf.subtree.size) / 2, leaf.subtree.begin - leaf.bounds.begin);
    return {
        std::min(leaf.subtree.begin - left_extension, leaf.bounds.begin + leaf.bounds.size - size),
        size};
  }

  const Model& model_;
  const BagSampler& bag_sampler_;
  Buffer<std::uint32_t> bag_counts_;
  Buffer<std::uint8_t> is_in_bag_;
  Buffer<double> weights_;
  std::vector<std::uint32_t> bag_rows_;
  std::vector<std::uint32_t> splits_;  ///< Node indices, ascending.
  std::vector<std::uint32_t> leaves_;
  std::vector<NodeRanges> ranges_;  ///< Indexed by node.
};

NeighborIndex::NeighborIndex(const Model& model, const BagSampler& bag_sampler, OobMask& oob_mask,
                             const ThreadArena& arena)
    : samples_per_tree_((kSamplesPerRow - 1) / model.trees.size() + 1),
      step_per_entry_((std::uint64_t{1} << kOffsetFractionBits) / samples_per_tree_),
      trees_(model.trees.size()) {
  std::vector<std::optional<TreeIndexer>> indexers(arena.size());
  arena.parallel_for(trees_.size(), [&](std::size_t tree_index, std::size_t worker_index) {
    std::optional<TreeIndexer>& indexer = indexers[worker_index];
    trees_[tree_index] =
        (indexer ? *indexer : indexer.emplace(model, bag_sampler)).index_tree(tree_index, oob_mask);
  });
}

void NeighborIndex::relabel_entries(std::span<const std::uint32_t> labels,
                                    const ThreadArena& arena) {
  arena.parallel_for(trees_.size(), [&](std::size_t tree_index, std::size_t) {
    for (std::uint32_t& entry : trees_[tree_index].entries.span()) entry = labels[entry];
  });
}

}  // namespace weald
