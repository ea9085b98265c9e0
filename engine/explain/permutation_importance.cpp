// The OOB rows of a tree are shuffled, and each row takes the permuted feature's value from the
// cyclically next row, its donor. That changes the row's leaf only if the donor goes to the other
// child at some split on that feature. One traversal therefore finds the first such split for every
// feature, and only the permuted paths below those splits are traversed again.

#include "explain/permutation_importance.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

#include "data/bag_sampler.hpp"
#include "evaluate/leaf_loss.hpp"
#include "evaluate/oob_bias_check.hpp"
#include "explain/permutation_plan.hpp"
#include "explain/permutation_rows.hpp"
#include "explain/permuted_concordance.hpp"
#include "predict/node_evaluator.hpp"
#include "weald/error.hpp"

namespace weald {
namespace {

/// One tree's (feature, error increase) pairs, without zeros. Nullopt if the tree has no OOB rows.
using LossIncreases = std::optional<std::vector<std::pair<std::uint32_t, double>>>;

struct PermutationInputs {
  const Model& model;
  std::span<const Tree> trees;
  const EvaluationTargets& ground_truth;
  const ProgressCallback& progress;
  RowSampler sample_rows;
};

/// Per-worker state for scoring trees. T represents every value of the data exactly.
template <Real T, bool NumericOnly>
class TreePermuter {
 public:
  TreePermuter(const PermutationInputs& inputs, RowReader<T> read_rows)
      : inputs_(inputs),
        sample_rows_(inputs.sample_rows),
        read_rows_(std::move(read_rows)),
        evaluator_(inputs.model),
        loss_(inputs.model.schema, inputs.ground_truth),
        column_count_(inputs.model.schema.features.size()),
        batch_row_count_(get_batch_row_count(column_count_)),
        has_diverged_(batch_row_count_ * column_count_),
        permuted_paths_(has_diverged_.size() + 1),
        active_indices_(has_diverged_.size()) {
    if (inputs.model.schema.task == Task::survival)
      concordance_.emplace(inputs.ground_truth, column_count_);
  }

  LossIncreases compute_loss_increases(const Tree& tree) {
    Random random = Random::for_tree(inputs_.model.options.seed, tree.index, Random::kShuffle);
    sample_rows_(tree.index, random, shuffled_rows_);
    if (shuffled_rows_.empty()) return {};
    double weight_sum = 0;
    for (const std::uint32_t row : shuffled_rows_)
      weight_sum += inputs_.ground_truth.get_weight(row);
    increases_.assign(column_count_, 0);
    shuffled_rows_.push_back(shuffled_rows_.front());
    for (std::size_t first_index = 0; first_index + 1 < shuffled_rows_.size();
         first_index += batch_row_count_) {
      const auto rows = std::span(shuffled_rows_)
                            .subspan(first_index, std::min(batch_row_count_, shuffled_rows_.size() -
                                                                                 1 - first_index));
      read_rows_(shuffled_rows_, first_index, std::span(batch_values_).first(rows.size() + 1));
      const std::span paths = traverse_original_paths(tree, rows.size());
      traverse_permuted_paths(tree, paths);
      concordance_ ? record_leaves(rows, paths) : add_loss_increases(tree, rows, paths);
      for (const PermutedPath& path : paths)
        has_diverged_[path.row * column_count_ + path.feature] = 0;
    }
    const bool has_score = !concordance_ || concordance_->finish_tree(tree, increases_);
    tree.mapped_region.release();
    if (!has_score) return {};
    const double total_weight =
        concordance_ ? 1 : weight_sum * static_cast<double>(inputs_.model.schema.outputs.size());
    std::vector<std::pair<std::uint32_t, double>> increases;
    for (std::uint32_t feature = 0; feature < column_count_; ++feature) {
      if (increases_[feature] != 0)
        increases.emplace_back(feature, increases_[feature] / total_weight);
    }
    return increases;
  }

 private:
  /// The traversal state of a batch row whose value of `feature` is replaced by its donor's.
  struct PermutedPath {
    const Node* node;
    std::uint32_t row;
    std::uint32_t feature;
  };

  /// Calls advance_path(index) in rounds for each index below `active_count`. An index becomes
  /// inactive when its call returns a leaf.
  void traverse_interleaved(std::size_t active_count, auto advance_path) {
    std::iota(active_indices_.data(), active_indices_.data() + active_count, 0);
    while (active_count > 0) {
      for (const std::uint32_t index :
           std::span(active_indices_).first(std::exchange(active_count, 0))) {
        active_indices_[active_count] = index;
        active_count +=
            static_cast<std::size_t>(advance_path(index)->link != LinkFormat::encode_leaf());
      }
    }
  }

  std::span<PermutedPath> traverse_original_paths(const Tree& tree, std::size_t row_count) {
    std::ranges::fill(leaves_, tree.nodes.data());
    PermutedPath* next_path = permuted_paths_.data();
    const NodeEvaluator<NumericOnly> evaluator = evaluator_;
    traverse_interleaved(row_count, [&](std::uint32_t row) {
      const Node* const node = leaves_[row];
      std::uint32_t feature = 0;
      const Node* const child = evaluator.get_next_node(
          tree, node, [&](std::uint32_t column) { return batch_values_[row][feature = column]; });
      const Node* const donor_child = evaluator.get_next_node(
          tree, node, [&](std::uint32_t column) { return batch_values_[row + 1][column]; });
      __builtin_prefetch(child);
      std::uint16_t& has_diverged = has_diverged_[row * column_count_ + feature];
      const auto diverges = static_cast<std::uint16_t>(child != donor_child);
      *next_path = {donor_child, row, feature};
      next_path += diverges & ~has_diverged;
      has_diverged |= diverges;
      leaves_[row] = child;
      return node;
    });
    return {permuted_paths_.data(), next_path};
  }

  void traverse_permuted_paths(const Tree& tree, std::span<PermutedPath> paths) {
    const NodeEvaluator<NumericOnly> evaluator = evaluator_;
    traverse_interleaved(paths.size(), [&](std::uint32_t index) {
      PermutedPath& path = paths[index];
      const Node* const node = path.node;
      path.node = evaluator.get_next_node(tree, node, [&](std::uint32_t column) {
        return batch_values_[path.row + static_cast<std::uint32_t>(column == path.feature)][column];
      });
      __builtin_prefetch(path.node);
      return node;
    });
  }

  void add_loss_increases(const Tree& tree, std::span<const std::uint32_t> rows,
                          std::span<const PermutedPath> paths) {
    std::array<double, kMaxBatchRows> baseline_losses;
    for (std::size_t i = 0; i < rows.size(); ++i)
      baseline_losses[i] = loss_(tree, leaves_[i]->payload, rows[i]);
    for (const auto& [leaf, i, feature] : paths) {
      increases_[feature] += inputs_.ground_truth.get_weight(rows[i]) *
                             (loss_(tree, leaf->payload, rows[i]) - baseline_losses[i]);
    }
  }

  void record_leaves(std::span<const std::uint32_t> rows, std::span<const PermutedPath> paths) {
    PermutedConcordance& concordance = concordance_.value();
    const std::uint32_t first_index = concordance.get_row_count();
    for (std::size_t i = 0; i < rows.size(); ++i) concordance.add_row(rows[i], leaves_[i]->payload);
    for (const auto& [leaf, i, feature] : paths) {
      concordance.add_permuted_leaf(first_index + i, feature, leaf->payload);
    }
  }

  const PermutationInputs& inputs_;
  RowSampler sample_rows_;
  RowReader<T> read_rows_;
  const NodeEvaluator<NumericOnly> evaluator_;
  LeafLoss loss_;
  std::optional<PermutedConcordance> concordance_;  ///< Replaces `loss_` in a survival forest.
  const std::size_t column_count_;
  const std::size_t batch_row_count_;
  std::vector<std::uint32_t> shuffled_rows_;
  /// The feature values of each row of the batch, and of the last row's donor.
  std::array<const T*, kMaxBatchRows + 1> batch_values_{};
  std::array<const Node*, kMaxBatchRows> leaves_{};
  /// Shape (batch_row_count_, column_count_): 1 if the row has a PermutedPath for the feature.
  std::vector<std::uint16_t> has_diverged_;
  std::vector<PermutedPath> permuted_paths_;
  std::vector<std::uint32_t> active_indices_;
  std::vector<double> increases_;
};

template <Real T, bool NumericOnly>
std::vector<LossIncreases> permute_trees(const PermutationInputs& inputs,
                                         const RowReader<T>& read_rows, const ThreadArena& arena) {
  std::vector<LossIncreases> increases(inputs.trees.size());
  Progress progress{.trees = inputs.trees.size()};
  std::mutex progress_mutex;
  std::vector<std::unique_ptr<TreePermuter<T, NumericOnly>>> permuters(arena.size());
  arena.parallel_for(increases.size(), [&](std::size_t tree_index, std::size_t worker_index) {
    auto& permuter = permuters[worker_index];
    if (!permuter) permuter = std::make_unique<TreePermuter<T, NumericOnly>>(inputs, read_rows);
    increases[tree_index] = permuter->compute_loss_increases(inputs.trees[tree_index]);
    const std::lock_guard lock(progress_mutex);
    ++progress.trees_done;
    if (inputs.progress && !inputs.progress(progress)) throw Cancelled();
  });
  return increases;
}

template <Real T>
std::vector<LossIncreases> permute_training_rows(const PermutationInputs& inputs,
                                                 const PreparedData& data,
                                                 std::size_t chunk_row_count,
                                                 const ThreadArena& arena) {
  const RowReader<T> read_rows = make_training_row_reader<T>(data, chunk_row_count, arena);
  const bool is_numeric_only =
      std::ranges::none_of(data.columns, &EncodedColumn::has_missing) &&
      std::ranges::none_of(inputs.model.schema.features, &Feature::categorical);
  return is_numeric_only ? permute_trees<T, true>(inputs, read_rows, arena)
                         : permute_trees<T, false>(inputs, read_rows, arena);
}

/// Throws DataError if the OOB rows are not representative. Rows that are never out of bag do not
/// contribute to the result, so features that matter only for those rows could be underestimated.
void require_unbiased_oob(const Model& model, const PreparedData& data,
                          const BagSampler& bag_sampler, const EvaluationTargets& ground_truth,
                          const ThreadArena& arena) {
  // Uniform sampling is unbiased, so a single OOB row is sufficient.
  const std::size_t required_count = bag_sampler.is_weighted_bootstrap() ? data.row_count : 1;
  std::vector<bool> has_oob_prediction(data.row_count);
  std::vector<std::uint32_t> bag_counts(data.row_count);
  std::size_t scored_count = 0;
  for (std::size_t tree_index = 0; tree_index < model.trees.size() && scored_count < required_count;
       ++tree_index) {
    arena.throw_if_stopped();
    bag_sampler.sample_bag(model.trees[tree_index].index, bag_counts);
    for (std::size_t row = 0; row < data.row_count; ++row) {
      if (bag_counts[row] > 0 || has_oob_prediction[row]) continue;
      has_oob_prediction[row] = true;
      scored_count += static_cast<std::size_t>(ground_truth.get_weight(row) > 0 ||
                                               bag_sampler.is_weighted_bootstrap());
    }
  }
  const std::string reason =
      check_oob_bias(has_oob_prediction, ground_truth, data, bag_sampler, model.trees.size());
  if (!reason.empty()) throw DataError("cannot compute permutation importance, because " + reason);
}

PermutationImportance summarize_loss_increases(std::span<const LossIncreases> increases_by_tree,
                                               std::size_t feature_count) {
  PermutationImportance result{.mean = std::vector<double>(feature_count),
                               .deviation = std::vector<double>(feature_count)};
  std::vector<std::vector<double>> increases_by_feature(feature_count);
  for (const LossIncreases& increases : increases_by_tree) {
    if (!increases) continue;
    ++result.trees;
    for (const auto& [feature, increase] : *increases)
      increases_by_feature[feature].push_back(increase);
  }
  const auto tree_count = static_cast<double>(result.trees);
  for (std::size_t feature = 0; feature < feature_count; ++feature) {
    const std::vector<double>& increases = increases_by_feature[feature];
    if (increases.empty()) continue;
    const double mean = std::accumulate(increases.begin(), increases.end(), 0.0) / tree_count;
    // The increases are already squared errors, so scale them to avoid overflow when squaring.
    const double scale = std::abs(
        std::ranges::max(increases, {}, [](double increase) { return std::abs(increase); }));
    const auto get_squared_deviation = [&](double increase) {
      return (increase - mean) / scale * ((increase - mean) / scale);
    };
    double sum_of_squares =
        (tree_count - static_cast<double>(increases.size())) * get_squared_deviation(0);
    for (const double increase : increases) sum_of_squares += get_squared_deviation(increase);
    result.mean[feature] = mean;
    result.deviation[feature] = scale * std::sqrt(sum_of_squares / tree_count);
  }
  return result;
}

}  // namespace

PermutationImportance compute_oob_permutation_importance(
    const Model& model, const PreparedData& data, Bytes memory_limit,
    const ThreadArena& caller_arena, const ProgressCallback& progress, std::size_t max_tree_count) {
  const PermutationPlan plan = plan_permutation(model, data, memory_limit, caller_arena.size());
  const ThreadArena arena(static_cast<int>(plan.worker_count), caller_arena.get_stop_token());
  const BagSampler bag_sampler(data, model.options);
  bag_sampler.require_oob_rows("permutation importance");
  const EvaluationTargets ground_truth = make_evaluation_targets(data);
  require_unbiased_oob(model, data, bag_sampler, ground_truth, arena);
  PermutationInputs inputs{.model = model,
                           .trees = model.trees,
                           .ground_truth = ground_truth,
                           .progress = progress,
                           .sample_rows = make_oob_row_sampler(bag_sampler, ground_truth)};
  if (max_tree_count > 0)
    inputs.trees = inputs.trees.first(std::min(max_tree_count, inputs.trees.size()));
  return summarize_loss_increases(
      data.sparse || data.has_double_values()
          ? permute_training_rows<double>(inputs, data, plan.chunk_row_count, arena)
          : permute_training_rows<float>(inputs, data, plan.chunk_row_count, arena),
      data.columns.size());
}

PermutationImportance compute_held_out_permutation_importance(const Model& model, MatrixView x,
                                                              const Targets& targets,
                                                              std::span<const double> weights,
                                                              const ThreadArena& arena,
                                                              const ProgressCallback& progress) {
  const EvaluationTargets ground_truth =
      make_evaluation_targets(model.schema, x.rows(), targets, weights);
  const PermutationInputs inputs{
      .model = model,
      .trees = model.trees,
      .ground_truth = ground_truth,
      .progress = progress,
      .sample_rows = make_held_out_row_sampler(ground_truth, kMaxHeldOutRowsPerTree)};
  return summarize_loss_increases(
      permute_trees<double, false>(inputs, make_matrix_row_reader(x), arena), x.columns());
}

}  // namespace weald
