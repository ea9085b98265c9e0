#include "predict/tree_visit.hpp"

#include <numeric>
#include <vector>

#include "predict/row_predictor.hpp"

namespace weald {
namespace {

void select_trees(const Model& model, const TraversalFilter& filter, std::size_t row,
                  std::vector<std::size_t>& tree_indices, std::vector<Tree>& selected_trees) {
  tree_indices.clear();
  selected_trees.clear();
  for (std::size_t tree_index = 0; tree_index < model.trees.size(); ++tree_index) {
    if (!filter(tree_index, row)) continue;
    tree_indices.push_back(tree_index);
    // Copy only the fields that traversal needs, because copying the `storage` shared_ptr is slow.
    const Tree& tree = model.trees[tree_index];
    selected_trees.push_back({.nodes = tree.nodes,
                              .extended_splits = tree.extended_splits,
                              .categories = tree.categories});
  }
}

}  // namespace

void visit_row_by_row(const Model& model, const RowBlock& block,
                      const std::function<MatrixView(std::size_t row)>& get_row,
                      const TraversalFilter& filter, const TreeVisitor& visit) {
  const std::size_t tree_count = model.trees.size();
  std::vector<LeafAssignment> assignments(tree_count * block.row_count);
  std::vector<std::uint32_t> assignment_counts(tree_count);
  std::vector<std::uint32_t> leaves(tree_count);
  std::vector<std::size_t> tree_indices(tree_count);
  std::iota(tree_indices.begin(), tree_indices.end(), 0);
  std::vector<Tree> selected_trees;
  for (std::uint32_t row = 0; row < block.row_count; ++row) {
    if (filter) select_trees(model, filter, block.first_row + row, tree_indices, selected_trees);
    const std::span<const Tree> traversed_trees = filter ? selected_trees : model.trees;
    find_row_leaves(model, traversed_trees, get_row(block.first_row + row), block.first_row + row,
                    leaves.data());
    for (std::size_t i = 0; i < tree_indices.size(); ++i) {
      assignments[tree_indices[i] * block.row_count + assignment_counts[tree_indices[i]]++] = {
          row, leaves[i], traversed_trees[i].nodes[leaves[i]].payload};
    }
  }
  for (std::size_t tree_index = 0; tree_index < tree_count; ++tree_index) {
    visit(block, tree_index,
          std::span(assignments)
              .subspan(tree_index * block.row_count, assignment_counts[tree_index]));
  }
}

}  // namespace weald
