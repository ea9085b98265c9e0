#pragma once

// Helpers for comparing sparse input with the equivalent dense matrix.

#include <vector>

#include "weald/weald.hpp"

namespace weald::test {

template <Real T, class Index>
struct CompressedMatrix {
  CompressedMatrix(MatrixView x, bool use_csr) : dense(x), is_csr(use_csr) {
    for (std::size_t outer_index = 0; outer_index < (use_csr ? x.rows() : x.columns());
         ++outer_index) {
      for (std::size_t inner_index = 0; inner_index < (use_csr ? x.columns() : x.rows());
           ++inner_index) {
        const double value = use_csr ? x(outer_index, inner_index) : x(inner_index, outer_index);
        // Also store a few explicit zeros.
        if (value == 0 && (outer_index + inner_index) % 97 != 0) continue;
        values.push_back(static_cast<T>(value));
        indices.push_back(static_cast<Index>(inner_index));
      }
      offsets.push_back(static_cast<Index>(values.size()));
    }
  }

  SparseView get_view() const {
    return is_csr ? SparseView::by_rows(values, indices, offsets, dense.rows(), dense.columns())
                  : SparseView::by_columns(values, indices, offsets, dense.rows(), dense.columns());
  }

  MatrixView dense;
  bool is_csr;
  std::vector<T> values;
  std::vector<Index> indices;
  std::vector<Index> offsets{0};
};

/// Returns the concatenated fields of all nodes. Tests compare these fields instead of model files,
/// because sparse storage has a different data fingerprint.
inline std::vector<double> flatten_trees(const Forest& forest) {
  std::vector<double> fields;
  for (std::size_t tree_index = 0; tree_index < forest.tree_count(); ++tree_index) {
    for (const TreeNode& node : forest.tree(tree_index)) {
      fields.insert(fields.end(), {1.0 * node.left, 1.0 * node.feature, node.threshold,
                                   node.missing_left ? 1.0 : 0.0, node.weight});
      fields.insert(fields.end(), node.value.begin(), node.value.end());
    }
  }
  return fields;
}

}  // namespace weald::test
