// Partial dependence, compared with the reference predictor.

#include "support/expectations.hpp"
#include "support/reference_predictor.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

TEST(PartialDependence, EqualsMeanPredictionWithFixedFeatures) {
  const SyntheticDataset synthetic({.class_count = 3, .missing_fraction = 0.1});
  const Forest forest = train(synthetic.make_dataset(), {.trees = 10}).forest;
  const std::vector<double> points{0.2, -1, 0.7, kNaN};
  std::vector<double> expected(6);
  for (const std::size_t point_index : {0, 1}) {
    Matrix x = synthetic.x;
    std::fill_n(&x.values[4 * x.rows], x.rows, points[2 * point_index]);
    std::fill_n(x.values.begin(), x.rows, points[2 * point_index + 1]);
    for (std::size_t i = 0; const double probability : reference_predict(forest, x))
      expected[3 * point_index + i++ % 3] += probability / 300;
  }
  const auto points_view = MatrixView::row_major(points.data(), 2, 2);
  EXPECT_THAT(
      partial_dependence(forest, synthetic.x, std::array<std::size_t, 2>{4, 0}, points_view),
      AllNear(expected, 1e-10));
  EXPECT_THAT(
      ([&] {
        partial_dependence(forest, synthetic.x, std::array<std::size_t, 2>{5, 0}, points_view);
      }),
      ThrowsWithMessage<DataError>("in [0, 4]"));
}

}  // namespace
}  // namespace weald::test
