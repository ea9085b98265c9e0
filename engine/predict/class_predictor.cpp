#include "predict/class_predictor.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "predict/aggregation.hpp"
#include "predict/postprocessing.hpp"
#include "predict/predictor.hpp"

namespace weald {
namespace {

/// Sums the votes of one row at a time, and visits only the classes with a nonzero vote total.
class SparseVoteAccumulator {
 public:
  explicit SparseVoteAccumulator(const Model& model)
      : model_(model), totals_(get_class_count(model.schema)), probabilities_(totals_.size()) {}

  void add_leaf(const Tree& tree, std::uint32_t payload) {
    for_each_vote(tree, payload, totals_.size(),
                  [&](std::uint32_t class_index, std::uint64_t vote) {
                    if (totals_[class_index] == 0 && vote != 0)
                      voted_classes_.push_back(class_index);
                    totals_[class_index] += vote;
                  });
  }

  /// Passes the result of each output to `sink`, and resets the totals.
  void finish_row(std::size_t row, const ClassSink& sink) {
    auto remaining_classes = std::span(voted_classes_);
    std::size_t first_class = 0;
    for (std::size_t output_index = 0; output_index < model_.schema.outputs.size();
         ++output_index) {
      const std::size_t end_class =
          first_class + model_.schema.outputs[output_index].classes.size();
      const auto classes_end =
          std::partition(remaining_classes.begin(), remaining_classes.end(),
                         [&](std::uint32_t class_index) { return class_index < end_class; });
      const auto class_indices = remaining_classes.first(classes_end - remaining_classes.begin());
      const std::size_t argmax_class = normalize_votes(class_indices, first_class);
      sink(row, output_index, static_cast<std::uint32_t>(argmax_class - first_class),
           std::span(probabilities_).subspan(first_class, end_class - first_class));
      for (const std::uint32_t class_index : class_indices) probabilities_[class_index] = 0;
      remaining_classes = remaining_classes.subspan(class_indices.size());
      first_class = end_class;
    }
    voted_classes_.clear();
  }

 private:
  /// Writes the normalized totals of one output's `class_indices` to `probabilities_`, and resets
  /// those totals. Returns the index of the most probable class; ties go to the lowest index.
  std::size_t normalize_votes(std::span<const std::uint32_t> class_indices,
                              std::size_t first_class) {
    std::int64_t sum = 0;
    std::size_t argmax_class = first_class;
    for (const std::uint32_t class_index : class_indices) {
      const std::int64_t rounded_total =
          round_vote_total(std::exchange(totals_[class_index], 0), model_.trees.size());
      sum += rounded_total;
      probabilities_[class_index] = static_cast<double>(rounded_total);
      if (std::pair(probabilities_[class_index], argmax_class) >
          std::pair(probabilities_[argmax_class], std::size_t{class_index}))
        argmax_class = class_index;
    }
    for (const std::uint32_t class_index : class_indices)
      probabilities_[class_index] /= static_cast<double>(sum);
    return argmax_class;
  }

  const Model& model_;
  std::vector<std::uint64_t> totals_;  ///< Indexed by class. Reset to 0 by finish_row().
  std::vector<double> probabilities_;  ///< Indexed by class. Reset to 0 by finish_row().
  std::vector<std::uint32_t> voted_classes_;
};

void predict_with_sparse_votes(const Model& model, FeatureView x, int thread_count,
                               const ClassSink& sink) {
  constexpr std::size_t kMaxBlockPayloads = 1 << 19;
  struct WorkerState {
    std::vector<std::uint32_t> payloads;  ///< Shape (block.row_count, tree_count).
    std::optional<SparseVoteAccumulator> accumulator;
  };
  const std::size_t tree_count = model.trees.size();
  const ThreadArena arena(choose_thread_count(model, x.rows(), thread_count));
  std::vector<WorkerState> states(arena.size());
  const auto visit = [&](const RowBlock& block, std::size_t tree_index,
                         std::span<const LeafAssignment> assignments) {
    auto& [payloads, optional_accumulator] = states[block.worker_index];
    payloads.resize(block.row_count * tree_count);
    for (const LeafAssignment& assignment : assignments)
      payloads[assignment.row * tree_count + tree_index] = assignment.payload;
    if (tree_index + 1 < tree_count) return;
    auto& accumulator =
        optional_accumulator ? *optional_accumulator : optional_accumulator.emplace(model);
    for (std::size_t row = 0; row < block.row_count; ++row) {
      for (std::size_t i = 0; i < tree_count; ++i)
        accumulator.add_leaf(model.trees[i], payloads[row * tree_count + i]);
      accumulator.finish_row(block.first_row + row, sink);
    }
  };
  visit_trees(model, x, arena, visit, kMaxBlockPayloads / tree_count + 1);
}

/// Whether the expected number of votes per row is small relative to the class count. The votes per
/// leaf are estimated from the first tree.
bool has_sparse_votes(const Model& model) {
  constexpr std::size_t kMinClassCount = 64;
  const Tree& tree = model.trees.front();
  const std::size_t votes_per_leaf = 1 + tree.votes.size() / (tree.nodes.size() / 2 + 1);
  return get_class_count(model.schema) >= kMinClassCount + model.trees.size() * votes_per_leaf;
}

}  // namespace

void predict_classes(const Model& model, FeatureView x, int thread_count, const ClassSink& sink,
                     EarlyStopping early_stopping) {
  const Postprocessing& postprocessing = model.postprocessing;
  // A threshold needs the probability from all trees.
  if (!postprocessing.thresholds.empty()) early_stopping = EarlyStopping::disabled;
  const bool uses_vote_fractions =
      postprocessing.empty() || early_stopping != EarlyStopping::disabled;
  // Use sparse votes only for several rows, because predicting a single row must not allocate.
  if (x.rows() > 1 && uses_vote_fractions && has_sparse_votes(model))
    return predict_with_sparse_votes(model, x, thread_count, sink);
  const auto find_argmax = [&](std::size_t row, const double* prediction) {
    for_each_predicted_class(
        model.schema, postprocessing.thresholds, prediction,
        [&](std::size_t output_index, std::uint32_t class_id, auto probabilities) {
          sink(row, output_index, class_id, probabilities);
        });
  };
  predict_rows(model, x, thread_count, std::cref(find_argmax), early_stopping);
}

}  // namespace weald
