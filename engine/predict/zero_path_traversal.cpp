#include "predict/zero_path_traversal.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace weald {

ZeroPathTraversal::ZeroPathTraversal(const Model& model, const CompressedSparseMatrix& csr)
    : csr_(csr),
      evaluator_(model),
      link_format_(model.get_link_format()),
      prediction_width_(get_prediction_width(model.schema)),
      first_depths_(model.schema.features.size(), kNone) {}

std::size_t ZeroPathTraversal::choose_block_row_count(const Model& model,
                                                      const CompressedSparseMatrix& csr,
                                                      std::size_t worker_count) {
  // Each block indexes most zero paths of each tree, so blocks are as large as the memory for the
  // totals and the traversal state allows.
  constexpr std::size_t kMaxBlockBytes = 2 << 20;
  const std::size_t max_row_count =
      kMaxBlockBytes / (sizeof(double) * get_prediction_width(model.schema) + 32) + 1;
  return choose_even_block_row_count(csr.get_outer_size(), max_row_count, worker_count);
}

bool ZeroPathTraversal::should_traverse(const Model& model, const CompressedSparseMatrix& csr,
                                        std::size_t row_count) {
  // Costs relative to one step of an ordinary traversal.
  constexpr double kIndexedSplitCost = 5;
  constexpr double kVisitedPathCost = 12;
  constexpr double kEntryCost = 0.6;
  // Sampling a row costs as much as predicting it with a few trees.
  const std::size_t sample_count = std::min<std::size_t>(csr.get_outer_size(), 16);
  const Tree& tree = model.trees.front();
  const ValueEvaluator evaluator(model);
  const LinkFormat link_format = model.get_link_format();
  double step_count = 0;
  double path_cost = 0;
  for (std::size_t i = 0; i < sample_count; ++i) {
    const std::size_t row = i * csr.get_outer_size() / sample_count;
    const auto columns = csr.get_indices(row);
    const auto get_value = [&](std::uint32_t column) {
      const auto entry = std::ranges::lower_bound(columns, column);
      return entry != columns.end() && *entry == column
                 ? csr.get_values(row)[entry - columns.begin()]
                 : 0;
    };
    double path_count = 1;
    for (std::uint32_t node = 0; tree.nodes[node].link != LinkFormat::encode_leaf(); ++step_count) {
      const std::uint32_t zero_child = evaluator.find_child(tree, node, 0);
      node = evaluator.find_child(tree, node,
                                  get_value(get_split_info(tree, link_format, node).feature));
      path_count += static_cast<double>(node != zero_child);
    }
    path_cost += path_count * (kVisitedPathCost + kEntryCost * static_cast<double>(columns.size()));
  }
  return (step_count - path_cost) * static_cast<double>(row_count) >
         kIndexedSplitCost * static_cast<double>(sample_count * tree.nodes.size()) / 2;
}

std::uint32_t ZeroPathTraversal::index_zero_path(const Tree& tree, std::uint32_t node) {
  path_.clear();
  while (tree.nodes[node].link != LinkFormat::encode_leaf()) {
    const SplitInfo split = get_split_info(tree, link_format_, node);
    const std::uint32_t zero_child = evaluator_.find_child(tree, node, 0);
    path_.push_back({node, split.feature, kNone, {2 * split.left + 1 - zero_child, kNone}});
    node = zero_child;
  }
  for (auto depth = static_cast<std::uint32_t>(path_.size()); depth-- > 0;)
    path_[depth].next_depth = std::exchange(first_depths_[path_[depth].feature], depth);
  return node;
}

inline std::uint32_t ZeroPathTraversal::find_exit_depth(const Tree& tree, std::uint32_t row) const {
  const auto columns = csr_.get_indices(first_row_ + row);
  const auto values = csr_.get_values(first_row_ + row);
  std::uint32_t exit_depth = kNone;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    for (std::uint32_t depth = first_depths_[columns[i]]; depth < exit_depth;
         depth = path_[depth].next_depth) {
      if (evaluator_.find_child(tree, path_[depth].node, values[i]) == path_[depth].exit.node)
        exit_depth = depth;
    }
  }
  return exit_depth;
}

std::span<const LeafAssignment> ZeroPathTraversal::find_leaf_assignments(
    const Tree& tree, std::span<const std::uint32_t> rows) {
  assignments_.clear();
  if (rows.empty()) return assignments_;
  next_list_entries_.resize(rows.size());
  std::iota(next_list_entries_.begin(), next_list_entries_.end(), 1);
  next_list_entries_.back() = kNone;
  for (pending_lists_ = {{0, 0}}; !pending_lists_.empty();) {
    const RowList list = pending_lists_.back();
    pending_lists_.pop_back();
    const std::uint32_t leaf = index_zero_path(tree, list.node);
    for (std::uint32_t next_entry = list.head; next_entry != kNone;) {
      const std::uint32_t entry = std::exchange(next_entry, next_list_entries_[next_entry]);
      const std::uint32_t exit_depth = path_.empty() ? kNone : find_exit_depth(tree, rows[entry]);
      if (exit_depth == kNone) {
        assignments_.push_back({rows[entry], leaf, tree.nodes[leaf].payload});
      } else {
        next_list_entries_[entry] = std::exchange(path_[exit_depth].exit.head, entry);
      }
    }
    for (const PathSplit& split : path_) {
      first_depths_[split.feature] = kNone;
      if (split.exit.head != kNone) pending_lists_.push_back(split.exit);
    }
  }
  return assignments_;
}

}  // namespace weald
