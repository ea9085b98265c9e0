#include "predict/zero_path_index.hpp"

#include <algorithm>
#include <numeric>

#include "predict/aggregation.hpp"

namespace weald {

std::uint32_t ZeroPathIndex::find_leaf_payload(const Tree& tree, auto get_value) const {
  const LinkFormat link_format = model_.get_link_format();
  std::uint32_t node = 0;
  while (tree.nodes[node].link != LinkFormat::encode_leaf()) {
    node = evaluator_.find_child(tree, node,
                                 get_value(get_split_info(tree, link_format, node).feature));
  }
  return tree.nodes[node].payload;
}

ZeroPathIndex::ZeroPathIndex(const Model& model) : model_(model), evaluator_(model) {
  CompressedSparseMatrix features_by_tree;
  for (const Tree& tree : model.trees) {
    zero_payloads_.push_back(find_leaf_payload(tree, [&](std::uint32_t feature) {
      features_by_tree.indices.push_back(feature);
      return 0.0;
    }));
    features_by_tree.offsets.push_back(features_by_tree.indices.size());
  }
  features_by_tree.values.resize(features_by_tree.indices.size());
  std::vector<std::uint32_t> tree_order(model.trees.size());
  std::iota(tree_order.begin(), tree_order.end(), 0);
  trees_by_feature_ = transpose_sparse(features_by_tree, tree_order, model.schema.features.size());
}

bool ZeroPathIndex::skips_most_trees(const CompressedSparseMatrix& rows) const {
  // A single traversal costs about as much as this many interleaved ones.
  constexpr std::size_t kTraversalCost = 3;
  const std::size_t sample_count = std::min<std::size_t>(rows.get_outer_size(), 16);
  std::size_t traversal_count = 0;
  for (std::size_t i = 0; i < sample_count; ++i) {
    for (const std::uint32_t column : rows.get_indices(i * rows.get_outer_size() / sample_count))
      traversal_count += trees_by_feature_.get_indices(column).size();
  }
  return kTraversalCost * traversal_count < sample_count * model_.trees.size();
}

void ZeroPathIndex::predict_row(std::span<const std::uint32_t> columns,
                                std::span<const double> dense_row,
                                std::vector<std::uint32_t>& payloads,
                                std::span<double> prediction) const {
  const std::vector<Tree>& trees = model_.trees;
  payloads = zero_payloads_;
  for (const std::uint32_t column : columns) {
    for (const std::uint32_t tree_index : trees_by_feature_.get_indices(column)) {
      payloads[tree_index] = find_leaf_payload(
          trees[tree_index], [=](std::uint32_t feature) { return dense_row[feature]; });
    }
  }
  for (std::size_t output_index = 0; output_index < prediction.size(); ++output_index) {
    double sum = 0;
    for (std::size_t i = 0; i < trees.size(); ++i)
      sum += trees[i].values[payloads[i] + output_index];
    prediction[output_index] = sum;
  }
  convert_sums_to_means(prediction.data(), prediction.size(), trees.size(), prediction.data());
}

}  // namespace weald
