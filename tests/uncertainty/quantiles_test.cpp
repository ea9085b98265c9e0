// The plain quantiles, compared with a reference implementation.

#include <functional>
#include <map>

#include "support/expectations.hpp"
#include "support/reference_predictor.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

/// Returns the weight that `forest` assigns to each training target value for `row`.
std::map<double, double> compute_reference_distribution(const SyntheticDataset& synthetic,
                                                        const Forest& forest, MatrixView row) {
  const Bags bags(forest, {.weights = synthetic.weights, .groups = synthetic.groups});
  const bool is_sampled_by_weight = forest.options().bootstrap && synthetic.groups.empty();
  std::map<double, double> target_weights;
  for (std::size_t tree_index = 0; tree_index < forest.tree_count(); ++tree_index) {
    const auto nodes = forest.tree(tree_index);
    const auto sample_counts = bags.counts(tree_index);
    const std::uint32_t leaf_index = find_reference_leaf(forest.schema(), nodes, row, 0);
    for (std::size_t training_row = 0; training_row < synthetic.x.rows; ++training_row) {
      const double weight = sample_counts[training_row] *
                            (is_sampled_by_weight ? 1 : synthetic.get_weight(training_row));
      if (weight == 0 ||
          find_reference_leaf(forest.schema(), nodes, synthetic.x, training_row) != leaf_index)
        continue;
      target_weights[synthetic.y[0][training_row]] +=
          weight / nodes[leaf_index].weight / static_cast<double>(forest.tree_count());
    }
  }
  return target_weights;
}

std::vector<double> compute_reference_quantiles(const SyntheticDataset& synthetic,
                                                const Forest& forest, MatrixView row,
                                                const std::vector<double>& probabilities) {
  const auto distribution = compute_reference_distribution(synthetic, forest, row);
  std::vector<double> quantiles;
  for (const double probability : probabilities) {
    double cumulative_weight = 0;
    quantiles.push_back(std::ranges::find_if(distribution, [&](const auto& entry) {
                          return (cumulative_weight += entry.second) >= probability - 1e-12;
                        })->first);
  }
  return quantiles;
}

std::vector<double> predict_quantiles(const Forest& forest, MatrixView x,
                                      const std::vector<double>& probabilities) {
  std::vector<double> quantiles(x.rows() * probabilities.size());
  Quantiles(forest, UncertaintyMethod::plain).predict(x, probabilities, quantiles);
  return quantiles;
}

TEST(Quantiles, MatchReferenceImplementation) {
  const std::vector<double> probabilities{0.9, 0, 0.05, 0.5, 1, 0.25};
  const std::vector<std::pair<DatasetSpec, Options>> cases{
      {{.class_count = 0}, {}},
      {{.categorical_count = 1, .category_count = 40, .class_count = 0, .missing_fraction = 0.1},
       {.min_samples_leaf = 6}},
      {{.class_count = 0, .is_weighted = true}, {.max_depth = 3}},
      // The next two cases have leaves large enough for binary search, without and with small
      // leaves.
      {{.row_count = 3000, .class_count = 0}, {.max_depth = 1}},
      {{.row_count = 3000, .class_count = 0, .is_weighted = true}, {.max_depth = 3}},
      {{.class_count = 0, .is_weighted = true, .group_count = 30}, {.ccp_alpha = 0.01}},
      {{.class_count = 0},
       {.bootstrap = false, .min_samples_leaf = 3, .splitter = Splitter::random}}};
  for (auto [spec, options] : cases) {
    const SyntheticDataset synthetic(spec);
    options.trees = 8;
    options.quantiles = true;
    const Forest forest =
        Forest::from_bytes(train(synthetic.make_dataset(), options).forest.to_bytes());
    spec.seed = 2;
    const SyntheticDataset unseen(spec);
    const std::vector<double> actual = predict_quantiles(forest, unseen.x, probabilities);
    for (const std::size_t row : {0, 7, 150, 299}) {
      const MatrixView single_row = unseen.get_view().slice(row, 1);
      const auto expected =
          compute_reference_quantiles(synthetic, forest, single_row, probabilities);
      EXPECT_THAT(std::span(actual).subspan(row * 6, 6), testing::ElementsAreArray(expected))
          << row;
      EXPECT_EQ(predict_quantiles(forest, single_row, probabilities), expected);
    }
  }
}

TEST(Quantiles, HandleRepeatedAndClusteredTargetsInLargeLeaves) {
  std::vector<double> probabilities;
  for (int i = 0; i <= 97; ++i) probabilities.push_back(i / 97.0);
  const std::vector<std::function<double(double)>> transforms{
      [](double target) { return std::max(target - 4, 0.0); },
      [](double target) { return std::round(target * 20); }, [](double) { return 7.0; }};
  for (const auto& transform : transforms) {
    SyntheticDataset synthetic({.row_count = 4000, .class_count = 0});
    std::ranges::transform(synthetic.y[0], synthetic.y[0].begin(), transform);
    const Options options{.trees = 3, .max_depth = 2, .quantiles = true};
    const Forest forest = train(synthetic.make_dataset(), options).forest;
    for (std::size_t row = 0; row < 10; ++row) {
      const MatrixView x = synthetic.get_view().slice(row, 1);
      EXPECT_EQ(predict_quantiles(forest, x, probabilities),
                compute_reference_quantiles(synthetic, forest, x, probabilities));
    }
  }
}

TEST(Quantiles, MergedShardsMatchSingleRun) {
  const SyntheticDataset synthetic({.class_count = 0, .group_count = 40});
  const Dataset data = synthetic.make_dataset();
  const Forest full_forest = train(data, {.trees = 12, .quantiles = true}).forest;
  const Forest first_shard = train(data, {.trees = 5, .quantiles = true}).forest;
  const Forest second_shard =
      train(data, {.trees = 7, .first_tree = 5, .oob = false, .quantiles = true}).forest;
  EXPECT_TRUE(merge(std::array{second_shard, first_shard}).to_bytes() == full_forest.to_bytes());
  EXPECT_TRUE(add_trees(first_shard, data, {.trees = 12, .quantiles = true}).forest.to_bytes() ==
              full_forest.to_bytes());
  const auto [trained, oob] = train(data, {.trees = 12});
  const Forest& without_quantiles = trained;
  EXPECT_EQ(without_quantiles.predict(synthetic.x), full_forest.predict(synthetic.x));
  EXPECT_THAT(out_of_bag(full_forest, data).value().predictions,
              AllNear(oob.value().predictions, 0));
  EXPECT_THAT(
      [&] {
        merge(std::array{without_quantiles, second_shard});
      },
      ThrowsWithMessage<OptionError>("quantiles"));
}

TEST(Quantiles, ReportUnmetPreconditions) {
  const SyntheticDataset synthetic({.class_count = 0});
  const Dataset data = synthetic.make_dataset();
  const Forest without_quantiles = train(data, {.trees = 3}).forest;
  const Forest with_quantiles = train(data, {.trees = 3, .quantiles = true}).forest;
  EXPECT_THAT([&] { return Quantiles(without_quantiles); },
              ThrowsWithMessage<OptionError>("option quantiles"));
  for (const double probability : {-0.1, 50.0, kNaN}) {
    EXPECT_THAT([&] { predict_quantiles(with_quantiles, synthetic.x, {probability}); },
                ThrowsWithMessage<OptionError>("in [0, 1]"));
  }
  for (const DatasetSpec& spec : {DatasetSpec{}, DatasetSpec{.class_count = 0, .output_count = 2}})
    EXPECT_THAT([&] { train(SyntheticDataset(spec).make_dataset(), {.quantiles = true}); },
                ThrowsWithMessage<OptionError>("single target"));
}

}  // namespace
}  // namespace weald::test
