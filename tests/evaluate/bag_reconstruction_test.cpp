// Recomputing the bags of a trained forest.

#include <numeric>

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

TEST(Bags, NeedTheTargetsOnlyWithClassWeights) {
  const Dataset data = SyntheticDataset({}).make_dataset();
  const auto sample_counts = Bags(train(data, {.trees = 1}).forest).counts(0);
  EXPECT_EQ(std::accumulate(sample_counts.begin(), sample_counts.end(), 0U), data.rows());
  const Forest balanced_forest =
      train(data, {.trees = 1, .class_weight = ClassWeight::balanced()}).forest;
  EXPECT_THAT([&] { return Bags(balanced_forest); },
              ThrowsWithMessage<DataError>("depend on the targets"));
}

}  // namespace
}  // namespace weald::test
