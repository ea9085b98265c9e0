// Metrics on labeled rows.

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

TEST(Evaluate, MatchesClosedForms) {
  const std::vector<double> x{0, 1, 2, 3};
  const Forest regressor =
      train(Dataset(make_column_view(x), Values(x)), make_single_tree_options()).forest;
  const Metrics regression_metrics =
      regressor.evaluate(make_column_view(x), Values(std::vector{0, 1, 2, 5}));
  EXPECT_DOUBLE_EQ(regression_metrics.rmse, 1);
  EXPECT_DOUBLE_EQ(regression_metrics.r2, 1 - 4.0 / 14);

  const Forest classifier = train(Dataset(make_column_view(x), Classes(std::vector{3, 3, 8, 8})),
                                  make_single_tree_options())
                                .forest;
  const Metrics classification_metrics =
      classifier.evaluate(make_column_view(x), Classes(std::vector{3.0, 8.0, 8.0, 5.0}),
                          std::vector{1.0, 2.0, 3.0, 4.0});
  EXPECT_DOUBLE_EQ(classification_metrics.error, 0.6);
  EXPECT_EQ(classification_metrics.unknown_labels, 1U);
  EXPECT_EQ(classification_metrics.confusion.at(0).at(1, 0), 1U);
}

TEST(Evaluation, BatchedMatchesUnbatched) {
  for (const std::size_t class_count : {0, 3}) {
    SyntheticDataset synthetic({.class_count = class_count, .is_weighted = true});
    const Forest forest = train(synthetic.make_dataset(), {.trees = 3}).forest;
    std::fill_n(synthetic.weights.begin(), 50, 0);
    Evaluation evaluation(forest);
    for (std::size_t first_row = 0; first_row < 300; first_row += 50) {
      const auto y = std::span(synthetic.y[0]).subspan(first_row, 50);
      evaluation.add(synthetic.get_view().slice(first_row, 50),
                     class_count == 0 ? Target(Values(y)) : Target(Classes(y)),
                     std::span(synthetic.weights).subspan(first_row, 50));
    }
    const Metrics batched = evaluation.metrics();
    const Metrics unbatched =
        forest.evaluate(synthetic.x, synthetic.make_targets(), synthetic.weights);
    EXPECT_THAT(
        (std::vector{batched.error, batched.log_loss, batched.rmse, batched.r2}),
        AllNear({unbatched.error, unbatched.log_loss, unbatched.rmse, unbatched.r2}, 1e-13));
    EXPECT_EQ(batched.rows, 300);
    for (const Confusion& confusion : batched.confusion)
      EXPECT_EQ(confusion.counts, unbatched.confusion[0].counts);
  }
}

}  // namespace
}  // namespace weald::test
