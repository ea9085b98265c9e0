// SHAP values, compared with the Shapley definition and with closed forms.

#include <bit>
#include <numeric>

#include "support/expectations.hpp"
#include "support/reference_predictor.hpp"
#include "support/scenarios.hpp"

namespace weald::test {
namespace {

/// Returns the expected prediction for `row`, conditioned on the features in `known_mask`.
std::vector<double> compute_conditional_expectation(const Schema& schema,
                                                    std::span<const std::vector<TreeNode>> trees,
                                                    MatrixView row, unsigned known_mask) {
  std::vector<double> sums(trees[0][0].value.size());
  for (const auto& nodes : trees) {
    std::vector<double> path_probabilities(nodes.size());
    path_probabilities[0] = 1.0 / static_cast<double>(trees.size());
    for (std::size_t node_index = 0; node_index < nodes.size(); ++node_index) {
      const TreeNode& node = nodes[node_index];
      if (node.is_leaf()) {
        for (std::size_t i = 0; i < sums.size(); ++i)
          sums[i] += path_probabilities[node_index] * node.value[i];
      } else if ((known_mask >> node.feature & 1) != 0) {
        path_probabilities[should_go_left(schema, node, row(0, node.feature)) ? node.left
                                                                              : node.right] =
            path_probabilities[node_index];
      } else {
        for (const std::uint32_t child : {node.left, node.right})
          path_probabilities[child] =
              path_probabilities[node_index] * nodes[child].weight / node.weight;
      }
    }
  }
  return sums;
}

/// Computes Shapley values by definition, as a sum over all feature subsets.
std::vector<double> compute_brute_force_shap(const Forest& forest, MatrixView row) {
  std::vector<std::vector<TreeNode>> trees;
  trees.reserve(forest.tree_count());
  for (std::size_t i = 0; i < forest.tree_count(); ++i) trees.push_back(forest.tree(i));
  const auto feature_count = static_cast<int>(row.columns());
  const std::size_t values_per_prediction = trees[0][0].value.size();
  std::vector<double> values(feature_count * values_per_prediction);
  for (unsigned known_mask = 0; known_mask < 1U << feature_count; ++known_mask) {
    const std::vector<double> coalition_value =
        compute_conditional_expectation(forest.schema(), trees, row, known_mask);
    for (int feature = 0; feature < feature_count; ++feature) {
      const bool is_in_coalition = (known_mask >> feature & 1) != 0;
      const int other_feature_count = std::popcount(known_mask) - static_cast<int>(is_in_coalition);
      const double weight = std::tgamma(other_feature_count + 1) *
                            std::tgamma(feature_count - other_feature_count) /
                            std::tgamma(feature_count + 1);
      for (std::size_t i = 0; i < values_per_prediction; ++i)
        values[feature * values_per_prediction + i] +=
            (is_in_coalition ? weight : -weight) * coalition_value[i];
    }
  }
  return values;
}

std::vector<double> sum_base_and_contributions(const Forest& forest, MatrixView x) {
  const Explainer explainer(forest);
  const std::size_t values_per_prediction = explainer.base_values().size();
  const std::vector<double> values = explainer.shap_values(x);
  std::vector<double> sums(x.rows() * values_per_prediction);
  for (std::size_t i = 0; i < values.size(); ++i)
    sums[i / values_per_prediction / x.columns() * values_per_prediction +
         i % values_per_prediction] += values[i];
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i] += explainer.base_values()[i % values_per_prediction];
  return sums;
}

class ShapTest : public testing::TestWithParam<Scenario> {};

TEST_P(ShapTest, MatchesShapleyDefinition) {
  DatasetSpec spec = GetParam().spec;
  spec.row_count = std::max<std::size_t>(200, spec.category_count);
  spec.numeric_count = std::min<std::size_t>(spec.numeric_count, 5);
  const SyntheticDataset synthetic(spec);
  Options options = GetParam().options;
  options.trees = 3;
  const Forest forest = train(synthetic.make_dataset(), options).forest;

  spec.seed = 2;
  spec.missing_fraction = 0.2;
  const SyntheticDataset unseen(spec);
  const std::vector<double> values = Explainer(forest).shap_values(unseen.get_view().slice(0, 70));
  for (const std::size_t row : {0, 1, 37, 69}) {
    const auto row_values = std::span(values).subspan(row * values.size() / 70, values.size() / 70);
    EXPECT_THAT(Explainer(forest).shap_values(unseen.get_view().slice(row, 1)),
                testing::ElementsAreArray(row_values));
    EXPECT_THAT(std::vector(row_values.begin(), row_values.end()),
                AllNear(compute_brute_force_shap(forest, unseen.get_view().slice(row, 1)), 1e-11))
        << row;
  }
  EXPECT_THAT(sum_base_and_contributions(forest, unseen.x),
              AllNear(engine_predict(forest, unseen.x), 1e-10));
}

INSTANTIATE_TEST_SUITE_P(, ShapTest, testing::ValuesIn(make_scenarios()),
                         testing::PrintToStringParamName());

TEST(ShapValues, SumToPredictionOnSparseDataWithDeepTrees) {
  Rng rng(1);
  Matrix x{300, 100, std::vector<double>(30000)};
  std::vector<double> y(x.rows);
  for (std::size_t row = 0; row < x.rows; ++row) {
    x.values[row % 100 * x.rows + row] = 1;
    y[row] = 10 * std::sin(static_cast<double>(row % 100)) + rng.uniform();
  }
  const Forest forest = train(Dataset(x, Values(y)), {.trees = 5}).forest;
  const DecisionPaths paths = forest.decision_paths(MatrixView::one_row(std::vector<double>(100)));
  EXPECT_GT(paths.nodes.size(), 5 * 80);
  EXPECT_THAT(sum_base_and_contributions(forest, x), AllNear(forest.predict(x), 1e-12));
  // These trees need several groups of quadrature points.
  const Explainer explainer(forest);
  const std::vector<double> batch_values = explainer.shap_values(x);
  EXPECT_THAT(explainer.shap_values(MatrixView(x).slice(0, 3)),
              testing::ElementsAreArray(std::span(batch_values).first(3 * x.columns)));
}

TEST(ShapValues, MatchClosedFormForLongConjunction) {
  // Row i has only feature i set, and the last row has none. Each split isolates one row.
  constexpr std::size_t kFeatureCount = 400;
  Matrix x{kFeatureCount + 1, kFeatureCount,
           std::vector<double>((kFeatureCount + 1) * kFeatureCount)};
  for (std::size_t i = 0; i < kFeatureCount; ++i) x.values[i * x.rows + i] = 1;
  std::vector<double> y(x.rows);
  y.back() = 1;
  const Forest forest = train(Dataset(x, Values(y)), make_single_tree_options()).forest;
  const std::vector<double> values =
      Explainer(forest).shap_values(MatrixView(x).slice(kFeatureCount, 1));
  // With n = kFeatureCount, the root's feature has zero fraction z = n / (n + 1), the feature at
  // depth 1 has z = (n - 1) / n, and so on. The product of z (1 - t) + t over the non-root features
  // equals the product of (k + t) / (k + 1), which the code below integrates by Simpson's rule.
  const auto integrand = [](double t) {
    double product = 1;
    for (std::size_t k = 1; k < kFeatureCount; ++k)
      product *= (static_cast<double>(k) + t) / static_cast<double>(k + 1);
    return product;
  };
  double integral = integrand(0) + integrand(1);
  for (int i = 1; i < 4000; ++i) integral += (i % 2 == 0 ? 2 : 4) * integrand(i / 4000.0);
  EXPECT_NEAR(values[forest.tree(0)[0].feature], integral / 12000 / (kFeatureCount + 1), 1e-14);
  EXPECT_NEAR(std::accumulate(values.begin(), values.end(), 0.0), 1 - 1.0 / (kFeatureCount + 1),
              1e-12);
}

TEST(ShapValues, AreZeroForTheUnusedFeaturesOfWideRows) {
  const SyntheticDataset synthetic({.row_count = 40, .numeric_count = 500, .class_count = 3});
  const Forest forest = train(synthetic.make_dataset(), {.trees = 4}).forest;
  ASSERT_LT(forest.node_count(), 500);
  EXPECT_THAT(sum_base_and_contributions(forest, synthetic.x),
              AllNear(forest.predict_proba(synthetic.x), 1e-12));
  const std::vector<double> importances = forest.importances();
  const Explainer explainer(forest);
  const std::vector<double> batch_values = explainer.shap_values(synthetic.x);
  std::vector<double> row_values(1500, kNaN);
  explainer.shap_values(synthetic.get_view().slice(39, 1), row_values);
  EXPECT_THAT(row_values, testing::ElementsAreArray(std::span(batch_values).last(1500)));
  for (std::size_t feature = 0; feature < 500; ++feature) {
    const auto class_values = std::span(row_values).subspan(3 * feature, 3);
    EXPECT_EQ(std::ranges::count(class_values, 0.0) == 3, importances[feature] == 0) << feature;
  }
}

TEST(ShapValues, KeepPrecisionWithLargeTargetOffset) {
  const std::vector<double> x{0, 1, 2, 3};
  const Forest forest =
      train(Dataset(make_column_view(x), Values(std::vector{1e8, 1e8, 1e8, 1e8 + 1})),
            make_single_tree_options())
          .forest;
  EXPECT_THAT(Explainer(forest).shap_values(make_column_view(x)),
              AllNear({-0.25, -0.25, -0.25, 0.75}, 1e-14));
}

TEST(ShapValues, AreBitIdenticalForSingleRowBatchAndSparseInput) {
  const SyntheticDataset synthetic({.class_count = 3});
  const Explainer explainer(train(synthetic.make_dataset(), {.trees = 40}).forest);
  const std::vector<double> batch_values = explainer.shap_values(synthetic.x);
  const std::vector<double> single_row_values =
      explainer.shap_values(synthetic.get_view().slice(299, 1));
  EXPECT_TRUE(std::ranges::equal(std::span(batch_values).last(15), single_row_values));
  std::vector<double> row_features;
  row_features.reserve(5);
  for (std::size_t column = 0; column < 5; ++column)
    row_features.push_back(synthetic.get_view()(299, column));
  EXPECT_EQ(explainer.shap_values(SparseView::by_rows(row_features, std::array{0, 1, 2, 3, 4},
                                                      std::array{0, 5}, 1, 5)),
            single_row_values);
}

TEST(ShapValues, AreZeroForSingleLeafAndRejectInvalidRows) {
  const std::vector<double> x{0, 1};
  const Explainer explainer(train(Dataset(make_column_view(x), Values(std::vector{7, 7}))).forest);
  EXPECT_THAT(explainer.base_values(), ElementsAre(7));
  EXPECT_THAT(explainer.shap_values(make_column_view(x)), ElementsAre(0, 0));
  EXPECT_THAT(
      [&] {
        explainer.shap_values(make_column_view(std::vector{0.0, kInfinity}));
      },
      ThrowsWithMessage<DataError>("row 1, column 0"));
  EXPECT_THAT([&] { explainer.shap_values(MatrixView::one_row(x)); },
              ThrowsWithMessage<DataError>("2 columns"));
}

}  // namespace
}  // namespace weald::test
