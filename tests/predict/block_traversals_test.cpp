// The block traversals, compared with the reference predictor. Each test first checks
// that its input selects the traversal.

#include "predict/block_predictor.hpp"
#include "predict/column_traversal.hpp"
#include "predict/lockstep_traversal.hpp"
#include "predict/row_predictor.hpp"
#include "support/expectations.hpp"
#include "support/reference_predictor.hpp"
#include "support/scenarios.hpp"

namespace weald::test {
namespace {

/// Compares the leaves, predictions and labels of `x`, as one batch on one thread.
void expect_batch_matches_reference(const Forest& forest, MatrixView x) {
  const std::size_t tree_count = forest.tree_count();
  std::vector<std::uint32_t> leaves(x.rows() * tree_count);
  forest.apply(x, leaves, 1);
  for (std::size_t tree_index = 0; tree_index < tree_count; ++tree_index) {
    const auto tree = forest.tree(tree_index);
    for (std::size_t row = 0; row < x.rows(); ++row) {
      ASSERT_EQ(leaves[row * tree_count + tree_index],
                find_reference_leaf(forest.schema(), tree, x, row));
    }
  }
  EXPECT_THAT(engine_predict(forest, x), AllNear(reference_predict(forest, x), 1e-11));
  std::vector<double> actual(x.rows());
  std::vector<double> expected(x.rows());
  forest.predict(x, actual, 1);
  for (std::size_t row = 0; row < x.rows(); ++row)
    forest.predict(x.slice(row, 1), std::span(expected).subspan(row, 1));
  EXPECT_EQ(actual, expected);
}

TEST(LockstepTraversal, MatchesReferenceOnSeveralBatches) {
  for (const std::size_t class_count : {0, 3}) {
    for (const std::size_t categorical_count : {0, 2}) {
      DatasetSpec spec{
          .row_count = 1000, .categorical_count = categorical_count, .class_count = class_count};
      const Forest forest = train(SyntheticDataset(spec).make_dataset(), {.trees = 6}).forest;
      spec.row_count = LockstepTraversal::kMaxRows + 37;
      spec.missing_fraction = class_count == 0 ? 0.1 : 0;
      ++spec.seed;
      const Model& model = forest.model();
      ASSERT_GT(model.trees[0].nodes.size(), SimdPrefixTraversal::kMaxNodes);
      ASSERT_TRUE(
          LockstepTraversal::should_traverse(model.trees[0], RowKeys(model), spec.row_count));
      expect_batch_matches_reference(forest, SyntheticDataset(spec).x);
    }
  }
}

TEST(LockstepTraversal, FinishesRowsThatReachAnExtendedSplit) {
  // No float separates the values in each of three pairs.
  std::vector<double> x(600);
  std::vector<double> y(x.size());
  for (std::size_t row = 0; row < x.size(); ++row) {
    x[row] = row % 200 == 1 ? x[row - 1] + 1e-12 : static_cast<double>(row) + 1.1;
    y[row] = static_cast<double>(row);
  }
  const Forest forest =
      train(Dataset(make_column_view(x), Values(y)), make_single_tree_options()).forest;
  const Model& model = forest.model();
  ASSERT_EQ(model.trees[0].extended_splits.size(), 3);
  ASSERT_TRUE(LockstepTraversal::should_traverse(model.trees[0], RowKeys(model), x.size()));
  EXPECT_THAT(forest.predict(make_column_view(x)), AllNear(y, 1e-9));
}

TEST(BlockPredictor, SplitsBlocksAfterASingleMissingValue) {
  DatasetSpec spec{.row_count = 1000, .numeric_count = 300, .class_count = 0};
  const Forest forest =
      train(SyntheticDataset(spec).make_dataset(), {.trees = 30, .max_features = 5}).forest;
  spec.row_count = 3001;
  ++spec.seed;
  const auto get_block_row_count = [&](bool has_missing_values) {
    return BlockPredictor::choose_block_row_count(forest.model(), spec.row_count, 1,
                                                  has_missing_values);
  };
  ASSERT_FALSE(reads_few_values(forest.model()));
  ASSERT_LT(get_block_row_count(true), get_block_row_count(false));
  Matrix x = SyntheticDataset(spec).x;
  x.values[forest.tree(0).front().feature * x.rows + 1500] = std::nan("");
  expect_batch_matches_reference(forest, x);
}

TEST(ColumnTraversal, MatchesReferenceInAnyLayout) {
  for (const std::size_t class_count : {0, 2}) {
    DatasetSpec spec{.row_count = 30,
                     .numeric_count = 4100,
                     .class_count = class_count,
                     .missing_fraction = 0.05};
    const Forest forest = train(SyntheticDataset(spec).make_dataset(),
                                {.trees = 10, .max_features = 20, .max_depth = 3})
                              .forest;
    spec.row_count = ColumnTraversal::kMaxBlockRows + 7;
    ++spec.seed;
    const Matrix x = SyntheticDataset(spec).x;
    ASSERT_TRUE(ColumnTraversal::should_traverse(forest.model(), x));
    expect_batch_matches_reference(forest, x);

    std::vector<float> floats;
    for (std::size_t row = 0; row < x.rows; ++row) {
      for (std::size_t column = 0; column < x.columns; ++column)
        floats.push_back(static_cast<float>(x.values[column * x.rows + row]));
    }
    const auto row_major = MatrixView::row_major(floats.data(), x.rows, x.columns);
    expect_batch_matches_reference(forest, row_major);
    const std::uint32_t root_feature = forest.tree(0).front().feature;
    floats[35 * x.columns + root_feature] = std::numeric_limits<float>::infinity();
    EXPECT_THAT([&] { forest.predict(row_major); },
                ThrowsWithMessage<DataError>("row 35, column " + std::to_string(root_feature)));
  }
}

}  // namespace
}  // namespace weald::test
