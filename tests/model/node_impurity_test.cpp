// Node impurities, compared with their definitions.

#include <cmath>

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

double compute_reference_impurity(const TreeNode& node, Criterion criterion) {
  double impurity = 0;
  for (const double probability : node.value) {
    if (probability == 0) continue;
    impurity +=
        probability * (criterion == Criterion::gini ? 1 - probability : -std::log2(probability));
  }
  return impurity;
}

TEST(NodeImpurity, MatchesImpurityOfDenseProbabilities) {
  const Dataset data =
      SyntheticDataset({.class_count = 60, .output_count = 2, .is_weighted = true}).make_dataset();
  for (const Criterion criterion : {Criterion::gini, Criterion::entropy}) {
    Options options = make_single_tree_options({.min_samples_leaf = 3});
    options.criterion = criterion;
    const std::vector<TreeNode> nodes = train(data, options).forest.tree(0);
    double leaf_impurity = 0;
    for (const TreeNode& node : nodes) {
      const double expected = compute_reference_impurity(node, criterion) / 2;
      ASSERT_NEAR(node.impurity, expected, 1e-12);
      if (node.is_leaf()) leaf_impurity += expected * node.weight / nodes.front().weight;
    }
    const PruningPath path = pruning_path(data, options);
    EXPECT_NEAR(path.impurities.front(), leaf_impurity, 1e-10);
    EXPECT_NEAR(path.impurities.back(), nodes.front().impurity, 1e-10);
  }
}

}  // namespace
}  // namespace weald::test
