#pragma once

// Skips the trees that cannot change a row's most probable class.

#include <algorithm>
#include <cstdint>

#include "predict/aggregation.hpp"

namespace weald {

enum class EarlyStopping : std::uint8_t {
  disabled,
  /// The probabilities are those of a prefix of the trees, which has the forest's argmax.
  when_class_is_decided,
};

/// Returns the end of the group of trees that starts at `first_tree`. Rows are tested with
/// is_class_decided() between groups.
inline std::size_t get_tree_group_end(const Model& model, EarlyStopping early_stopping,
                                      std::size_t first_tree, std::size_t min_group_size) {
  const std::size_t tree_count = model.trees.size();
  if (early_stopping == EarlyStopping::disabled) return tree_count;
  // No row is decided before half of the trees have voted.
  const std::size_t group_size =
      first_tree == 0 ? tree_count / 2 + tree_count / 32 + 1 : tree_count / 16;
  return std::min(tree_count, first_tree + std::max(group_size, min_group_size));
}

/// Whether the vote `totals` of the first `voted_tree_count` trees determine the most probable
/// class of every output.
inline bool is_class_decided(const Model& model, const std::uint64_t* totals,
                             std::size_t voted_tree_count) {
  // A margin above the rounding step keeps the totals distinct in round_vote_total().
  const std::uint64_t max_change = (model.trees.size() - voted_tree_count) * Vote::kFixedPointOne +
                                   (std::uint64_t{1} << count_noise_bits(model.trees.size()));
  bool is_decided = true;
  for (const Output& output : model.schema.outputs) {
    std::uint64_t max_total = 0;
    std::uint64_t second_total = 0;
    for (const std::uint64_t* const end = totals + output.classes.size(); totals < end; ++totals) {
      second_total = std::max(second_total, std::min(max_total, *totals));
      max_total = std::max(max_total, *totals);
    }
    is_decided &= max_total - second_total > max_change;
  }
  return is_decided;
}

}  // namespace weald
