// Prediction intervals from residuals.

#include <functional>
#include <numeric>

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

std::vector<double> predict_bounds(const Intervals& intervals, MatrixView x, double coverage) {
  std::vector<double> bounds(2 * x.rows());
  intervals.predict(x, coverage, bounds);
  return bounds;
}

TEST(Intervals, UseConformalRanksOfResiduals) {
  const std::vector<double> x{0, 1};
  const Forest forest = train(Dataset(make_column_view(x), Values(std::vector{100, 100}))).forest;
  const MatrixView row = make_column_view(x).slice(0, 1);
  std::vector<double> residuals(99);
  std::iota(residuals.rbegin(), residuals.rend(), 1);
  residuals.push_back(kNaN);
  EXPECT_THAT(predict_bounds(Intervals(forest, residuals), row, 0.9), ElementsAre(105, 195));
  EXPECT_THAT(predict_bounds(Intervals(forest, residuals), row, 0.89), ElementsAre(105, 195));
  EXPECT_THAT(predict_bounds(Intervals(forest, residuals), row, 0.999), ElementsAre(101, 199));
  EXPECT_THAT(predict_bounds(Intervals(forest, residuals), row, 1e-9), ElementsAre(149, 151));
  std::vector<double> weights(100, 0.01);
  std::fill_n(weights.begin(), 80, 0);
  EXPECT_THAT(predict_bounds(Intervals(forest, residuals, weights), row, 0.8),
              ElementsAre(102, 118));
  EXPECT_THAT(predict_bounds(Intervals(forest, std::array{3.0}), row, 0.5), ElementsAre(103, 103));
}

TEST(Intervals, UseOobResidualsAndCoverUnseenRows) {
  const SyntheticDataset synthetic({.row_count = 8000, .class_count = 0});
  const std::vector<double> y(synthetic.y[0].begin(), synthetic.y[0].begin() + 4000);
  const auto [forest, oob] = train(Dataset(synthetic.get_view().slice(0, 4000), Values(y)),
                                   {.min_samples_leaf = 3, .quantiles = true});
  std::vector<double> residuals(y.size());
  std::ranges::transform(y, oob.value().predictions, residuals.begin(), std::minus());
  const MatrixView unseen = synthetic.get_view().slice(4000, 4000);
  const std::vector<double> bounds =
      predict_bounds(Intervals(forest, UncertaintyMethod::plain), unseen, 0.9);
  EXPECT_EQ(bounds, predict_bounds(Intervals(forest, residuals), unseen, 0.9));
  double covered_count = 0;
  for (std::size_t row = 0; row < 4000; ++row)
    covered_count += static_cast<double>(bounds[2 * row] <= synthetic.y[0][4000 + row] &&
                                         synthetic.y[0][4000 + row] <= bounds[2 * row + 1]);
  EXPECT_NEAR(covered_count / 4000, 0.9, 0.02);
}

TEST(Intervals, ReportUnmetPreconditions) {
  const SyntheticDataset synthetic({.class_count = 0});
  const Dataset data = synthetic.make_dataset();
  const Forest without_quantiles = train(data, {.trees = 3}).forest;
  const Forest with_quantiles = train(data, {.trees = 3, .quantiles = true}).forest;
  const Forest without_bootstrap =
      train(data, {.trees = 1, .bootstrap = false, .quantiles = true}).forest;
  EXPECT_THAT([&] { return Intervals(without_quantiles); },
              ThrowsWithMessage<OptionError>("option quantiles"));
  EXPECT_THAT([&] { return Intervals(without_bootstrap); },
              ThrowsWithMessage<OptionError>("needs out-of-bag rows"));
  for (const double coverage : {-0.1, 50.0, kNaN}) {
    EXPECT_THAT([&] { predict_bounds(Intervals(with_quantiles), synthetic.x, coverage); },
                ThrowsWithMessage<OptionError>("in (0, 1)"));
  }
}

}  // namespace
}  // namespace weald::test
