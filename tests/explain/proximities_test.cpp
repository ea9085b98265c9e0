// Proximities against a brute-force comparison of leaves.

#include <algorithm>
#include <numeric>

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

ProximityMatrix compare_all_leaves(const Forest& forest, MatrixView x, MatrixView reference,
                                   std::size_t neighbor_count) {
  const std::size_t tree_count = forest.tree_count();
  std::vector<std::uint32_t> leaves(x.rows() * tree_count);
  std::vector<std::uint32_t> reference_leaves(reference.rows() * tree_count);
  forest.apply(x, leaves);
  forest.apply(reference, reference_leaves);
  ProximityMatrix matrix{.offsets = {0}, .indices = {}, .values = {}};
  for (std::size_t row = 0; row < x.rows(); ++row) {
    std::vector<double> counts(reference.rows());
    std::vector<std::int64_t> indices;
    for (std::size_t other = 0; other < reference.rows(); ++other) {
      const std::uint32_t* const first = &leaves[row * tree_count];
      counts[other] =
          std::inner_product(first, first + tree_count, &reference_leaves[other * tree_count], 0.0,
                             std::plus(), std::equal_to());
      if (counts[other] > 0) indices.push_back(static_cast<std::int64_t>(other));
    }
    std::ranges::stable_sort(indices, std::greater(), [&](auto index) { return counts[index]; });
    indices.resize(std::min(indices.size(), neighbor_count));
    std::ranges::sort(indices);
    for (const std::int64_t index : indices) {
      matrix.indices.push_back(index);
      matrix.values.push_back(counts[index] / static_cast<double>(tree_count));
    }
    matrix.offsets.push_back(std::ssize(matrix.indices));
  }
  return matrix;
}

void expect_equal_matrices(const ProximityMatrix& actual, const ProximityMatrix& expected) {
  EXPECT_EQ(actual.offsets, expected.offsets);
  EXPECT_EQ(actual.indices, expected.indices);
  EXPECT_EQ(actual.values, expected.values);
}

TEST(Proximities, EqualBruteForceForSmallAndLargeLeaves) {
  const SyntheticDataset data(
      {.row_count = 1100, .categorical_count = 1, .class_count = 2, .missing_fraction = 0.1});
  const MatrixView x = data.get_view().slice(0, 12);
  const MatrixView reference = data.get_view().slice(10, 1090);
  // Stumps have many ties, and 270 trees overflow the kernel's 8-bit counters.
  for (const Options& options :
       {Options{.trees = 30}, Options{.trees = 270, .max_depth = 1},
        Options{.trees = 9, .bootstrap = false, .splitter = Splitter::random}}) {
    const Forest forest = train(data.make_dataset(), options).forest;
    const Proximities proximities(forest, reference, {.threads = 3});
    for (const std::int64_t neighbor_count : {1, 10, 300}) {
      expect_equal_matrices(proximities.compute_matrix(x, neighbor_count),
                            compare_all_leaves(forest, x, reference, neighbor_count));
    }
#ifdef __x86_64__
    const ScopedSimdOverride simd("baseline");
#endif
    expect_equal_matrices(proximities.compute_matrix(x),
                          compare_all_leaves(forest, x, reference, reference.rows()));
  }
}

TEST(Proximities, EqualBruteForceWithSeveralGroupsOfBlocks) {
  const SyntheticDataset data({.row_count = 70'000, .numeric_count = 2, .class_count = 0});
  const Options options{.trees = 4, .max_samples = 400, .oob = false};
  const Forest forest = train(data.make_dataset(), options).forest;
  const MatrixView x = data.get_view().slice(69'980, 20);
  expect_equal_matrices(Proximities(forest, data.x).compute_matrix(x, 40),
                        compare_all_leaves(forest, x, data.x, 40));
}

TEST(Proximities, AreIndependentOfTheThreadCount) {
  const SyntheticDataset data({.row_count = 600});
  const Forest forest = train(data.make_dataset(), {.trees = 15}).forest;
  expect_equal_matrices(compute_proximities(forest, data.x, 4, {.threads = 3}),
                        Proximities(forest, data.x).compute_matrix(data.x, 4, {.threads = 1}));
  EXPECT_EQ(compute_outlier_scores(forest, data.x, {}, {.threads = 3}),
            compute_outlier_scores(forest, data.x, {}, {.threads = 1}));
}

TEST(Proximities, AcceptEmptyInputAndRejectInvalidInput) {
  const SyntheticDataset data({});
  const Forest forest = train(data.make_dataset(), {.trees = 3, .max_depth = 1}).forest;
  const MatrixView empty = data.get_view().slice(0, 0);
  EXPECT_THAT(Proximities(forest, data.x).compute_matrix(empty).offsets, ElementsAre(0));
  EXPECT_EQ(Proximities(forest, empty).compute_matrix(data.x, 2).offsets.back(), 0);
  EXPECT_THAT(compute_outlier_scores(forest, empty), ElementsAre());
  EXPECT_THROW(compute_proximities(forest, data.x, 0), OptionError);
  EXPECT_THROW(compute_proximities(forest, data.get_view().column(0)), DataError);
  EXPECT_THROW(compute_outlier_scores(forest, data.x, std::vector<std::int64_t>(2)), DataError);
  EXPECT_THAT([&] { compute_proximities(forest, data.x, {}, {.memory = 500'000}); },
              ThrowsWithMessage<MemoryLimitError>("n_neighbors"));
  EXPECT_EQ(compute_proximities(forest, data.x, 5, {.memory = 500'000}).values.size(), 1500);
  std::stop_source source;
  source.request_stop();
  EXPECT_THROW(compute_proximities(forest, data.x, 5, {.stop = source.get_token()}), Cancelled);
}

}  // namespace
}  // namespace weald::test
