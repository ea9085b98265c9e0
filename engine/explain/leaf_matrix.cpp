#include "explain/leaf_matrix.hpp"

#include <numeric>

namespace weald {

std::vector<std::uint32_t> LeafMatrix::copy_column(std::size_t tree_index) const {
  std::vector<std::uint32_t> column(row_count);
  for (std::size_t row = 0; row < row_count; ++row) column[row] = get_row(row)[tree_index];
  return column;
}

std::vector<std::uint32_t> count_leaf_members(std::span<const std::uint32_t> leaf_ids,
                                              std::uint32_t id_limit) {
  std::vector<std::uint32_t> counts(id_limit);
  for (const std::uint32_t leaf_id : leaf_ids) ++counts[leaf_id];
  return counts;
}

LeafMembers::LeafMembers(std::span<const std::uint32_t> leaf_ids, std::uint32_t id_limit)
    : offsets_(count_leaf_members(leaf_ids, id_limit + 1)), indices_(leaf_ids.size()) {
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  for (auto index = static_cast<std::uint32_t>(leaf_ids.size()); index-- > 0;)
    indices_[--offsets_[leaf_ids[index]]] = index;
}

}  // namespace weald
