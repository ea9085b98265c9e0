// Sparse input must produce the same results as the equivalent dense matrix.

#include "support/expectations.hpp"
#include "support/scenarios.hpp"
#include "support/sparse_input.hpp"

namespace weald::test {
namespace {

class SparseEquivalenceTest : public testing::TestWithParam<Scenario> {};

TEST_P(SparseEquivalenceTest, MatchesDenseInTrainingAndPrediction) {
  DatasetSpec spec = GetParam().spec;
  spec.row_count = std::min<std::size_t>(spec.row_count, 4000);
  SyntheticDataset synthetic(spec);
  Options options = GetParam().options;
  options.trees = 4;
  // Keeps the first column dense, reduces the other columns to 30% density, and appends enough
  // all-zero columns for the dataset to use sparse storage.
  Rng rng(5);
  for (std::size_t index = spec.row_count; index < synthetic.x.values.size(); ++index) {
    if (rng.uniform() > 0.3) synthetic.x.values[index] = 0;
  }
  synthetic.x.columns = 8 * synthetic.x.columns + 20;
  synthetic.x.values.resize(spec.row_count * synthetic.x.columns);
  if (!options.monotonic_cst.empty()) options.monotonic_cst.resize(synthetic.x.columns);

  const DatasetOptions dataset_options{.weights = synthetic.weights, .groups = synthetic.groups};
  const CompressedMatrix<double, std::int32_t> csr(synthetic.x, true);
  const CompressedMatrix<double, std::int64_t> csc(synthetic.x, false);
  const auto dense_result =
      train(Dataset(synthetic.get_view(), synthetic.make_targets(), dataset_options), options);
  const auto sparse_result =
      train(Dataset(csc.get_view(), synthetic.make_targets(), dataset_options), options);
  EXPECT_FALSE(sparse_result.forest.to_bytes() == dense_result.forest.to_bytes())
      << "it did not stay sparse";
  EXPECT_TRUE(flatten_trees(sparse_result.forest) == flatten_trees(dense_result.forest));
  EXPECT_EQ(sparse_result.forest.importances(), dense_result.forest.importances());
  EXPECT_THAT(sparse_result.oob.value().predictions,
              AllNear(dense_result.oob.value().predictions, 0));
  EXPECT_EQ(dense_result.forest.predict(csr.get_view()), dense_result.forest.predict(synthetic.x));
  EXPECT_EQ(dense_result.forest.decision_paths(csc.get_view()).nodes,
            dense_result.forest.decision_paths(synthetic.x).nodes);
}

INSTANTIATE_TEST_SUITE_P(, SparseEquivalenceTest, testing::ValuesIn(make_scenarios()),
                         testing::PrintToStringParamName());

TEST(Sparse, HighDensityInputGivesSameModelFileAsDense) {
  const SyntheticDataset synthetic({.missing_fraction = 0.1});
  const CompressedMatrix<double, std::int32_t> csr(synthetic.x, true);
  EXPECT_TRUE(train(Dataset(csr.get_view(), synthetic.make_targets())).forest.to_bytes() ==
              train(Dataset(synthetic.get_view(), synthetic.make_targets())).forest.to_bytes());
}

TEST(Sparse, AcceptsMatrixTooLargeToDensify) {
  constexpr std::int32_t kRowCount = 200'000;
  std::vector<std::int32_t> indices;
  std::vector<std::int32_t> offsets{0};
  std::vector<int> labels;
  for (std::int32_t row = 0; row < kRowCount; ++row) {
    labels.push_back(row % 2);
    indices.push_back(row % 2 == 1 ? 0 : 5 * row + 1);
    offsets.push_back(row + 1);
  }
  const std::vector<float> values(kRowCount, -2);
  const auto x = SparseView::by_rows(values, indices, offsets, kRowCount, limits::columns);
  const Forest forest = train(Dataset(x, Classes(labels)), make_single_tree_options()).forest;
  EXPECT_EQ(forest.node_count(), 3U);
  EXPECT_EQ(forest.evaluate(x, Classes(labels)).error, 0);
}

TEST(Sparse, RejectsMalformedArrays) {
  const auto make_builder = [](const std::vector<float>& values, const std::vector<int>& indices,
                               const std::vector<int>& offsets) {
    return [=] {
      Dataset(SparseView::by_rows(values, indices, offsets, 2, 3), Values(std::vector{1, 2}));
    };
  };
  const float infinity = std::numeric_limits<float>::infinity();
  EXPECT_THAT(make_builder({1, 1}, {0, 3}, {0, 1, 2}),
              ThrowsWithMessage<DataError>("row 1 of the sparse matrix: index 3"));
  EXPECT_THAT(make_builder({1, 1}, {-1, 0}, {0, 1, 2}), ThrowsWithMessage<DataError>("index -1"));
  EXPECT_THAT(make_builder({1, 1}, {1, 1}, {0, 2, 2}),
              ThrowsWithMessage<DataError>("out of order"));
  EXPECT_THAT(make_builder({1, 1}, {0, 1}, {0, 1, 3}),
              ThrowsWithMessage<DataError>("at most the entry count"));
  EXPECT_THAT(make_builder({1, 1}, {0, 1}, {0, 2}),
              ThrowsWithMessage<DataError>("invalid row offsets"));
  EXPECT_THAT(make_builder({1, infinity}, {0, 2}, {0, 1, 2}),
              ThrowsWithMessage<DataError>("row 1, column 2"));
}

}  // namespace
}  // namespace weald::test
