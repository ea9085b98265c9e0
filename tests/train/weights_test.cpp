// Row and class weights of unusual scales.

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

TEST(Weights, RejectTotalWeightThatShrinksFractionalBag) {
  SyntheticDataset synthetic({.row_count = 2000});
  for (const auto& [total_weight, expected_message] :
       {std::pair(1.0, "which is 1 for 2000 rows, so the bag size would be 1"),
        {101.0, "which is 101 for 2000 rows, so the bag size would be 80"}}) {
    synthetic.weights.assign(2000, total_weight / 2000);
    const Dataset data = synthetic.make_dataset();
    EXPECT_THAT([&] { train(data, {.max_samples = 0.8}); },
                ThrowsWithMessage<OptionError>(expected_message));
    EXPECT_EQ(train(data, {.trees = 1, .max_samples = 1600}).forest.tree(0)[0].weight, 1600);
  }
}

TEST(Weights, WeightsBelowQuantizationStepContributeExactly) {
  const std::vector<double> x{0, 0, 0};
  const std::vector<double> weights{1e-40, 1, 3};
  const Dataset data(make_column_view(x), Values(std::vector{4e40, 1.0, 5.0}),
                     {.weights = weights});
  EXPECT_NEAR(train(data, make_single_tree_options()).forest.predict(make_column_view(x))[0],
              (4 + 1 + 15) / 4.0, 1e-9);
}

TEST(Poisson, SeparatesPositiveTargetsAndNeverPredictsZero) {
  const std::vector<double> x{0, 1};
  for (const bool is_exact : {false, true}) {
    Options options = make_single_tree_options({.criterion = Criterion::poisson});
    options.exact = is_exact;
    const auto fit_and_predict = [&](const std::vector<double>& y,
                                     const std::vector<double>& weights) {
      return train(Dataset(make_column_view(x), Values(y), {.weights = weights}), options)
          .forest.predict(make_column_view(x));
    };
    EXPECT_THAT(fit_and_predict({0, 1}, {1e-20, 1}), ElementsAre(1, 1));
    EXPECT_THAT(fit_and_predict({1e-17, 1}, {1, 1}), ElementsAre(1e-17, 1));
  }
}

TEST(TreeClassWeight, WeightsTheRowsAndKeepsTheBags) {
  const SyntheticDataset synthetic({});
  Options options{.trees = 3};
  const Forest unweighted_forest = train(synthetic.make_dataset(), options).forest;
  options.class_weight = ClassWeight::given({{"1", 50}});
  options.tree_class_weight = true;
  const Forest forest = train(synthetic.make_dataset(), options).forest;
  const std::vector<std::uint32_t> sample_counts =
      Bags(forest, {synthetic.make_targets()}).counts(2);
  EXPECT_EQ(sample_counts, Bags(unweighted_forest).counts(2));
  double expected_weight = 0;
  for (std::size_t row = 0; row < sample_counts.size(); ++row)
    expected_weight += sample_counts[row] * (synthetic.y[0][row] == 1 ? 50 : 1);
  EXPECT_DOUBLE_EQ(forest.tree(2)[0].weight, expected_weight);

  options.class_weight = ClassWeight::given({{"1", 0}});
  options.max_samples = 1;
  EXPECT_THAT(train(synthetic.make_dataset(), options).forest.predict(synthetic.x),
              testing::Each(0));
}

}  // namespace
}  // namespace weald::test
