#pragma once

// Validates and packs a tree of another library, and restores its node indices in results.

#include <cstdint>
#include <span>

#include "model/model.hpp"
#include "weald/node_arrays.hpp"

namespace weald {

/// Throws DataError, which names `tree_index` and the node, unless `nodes` is a valid tree for
/// `schema`.
Tree import_tree(const Model& model, const NodeArrays& nodes, std::uint32_t tree_index);

/// Applies Tree::get_node_id() to `leaves`, which has shape (n_rows, n_trees).
void convert_to_node_ids(const Model& model, std::span<std::uint32_t> leaves, int thread_count);

}  // namespace weald
