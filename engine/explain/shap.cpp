#include "explain/shap.hpp"

#include <algorithm>

#include "explain/row_shap_traversal.hpp"
#include "explain/tree_shap_traversal.hpp"
#include "model/unpack.hpp"
#include "predict/dense_rows.hpp"
#include "predict/row_keys.hpp"

namespace weald {
namespace {

/// Returns the maximum number of distinct features on any root-to-leaf path.
std::size_t count_max_path_features(const Model& model, const Tree& tree) {
  constexpr std::uint32_t kExitFlag = 1U << 31;
  std::vector<std::uint32_t> use_counts(model.schema.features.size());
  std::size_t distinct_count = 0;
  std::size_t max_distinct_count = 0;
  // Each stack entry is a node to enter, or kExitFlag + a feature to remove from the path.
  for (std::vector<std::uint32_t> stack{0}; !stack.empty();) {
    const std::uint32_t entry = stack.back();
    stack.pop_back();
    if (entry >= kExitFlag) {
      distinct_count -= static_cast<std::size_t>(--use_counts[entry - kExitFlag] == 0);
    } else if (tree.nodes[entry].link != LinkFormat::encode_leaf()) {
      const auto [feature, left_child] = get_split_info(tree, model.get_link_format(), entry);
      distinct_count += static_cast<std::size_t>(use_counts[feature]++ == 0);
      max_distinct_count = std::max(max_distinct_count, distinct_count);
      for (const std::uint32_t new_entry : {kExitFlag + feature, left_child + 1, left_child})
        stack.push_back(new_entry);
    }
  }
  return max_distinct_count;
}

ShapTree make_shap_tree(const Model& model, const Tree& tree) {
  const std::size_t total_class_count = get_class_count(model.schema);
  const std::vector<double> weights = compute_node_weights(model, tree);
  ShapTree shap_tree{std::vector<double>(weights.size()),
                     std::vector<double>(get_prediction_width(model.schema)),
                     {}};
  // Subtract the values of the first leaf (`shift`) before summing, to avoid loss of precision.
  const auto shift = tree.values.first(total_class_count == 0 ? shap_tree.mean.size() : 0);
  for (std::uint32_t i = 0; i < weights.size(); ++i) {
    const Node node = tree.nodes[i];
    const double node_probability = weights[i] / weights[0];
    if (node.link != LinkFormat::encode_leaf()) {
      const std::uint32_t left_child = get_split_info(tree, model.get_link_format(), i).left;
      for (const std::uint32_t child : {left_child, left_child + 1})
        shap_tree.cover_fractions[child] = weights[child] / weights[i];
    } else if (total_class_count > 0) {
      for_each_vote(tree, node.payload, total_class_count,
                    [&](std::uint32_t class_index, std::int64_t vote) {
                      shap_tree.mean[class_index] +=
                          node_probability * static_cast<double>(vote) / Vote::kFixedPointOne;
                    });
    } else {
      for (std::size_t output = 0; output < shift.size(); ++output)
        shap_tree.mean[output] +=
            node_probability * (tree.values[node.payload + output] - shift[output]);
    }
  }
  std::ranges::transform(shift, shap_tree.mean, shap_tree.mean.begin(), std::plus());
  return shap_tree;
}

/// Partitions the work into tasks of one row block and one tree group each. Tree groups let a small
/// input use many threads. The groups determine the summation order, so `group_count` depends only
/// on the model.
struct ShapTaskLayout {
  ShapTaskLayout(const Model& model, const ShapColumns& shap_columns, std::size_t row_count)
      : columns(shap_columns),
        channel_count(get_prediction_width(model.schema)),
        values_per_row(std::max<std::size_t>(columns.features.size(), 1) * channel_count),
        group_count(std::clamp<std::size_t>(kGroupedRowValues / values_per_row, 1,
                                            std::min(kMaxGroups, model.trees.size()))) {
    if (row_count <= kMaxUnblockedRows && channel_count <= RowShapTraversal::kMaxChannels) return;
    const std::size_t max_row_count = std::clamp<std::size_t>(
        kMaxTaskValues / std::max(values_per_row, model.schema.features.size()), 1, kMaxShapRows);
    const std::size_t balanced_row_count =
        (row_count - 1) / ((row_count - 1) / max_row_count + 1) + 1;
    const std::size_t lane_count = get_active_kernels().codes_per_vector / 2;
    block_row_count =
        static_cast<std::uint32_t>((balanced_row_count + lane_count - 1) / lane_count * lane_count);
  }

  // A block takes longer than this many single rows.
  static constexpr std::size_t kMaxUnblockedRows = 4;
  // These limits bound the memory of the per-task sums.
  static constexpr std::size_t kMaxGroups = 16;
  static constexpr std::size_t kGroupedRowValues = 1 << 15;
  static constexpr std::size_t kMaxTaskValues = 1 << 20;

  const ShapColumns& columns;
  std::size_t channel_count;
  std::size_t values_per_row;  ///< Of the sums, which cover only `columns`.
  std::size_t group_count;
  std::uint32_t block_row_count = 1;  ///< 1 selects RowShapTraversal.
};

/// Probabilities sum to 1, so the first class's contribution is the negated sum of the others.
void fill_first_classes(const Schema& schema, double* class_values) {
  for (const Output& output : schema.outputs) {
    for (std::size_t class_id = 1; class_id < output.classes.size(); ++class_id)
      class_values[0] -= class_values[class_id];
    class_values += output.classes.size();
  }
}

/// One block of rows, and its partial SHAP sums for each tree group.
struct ShapBlock {
  void load_rows(const Schema& schema, const DenseRowReader& reader, std::size_t first_row,
                 std::size_t loaded_row_count, const ShapTaskLayout& layout) {
    const MatrixView block_view = reader.read_block(first_row, loaded_row_count, dense_buffer);
    check_no_infinity(schema, block_view, first_row);
    row_count = loaded_row_count;
    feature_values.assign(layout.columns.features.size() * layout.block_row_count, 0);
    for (double* column_values = feature_values.data();
         const std::uint32_t feature : layout.columns.features) {
      for (std::size_t row = 0; row < row_count; ++row)
        column_values[row] = round_input(block_view(row, feature), schema.rounds_to_float32);
      column_values += layout.block_row_count;
    }
    sums.resize(layout.group_count);
  }

  void write_values(const Model& model, const ShapTaskLayout& layout, double* values) {
    std::vector<double>& total = sums.front();
    for (const auto& group_sums : std::span(sums).subspan(1))
      std::ranges::transform(total, group_sums, total.begin(), std::plus());
    const auto tree_count = static_cast<double>(model.trees.size());
    const std::size_t output_row_size = model.schema.features.size() * layout.channel_count;
    for (std::size_t row = 0; row < row_count; ++row, values += output_row_size) {
      std::fill_n(values, output_row_size, 0.0);
      std::size_t sum_index = row;
      for (const std::uint32_t feature : layout.columns.features) {
        double* const feature_channels = values + feature * layout.channel_count;
        for (std::size_t i = 0; i < layout.channel_count; ++i, sum_index += layout.block_row_count)
          feature_channels[i] = total[sum_index] / tree_count;
        if (model.schema.task == Task::classification)
          fill_first_classes(model.schema, feature_channels);
      }
    }
  }

  std::size_t row_count = 0;
  std::vector<double> dense_buffer;
  std::vector<double> feature_values;
  std::vector<std::vector<double>> sums;
};

/// The traversal of one worker, created on first use.
class ShapWorker {
 public:
  /// Calls visit(traversal) with a traversal that adds to the cleared sums of one tree group of
  /// `block`.
  void visit_traversal(const Model& model, const ShapTaskLayout& layout, ShapBlock& block,
                       std::size_t group_index, auto visit) {
    std::vector<double>& sums = block.sums[group_index];
    sums.assign(layout.values_per_row * layout.block_row_count, 0);
    if (layout.block_row_count == 1) {
      if (!row_traversal_)
        row_traversal_ = std::make_unique<RowShapTraversal>(model, layout.columns);
      row_traversal_->start_row(block.feature_values.data(), sums.data());
      return visit(*row_traversal_);
    }
    if (!block_traversal_)
      block_traversal_ =
          std::make_unique<TreeShapTraversal>(model, layout.columns, layout.block_row_count);
    block_traversal_->start_block(block.feature_values.data(), block.row_count, sums.data());
    visit(*block_traversal_);
  }

 private:
  std::unique_ptr<RowShapTraversal> row_traversal_;
  std::unique_ptr<TreeShapTraversal> block_traversal_;
};

}  // namespace

ShapForest::ShapForest(const Model& model, const ThreadArena& arena)
    : model_(model),
      columns_(model),
      trees_(model.trees.size()),
      base_values_(get_prediction_width(model.schema)) {
  std::vector<std::size_t> point_counts(trees_.size());
  arena.parallel_for(trees_.size(), [&](std::size_t tree_index, std::size_t) {
    trees_[tree_index] = make_shap_tree(model, model.trees[tree_index]);
    point_counts[tree_index] = (count_max_path_features(model, model.trees[tree_index]) + 1) / 2;
  });
  for (std::size_t tree_index = 0; tree_index < trees_.size(); ++tree_index) {
    auto& rule = rules_[point_counts[tree_index]];
    if (rule.empty()) rule = compute_gauss_legendre_rule(point_counts[tree_index]);
    trees_[tree_index].points = rule;
    std::ranges::transform(base_values_, trees_[tree_index].mean, base_values_.begin(),
                           std::plus());
  }
  for (double& value : base_values_) value /= static_cast<double>(trees_.size());
}

void ShapForest::compute_shap_values(const FeatureView& x, double* values,
                                     const ThreadArena& arena) const {
  // A batch has this many tasks per worker, so that little time is spent idle at the end of a
  // batch.
  constexpr std::size_t kTasksPerWorker = 8;
  const DenseRowReader reader(model_, x);
  if (x.rows() == 0) return;
  const ShapTaskLayout layout(model_, columns_, x.rows());
  const std::size_t block_count = (x.rows() - 1) / layout.block_row_count + 1;
  std::vector<ShapBlock> batch(
      std::min(block_count, (kTasksPerWorker * arena.size() - 1) / layout.group_count + 1));
  std::vector<ShapWorker> workers(arena.size());
  for (std::size_t first_block = 0; first_block < block_count; first_block += batch.size()) {
    batch.resize(std::min(batch.size(), block_count - first_block));
    const auto get_first_row = [&](std::size_t block_index) {
      return (first_block + block_index) * layout.block_row_count;
    };
    arena.parallel_for(batch.size(), [&](std::size_t block_index, std::size_t) {
      batch[block_index].load_rows(
          model_.schema, reader, get_first_row(block_index),
          std::min<std::size_t>(layout.block_row_count, x.rows() - get_first_row(block_index)),
          layout);
    });
    arena.parallel_for(batch.size() * layout.group_count,
                       [&](std::size_t task_index, std::size_t worker_index) {
                         const std::size_t group_index = task_index % layout.group_count;
                         workers[worker_index].visit_traversal(
                             model_, layout, batch[task_index / layout.group_count], group_index,
                             [&](auto& traversal) {
                               for (std::size_t tree_index = group_index;
                                    tree_index < trees_.size(); tree_index += layout.group_count) {
                                 arena.throw_if_stopped();
                                 traversal.add_tree(model_.trees[tree_index], trees_[tree_index]);
                               }
                             });
                       });
    arena.parallel_for(batch.size(), [&](std::size_t block_index, std::size_t) {
      batch[block_index].write_values(
          model_, layout, values + get_first_row(block_index) * x.columns() * layout.channel_count);
    });
  }
}

}  // namespace weald
