#pragma once

// Error as a function of the number of trees.

#include <cstdint>
#include <vector>

#include "evaluate/evaluation_targets.hpp"
#include "evaluate/vote_buffer.hpp"
#include "predict/predictor.hpp"

namespace weald {

/// Accumulates trees in order for blocks of rows, and tracks the error after each tree. Each row's
/// loss is rounded to fixed point, so that the curve does not depend on the block boundaries.
class StagedErrorAccumulator {
 public:
  /// `value_range` is an upper bound on the absolute error of any prediction. If `vote_buffer` is
  /// not null, accumulation continues from the votes of the earlier trees that it holds.
  StagedErrorAccumulator(const Model& model, const EvaluationTargets& ground_truth,
                         double value_range, std::size_t worker_count,
                         const VoteBuffer* vote_buffer = nullptr);

  /// The number of bytes that a VoteBuffer needs for each row.
  static std::size_t get_row_size(const Schema& schema);

  /// Adds the leaf values of tree `tree_index` to the rows of `block`. Usable as a TreeVisitor.
  void add_tree(const RowBlock& block, std::size_t tree_index,
                std::span<const LeafAssignment> assignments);
  /// Predicts each row of `block` that has a vote, from the trees added so far.
  void predict_block(const RowBlock& block, const PredictionSink& sink) const;

  /// Returns the misclassification rate or mean squared error after each tree, over the rows that
  /// have a vote from that tree or an earlier one.
  std::vector<double> compute_error_curve() const;

  /// Writes the buffer's header and curve. Call after every block has visited every tree.
  void commit_buffer() const;

 private:
  static constexpr std::uint32_t kNoClass = ~0U;

  /// The change in the totals over all rows caused by one tree.
  using LossDelta = LossTotals;

  struct RowState {
    std::int64_t loss = 0;
    std::int64_t tree_count = 0;
  };

  struct alignas(64) WorkerState {
    std::vector<LossDelta> deltas;              ///< Indexed by tree.
    std::vector<std::uint64_t> votes;           ///< Shape (n_rows, n_classes).
    std::vector<std::uint32_t> argmax_classes;  ///< Shape (n_rows, n_outputs).
    std::vector<double> sums;                   ///< Shape (n_rows, n_outputs).
    std::vector<RowState> states;               ///< Indexed by row; regression only.
  };

  void start_block(const RowBlock& block);
  void for_each_row_array(const RowBlock& block, auto visit);
  LossTotals extend_curve(std::vector<double>& errors) const;
  void add_values(const RowBlock& block, std::size_t tree_index,
                  std::span<const LeafAssignment> assignments);
  void add_votes(const RowBlock& block, std::size_t tree_index,
                 std::span<const LeafAssignment> assignments);
  void update_argmax(const RowBlock& block, std::size_t tree_index, std::size_t row,
                     std::uint32_t class_index);
  double get_fixed_point_weight(std::size_t row) const {
    return ground_truth_.get_weight(row) / max_weight_ * 0x1p61;
  }

  const Model& model_;
  const EvaluationTargets& ground_truth_;
  const std::size_t output_count_;
  const std::size_t class_count_;
  const std::vector<std::uint32_t> output_by_class_;
  std::vector<std::uint32_t> class_offsets_;  ///< Index of each output's first class.
  const double value_range_;
  const double max_weight_;
  const VoteBuffer* const vote_buffer_;
  const VoteBuffer::Header previous_header_;  ///< State before the first tree of `model_`.
  std::vector<WorkerState> worker_states_;
};

}  // namespace weald
