// Splitting a forest by tree, and merging the shards.

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

TEST(PredictionShards, AreBoundedAndMergeToTheSamePredictions) {
  const SyntheticDataset synthetic({.class_count = 0});
  const Forest forest = train(synthetic.make_dataset(), {.trees = 40, .quantiles = true}).forest;
  const std::size_t shard_bytes = forest.get_memory_size() / 8;
  const std::vector<Forest> shards = split_for_prediction(forest, shard_bytes);
  for (const Forest& shard : shards) EXPECT_LT(shard.to_bytes().size(), shard_bytes + 1000);
  const Forest merged = Forest::from_bytes(merge(shards).to_bytes());
  EXPECT_EQ(merged.predict(synthetic.x), forest.predict(synthetic.x));
  EXPECT_LT(merged.get_memory_size(), forest.get_memory_size() - std::size_t{40} * 300 * 4);
}

TEST(SingleTree, SharesTheSchemaAndMergesWithItsImportances) {
  const Forest forest =
      train(SyntheticDataset({.class_count = 0}).make_dataset(), {.trees = 2}).forest;
  EXPECT_EQ(&forest.single_tree(1).schema(), &forest.schema());
  EXPECT_THAT(merge(std::array{forest.single_tree(0), forest.single_tree(1)}).importances(),
              AllNear(forest.importances(), 1e-4));
}

}  // namespace
}  // namespace weald::test
