// The traversal of deep trees by sparse rows, compared with dense rows.

#include "predict/zero_path_traversal.hpp"

#include <numeric>

#include "data/prepared_data.hpp"
#include "support/expectations.hpp"
#include "support/scenarios.hpp"
#include "support/sparse_input.hpp"

namespace weald::test {
namespace {

TEST(ZeroPaths, DeepTreesMatchDenseInTrainingOobScoringAndPrediction) {
  for (const std::size_t class_count : {0, 3}) {
    // The values have both signs, and include NaN and doubles that need extended splits.
    SyntheticDataset synthetic({.row_count = 1500,
                                .numeric_count = 600,
                                .class_count = class_count,
                                .missing_fraction = 0.1});
    Rng rng(7);
    for (double& value : synthetic.x.values) value = rng.uniform() < 0.01 ? value : 0;
    const CompressedMatrix<double, std::int32_t> csr(synthetic.x, true);
    const Dataset sparse_data(csr.get_view(), synthetic.make_targets());
    Options options;
    options.trees = 5;
    options.max_features = Amount::sqrt();
    const auto expected = train(Dataset(synthetic.get_view(), synthetic.make_targets()), options);
    for (const int thread_count : {1, 3}) {
      options.threads = thread_count;
      const auto actual = train(sparse_data, options);
      ASSERT_TRUE(ZeroPathTraversal::should_traverse(actual.forest.model(),
                                                     sparse_data.prepared().sparse->csr, 500));
      EXPECT_TRUE(flatten_trees(actual.forest) == flatten_trees(expected.forest));
      EXPECT_THAT(actual.oob.value().predictions, AllNear(expected.oob.value().predictions, 0));
      EXPECT_THAT(actual.oob.value().curve, AllNear(expected.oob.value().curve, 0));
      EXPECT_EQ(actual.forest.predict(csr.get_view()), expected.forest.predict(synthetic.x));
      EXPECT_EQ(actual.forest.decision_paths(csr.get_view(), thread_count).nodes,
                expected.forest.decision_paths(synthetic.x).nodes);
    }
  }
}

TEST(ZeroPaths, ReachTheSameLeavesAsDenseRows) {
  for (const Scenario& scenario : make_scenarios()) {
    DatasetSpec spec = scenario.spec;
    spec.row_count = std::min<std::size_t>(spec.row_count, 500);
    SyntheticDataset synthetic(spec);
    const Forest forest = train(synthetic.make_dataset(), scenario.options).forest;
    Rng rng(3);
    for (double& value : synthetic.x.values) value = rng.uniform() < 0.5 ? value : 0;
    std::vector<std::uint32_t> expected(spec.row_count * forest.tree_count());
    forest.apply(synthetic.x, expected);
    const CompressedSparseMatrix csr = convert_to_csr(
        CompressedMatrix<double, std::int32_t>(synthetic.x, true).get_view(), forest.schema());
    ZeroPathTraversal traversal(forest.model(), csr);
    std::vector<std::uint32_t> rows(spec.row_count);
    std::iota(rows.begin(), rows.end(), 0);
    std::vector<std::uint32_t> actual(expected.size(), ~0U);
    for (std::size_t i = 0; i < forest.tree_count(); ++i) {
      for (const LeafAssignment& assignment :
           traversal.find_leaf_assignments(forest.model().trees[i], rows))
        actual[assignment.row * forest.tree_count() + i] = assignment.leaf;
    }
    EXPECT_EQ(actual, expected) << scenario.name;
  }
}

}  // namespace
}  // namespace weald::test
