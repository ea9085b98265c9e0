#include "explain/decision_paths.hpp"

#include <array>
#include <numeric>
#include <utility>

namespace weald {
namespace {

struct ParentLink {
  std::uint32_t parent = 0;
  std::uint32_t path_length = 1;
};

/// The links are indexed by node id, and hold node ids.
std::vector<ParentLink> compute_parent_links(const Tree& tree, LinkFormat link_format) {
  std::vector<ParentLink> parent_links(tree.nodes.size());
  for (std::uint32_t i = 0; i < tree.nodes.size(); ++i) {
    if (tree.nodes[i].link == LinkFormat::encode_leaf()) continue;
    const std::uint32_t left_child = get_split_info(tree, link_format, i).left;
    const std::uint32_t id = tree.get_node_id(i);
    for (const std::uint32_t child : {left_child, left_child + 1})
      parent_links[tree.get_node_id(child)] = {id, parent_links[id].path_length + 1};
  }
  return parent_links;
}

/// A path that is being written backwards, from its leaf to the root.
struct PathCursor {
  const ParentLink* parent_links;  ///< The links of the path's tree.
  std::int64_t root_index;         ///< The forest-wide index of that tree's root.
  std::int64_t* end;               ///< End of the part of the path that is not yet written.
  std::uint32_t node;
};

/// Advances all `cursors` by one node in each round, so that their cache misses overlap.
void write_paths(std::span<PathCursor> cursors) {
  while (!cursors.empty()) {
    std::size_t active_count = 0;
    for (const auto [parent_links, root_index, end, node] : cursors) {
      end[-1] = root_index + node;
      cursors[active_count] = {parent_links, root_index, end - 1, parent_links[node].parent};
      active_count += static_cast<std::size_t>(node != 0);
    }
    cursors = cursors.first(active_count);
  }
}

}  // namespace

DecisionPaths build_decision_paths(const Model& model, std::span<const std::uint32_t> leaves,
                                   const ThreadArena& arena) {
  constexpr std::size_t kRowsPerTask = 256;
  constexpr std::size_t kInterleavedPathCount = 64;
  const std::size_t tree_count = model.trees.size();
  const std::size_t row_count = leaves.size() / tree_count;
  std::vector<std::vector<ParentLink>> parent_links(tree_count);
  arena.parallel_for(tree_count, [&](std::size_t tree_index, std::size_t) {
    parent_links[tree_index] =
        compute_parent_links(model.trees[tree_index], model.get_link_format());
  });

  DecisionPaths paths{
      .starts = std::vector<std::int64_t>(row_count + 1), .nodes = {}, .first_node = {0}};
  for (const Tree& tree : model.trees)
    paths.first_node.push_back(paths.first_node.back() + std::ssize(tree.nodes));
  for (std::size_t index = 0; index < leaves.size(); ++index) {
    paths.starts[index / tree_count + 1] +=
        parent_links[index % tree_count][leaves[index]].path_length;
  }
  std::partial_sum(paths.starts.begin(), paths.starts.end(), paths.starts.begin());
  paths.nodes.resize(paths.starts.back());
  arena.parallel_for_ranges(
      row_count, kRowsPerTask, [&](std::size_t begin, std::size_t end, std::size_t) {
        std::array<PathCursor, kInterleavedPathCount> cursors;
        std::size_t cursor_count = 0;
        std::int64_t* path_end = paths.nodes.data() + paths.starts[begin];
        for (std::size_t row = begin; row < end; ++row) {
          for (std::size_t tree_index = 0; tree_index < tree_count; ++tree_index) {
            const std::uint32_t leaf = leaves[row * tree_count + tree_index];
            path_end += parent_links[tree_index][leaf].path_length;
            cursors[cursor_count++] = {parent_links[tree_index].data(),
                                       paths.first_node[tree_index], path_end, leaf};
            if (cursor_count == cursors.size())
              write_paths(std::span(cursors).first(std::exchange(cursor_count, 0)));
          }
        }
        write_paths(std::span(cursors).first(cursor_count));
      });
  return paths;
}

}  // namespace weald
