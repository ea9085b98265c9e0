// A split is stored as an extended split if its child offset overflows the node's offset field.
// Real data would need gigabytes to cause this overflow, so the test packs a one-feature tree with
// the maximum feature count.

#include "train/tree/pack.hpp"

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"
#include "train/tree/tree_builder.hpp"

namespace weald::test {
namespace {

TEST(Pack, UsesExtendedSplitIfChildOffsetOverflows) {
  constexpr std::size_t kRowCount = 6000;
  Rng rng(1);
  std::vector<float> x(kRowCount);
  for (float& value : x) value = static_cast<float>(rng.uniform());
  const MatrixView column = make_column_view(x);
  PreparedData data = prepare_data({Feature()}, std::span(&column, 1), Values(x), {});
  const Options options = make_single_tree_options();
  const TrainingContext context(data, options);
  const BagSampler sampler(data, options);
  Bag bag(context, sampler);
  bag.sample_rows(0);
  const MutableTree tree =
      TreeBuilder(context, {}).build_subtree(SubtreeTask::make_root(context, bag, 0));

  data.schema.features.resize(limits::columns);
  auto model = std::make_shared<Model>(
      Model{.shared_schema = data.schema,
            .options = options,
            .importances = std::vector<std::uint64_t>(limits::columns),
            .trees = {pack_tree(context, tree, tree.list_splits_in_preorder(), 0)}});
  EXPECT_FALSE(model->trees[0].extended_splits.empty());
  const Forest forest = Forest::from_bytes(Forest(model).to_bytes());
  for (const std::size_t row_count : {1, 12}) {
    const auto wide_rows = MatrixView::strided(x.data(), row_count, limits::columns, 1, 0);
    EXPECT_THAT(forest.predict(wide_rows), testing::ElementsAreArray(x.data(), row_count));
  }
}

}  // namespace
}  // namespace weald::test
