#include "evaluate/bag_verification.hpp"

#include <algorithm>

#include "data/sampling_metadata.hpp"
#include "model/leaf_sizes.hpp"
#include "util/message_format.hpp"

namespace weald {
namespace {

std::uint64_t count_in_bag_rows(const Tree& tree) {
  std::uint64_t row_count = 0;
  LeafSizeReader reader(tree.leaf_sizes);
  while (const std::optional<LeafSize> size = reader.read_next()) row_count += size->row_count;
  return row_count;
}

[[noreturn]] void throw_different_bags() {
  throw DataError(
      "the bags cannot be reproduced without the exact weights and groups of the training rows, "
      "which the model does not store");
}

}  // namespace

void verify_bags(const Model& model, const BagSampler& sampler, const ThreadArena& arena) {
  // A wrong bootstrap sample has the right distinct row count with a probability of about
  // 1 / sqrt(row count).
  constexpr std::size_t kMaxCheckedTrees = 64;
  const auto entry = model.schema.metadata.find(kSamplingUnitCountKey);
  if (entry != model.schema.metadata.end() &&
      entry->second != format_number(sampler.get_unit_count()))
    throw_different_bags();
  arena.parallel_for(
      std::min(model.trees.size(), kMaxCheckedTrees), [&](std::size_t tree_index, std::size_t) {
        const Tree& tree = model.trees[tree_index];
        std::vector<std::uint32_t> counts(model.training_row_count);
        std::vector<double> weights(counts.size());
        sampler.sample_bag(tree.index, counts);
        sampler.compute_sample_weights(counts, weights);
        if (weights.size() - std::ranges::count(weights, 0.0) != count_in_bag_rows(tree))
          throw_different_bags();
      });
}

}  // namespace weald
