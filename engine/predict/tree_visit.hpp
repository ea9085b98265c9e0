#pragma once

// Visitor interface for algorithms that need the leaf of each row in each tree, not only the sum.

#include <cstdint>
#include <functional>
#include <span>

#include "model/model.hpp"
#include "weald/matrix.hpp"

namespace weald {

struct LeafAssignment {
  std::uint32_t row;  ///< Relative to the block.
  std::uint32_t leaf;
  std::uint32_t payload;  ///< Node::payload of the leaf.
};

/// A contiguous range of rows for which one worker traverses all trees in order.
struct RowBlock {
  std::size_t worker_index;
  std::size_t first_row;
  std::size_t row_count;
};

/// Returns the largest block size of at most `max_block_row_count` that distributes `row_count`
/// rows evenly over `worker_count` workers.
inline std::size_t choose_even_block_row_count(std::size_t row_count,
                                               std::size_t max_block_row_count,
                                               std::size_t worker_count) {
  const std::size_t block_count =
      ((row_count - 1) / (max_block_row_count * worker_count) + 1) * worker_count;
  return (row_count - 1) / block_count + 1;
}

/// Receives the leaf assignments of a block's rows in tree `tree_index`, in unspecified order.
using TreeVisitor = std::function<void(const RowBlock& block, std::size_t tree_index,
                                       std::span<const LeafAssignment>)>;

/// Returns whether `row` should traverse tree `tree_index`. An empty filter accepts all pairs.
using TraversalFilter = std::function<bool(std::size_t tree_index, std::size_t row)>;

/// Visits a block with too few rows or too many columns for the BlockPredictor. The result of
/// `get_row` must remain valid until the next call to `get_row`.
void visit_row_by_row(const Model& model, const RowBlock& block,
                      const std::function<MatrixView(std::size_t row)>& get_row,
                      const TraversalFilter& filter, const TreeVisitor& visit);

}  // namespace weald
