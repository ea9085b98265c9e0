#pragma once

// Computes and stores leaf predictions.

#include <cstdint>
#include <vector>

#include "train/statistics/node_summary.hpp"
#include "train/tree/mutable_tree.hpp"
#include "train/tree/pending_node.hpp"

namespace weald {

/// Appends a node's prediction to a tree's `values` or `votes`.
class LeafWriter {
 public:
  LeafWriter(const TrainingContext& context, MutableTree& tree);

  /// Sets the leaf data of node `node_index`.
  void write_leaf(std::uint32_t node_index, std::uint32_t row_count, const NodeSummary& summary,
                  const MonotonicBounds& bounds) {
    MutableNode& node = tree_.nodes[node_index];
    node.payload =
        context_.is_regression ? write_values(summary, bounds) : write_votes(summary, bounds);
    node.row_count = row_count;
    node.weight = summary.get_weight();
  }

 private:
  struct ClassProbability {
    std::uint32_t label;
    double probability;
  };

  // write_values() and write_votes() return the leaf's payload.
  std::uint32_t write_values(const NodeSummary& summary, const MonotonicBounds& bounds);
  std::uint32_t write_votes(const NodeSummary& summary, const MonotonicBounds& bounds);
  void apply_hard_voting();

  const TrainingContext& context_;
  MutableTree& tree_;
  std::vector<std::uint32_t> label_to_output_;
  std::vector<ClassProbability> probabilities_;
};

}  // namespace weald
