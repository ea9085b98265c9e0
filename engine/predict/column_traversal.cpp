#include "predict/column_traversal.hpp"

#include <algorithm>
#include <cmath>

#include "predict/keys.hpp"
#include "predict/row_predictor.hpp"
#include "util/message_format.hpp"

namespace weald {
namespace {

constexpr std::size_t kMaxColumnTraversalSplits = 24;
// Rows are padded to a multiple of this, so that the vectorized loops have no remainder.
constexpr std::size_t kRowsPerGroup = 4;

}  // namespace

bool ColumnTraversal::should_traverse(const Model& model, MatrixView x) {
  constexpr std::size_t kMinRows = 8;
  constexpr std::size_t kMaxMeanSplits = 8;
  if (x.rows() < kMinRows || !skips_unread_values(model) ||
      !model.shared_schema.get_layout().is_numeric)
    return false;
  std::size_t split_count = 0;
  for (const Tree& tree : model.trees) {
    if (tree.nodes.size() / 2 > kMaxColumnTraversalSplits || !tree.extended_splits.empty())
      return false;
    split_count += tree.nodes.size() / 2;
  }
  return split_count <= kMaxMeanSplits * model.trees.size();
}

template <Real T>
void ColumnTraversal::load_keys(const T* data, const Tree& tree,
                                std::span<const std::uint32_t> splits,
                                std::span<const std::uint32_t> rows, std::size_t padded_row_count,
                                std::uint32_t* keys) const {
  const LinkFormat link_format = model_.get_link_format();
  std::array<const T*, kMaxBlockRows> row_values;
  for (std::size_t i = 0; i < rows.size(); ++i)
    row_values[i] = data + x_.offset(first_row_ + rows[i], 0);
  std::fill(row_values.begin() + rows.size(), row_values.begin() + padded_row_count, row_values[0]);
  std::array<T, kMaxColumnTraversalSplits * kMaxBlockRows> values;
  std::size_t value_count = 0;
  for (const std::uint32_t split : splits) {
    const std::ptrdiff_t column_offset = x_.offset(0, link_format.get_feature(tree.nodes[split]));
    for (std::size_t i = 0; i < padded_row_count; i += kRowsPerGroup) {
      for (std::size_t j = i; j < i + kRowsPerGroup; ++j)
        values[value_count++] = row_values[j][column_offset];
    }
  }
  if (encode_keys(values.data(), value_count, model_.schema.rounds_to_float32, keys)) return;
  for (std::size_t i = 0; i < value_count; ++i) {
    const Node node = tree.nodes[splits[i / padded_row_count]];
    if (std::isnan(values[i])) keys[i] = link_format.is_missing_right(node) ? ~0U : 0;
    if (std::isinf(values[i])) {
      const std::uint32_t feature = link_format.get_feature(node);
      throw_infinite_value(first_row_ + rows[i % padded_row_count], feature,
                           model_.schema.features[feature]);
    }
  }
}

void ColumnTraversal::find_leaves(const Tree& tree, std::span<const std::uint32_t> rows) {
  std::array<std::uint32_t, kMaxColumnTraversalSplits + 1> split_indices;
  std::size_t split_count = 0;
  for (std::uint32_t index = 0; index < tree.nodes.size(); ++index) {
    split_indices[split_count] = index;
    split_count += static_cast<std::size_t>(tree.nodes[index].link != LinkFormat::encode_leaf());
  }
  const auto splits = std::span(split_indices).first(split_count);
  const std::size_t padded_row_count =
      (rows.size() + kRowsPerGroup - 1) / kRowsPerGroup * kRowsPerGroup;
  std::array<std::uint32_t, kMaxColumnTraversalSplits * kMaxBlockRows> keys;
  x_.visit([&](const auto* data) {
    load_keys(data, tree, splits, rows, padded_row_count, keys.data());
  });
  node_indices_.fill(0);
  const LinkFormat link_format = model_.get_link_format();
  // Parents precede their children, so one pass over the splits reaches the leaves.
  for (const std::uint32_t* split_keys = keys.data(); const std::uint32_t split : splits) {
    const Node node = tree.nodes[split];
    const std::uint32_t offset = link_format.get_offset(node);
#pragma omp simd
    for (std::size_t i = 0; i < padded_row_count; ++i) {
      const std::uint32_t step = offset + static_cast<std::uint32_t>(split_keys[i] > node.payload);
      node_indices_[i] += node_indices_[i] == split ? step : 0;
    }
    split_keys += padded_row_count;
  }
}

std::span<const LeafAssignment> ColumnTraversal::find_leaf_assignments(
    const Tree& tree, std::span<const std::uint32_t> rows) {
  find_leaves(tree, rows);
  for (std::size_t i = 0; i < rows.size(); ++i)
    assignments_[i] = {rows[i], node_indices_[i], tree.nodes[node_indices_[i]].payload};
  return std::span(assignments_).first(rows.size());
}

}  // namespace weald
