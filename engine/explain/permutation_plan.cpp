#include "explain/permutation_plan.hpp"

#include <cmath>

#include "util/memory_budget.hpp"

namespace weald {

PermutationPlan plan_permutation(const Model& model, const PreparedData& data, Bytes memory_limit,
                                 std::size_t max_worker_count) {
  data.mapped_region.release();
  const MemoryBudget budget(memory_limit.count, count_heap_bytes(data));
  const auto row_count = static_cast<double>(data.row_count);
  const auto feature_count = static_cast<double>(data.columns.size());
  const auto batch_row_count = static_cast<double>(get_batch_row_count(data.columns.size()));
  // `shared_bytes` covers the targets, the OOB bias check, and each tree's loss increases for the
  // features that it uses.
  double shared_bytes = kMebibyte + 3 * count_row_array_bytes(data) + 12 * row_count;
  double worker_bytes = 12 * row_count + (32 * batch_row_count + 8) * feature_count + kMebibyte / 4;
  // PermutedConcordance sorts a tree's OOB rows, and records a leaf for each permuted path, of
  // which a row has at most about log2(row_count) / 2.
  if (model.schema.task == Task::survival)
    worker_bytes += 24 * feature_count +
                    row_count * (48 + 4 * std::min(feature_count, std::log2(row_count) / 2));
  double max_tree_bytes = 0;
  for (const Tree& tree : model.trees) {
    shared_bytes += 64 + 32 * std::min(feature_count, static_cast<double>(tree.nodes.size()) / 2);
    // A read may map a huge page beyond each end of a tree or a column.
    if (tree.mapped_region.is_mapped())
      max_tree_bytes =
          std::max(max_tree_bytes, static_cast<double>(get_memory_size(tree)) + 2 * kMebibyte);
  }
  worker_bytes += max_tree_bytes;
  const double row_bytes = data.sparse ? 0 : feature_count * (data.has_double_values() ? 8 : 4);
  const auto mapped_bytes = static_cast<double>(data.mapped_region.size_bytes());
  const auto estimate_bytes = [&](std::size_t worker_count) {
    return shared_bytes + static_cast<double>(worker_count) * worker_bytes;
  };
  if (budget.fits(estimate_bytes(max_worker_count) + mapped_bytes + row_count * row_bytes))
    return {max_worker_count, 0};

  const auto column_bytes = static_cast<double>(
      std::ranges::max(data.columns, {}, &EncodedColumn::get_byte_size).get_byte_size());
  worker_bytes += std::min(mapped_bytes, column_bytes + kMappedWindowBytes + 4 * kMebibyte);
  // Decoding a chunk reads every column, so limit the number of chunks by a minimum chunk size.
  const double min_chunk_row_count = std::ceil(row_count / 64 / batch_row_count) * batch_row_count;
  worker_bytes += (min_chunk_row_count + 1) * row_bytes;
  budget.require("permutation importance", estimate_bytes(1));
  std::size_t worker_count = max_worker_count;
  while (!budget.fits(estimate_bytes(worker_count))) --worker_count;
  if (data.sparse) return {worker_count, 0};
  const double additional_row_count =
      std::min(row_count, (budget.get_free_bytes() - estimate_bytes(worker_count)) /
                              static_cast<double>(worker_count) / row_bytes);
  return {worker_count, static_cast<std::size_t>(
                            min_chunk_row_count +
                            std::floor(additional_row_count / batch_row_count) * batch_row_count)};
}

}  // namespace weald
