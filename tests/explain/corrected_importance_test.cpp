// Bias-corrected impurity importance, and seeded simulations of its p-values.

#include <algorithm>

#include "support/expectations.hpp"
#include "support/scenarios.hpp"
#include "support/sparse_input.hpp"

namespace weald::test {
namespace {

using testing::Each;

/// Column 0 is informative. The others are noise: continuous, binary, constant within each group,
/// and a group effect plus a row effect. With groups, which differ in size, the target has a group
/// effect too.
struct NoiseSimulation {
  NoiseSimulation(std::uint64_t seed, std::size_t row_count, std::size_t column_count,
                  bool has_groups)
      : x{row_count, column_count, std::vector<double>(row_count * column_count)} {
    Rng rng(seed);
    std::vector<double> group_effects(column_count);
    for (std::size_t row = 0, group = 0; row < row_count; ++row) {
      if (row == 0 || !has_groups || rng.uniform_int(4) == 0) {
        ++group;
        std::ranges::generate(group_effects, [&] { return rng.normal(); });
      }
      for (std::size_t column = 0; column < column_count; ++column) {
        const std::array values{rng.normal(), rng.uniform() < 0.3 ? 1.0 : 0.0,
                                group_effects[column], group_effects[column] + rng.normal() / 2};
        x.values[column * row_count + row] = values[column % values.size()];
      }
      y.push_back(2 * x.values[row] + group_effects[0] + rng.normal() / 2);
      if (!has_groups) continue;
      groups.push_back(static_cast<std::int64_t>(group));
      weights.push_back(static_cast<double>(rng.uniform_int(5)));
    }
  }

  CorrectedImportance compute_importance(CorrectedImportanceOptions options) const {
    const Dataset data(x, Values(y), {.weights = weights, .groups = groups, .threads = 1});
    options.threads = 1;
    return compute_corrected_importance(train(data, {.trees = 1, .threads = 1}).forest, data,
                                        options);
  }

  Matrix x;
  std::vector<double> y;
  std::vector<double> weights;
  std::vector<std::int64_t> groups;
};

double compute_rejection_rate(const std::vector<double>& p_values, double significance_level) {
  const auto count = std::ranges::count_if(
      p_values, [&](double p_value) { return p_value <= significance_level; });
  return static_cast<double>(count) / static_cast<double>(p_values.size());
}

class FewFeaturesSimulation : public testing::TestWithParam<bool> {};

TEST_P(FewFeaturesSimulation, FindsSignalAndGivesNoiseAboutUniformPValues) {
  constexpr int kDatasetCount = 30;
  std::vector<double> noise_p_values;
  std::vector<double> mean_importances(5);
  for (int seed = 0; seed < kDatasetCount; ++seed) {
    const CorrectedImportance result =
        NoiseSimulation(seed, 80, 5, GetParam()).compute_importance({.permutation_count = 9});
    EXPECT_EQ(result.p_values[0], 0.1);
    noise_p_values.insert(noise_p_values.end(), result.p_values.begin() + 1, result.p_values.end());
    for (std::size_t i = 0; i < mean_importances.size(); ++i)
      mean_importances[i] += result.importances[i] / kDatasetCount;
  }
  EXPECT_GT(mean_importances[0], 0.25);
  EXPECT_THAT(std::span(mean_importances).subspan(1), Each(DoubleNear(0, 0.015)));
  // The variance between trees makes the test conservative.
  EXPECT_NEAR(compute_rejection_rate(noise_p_values, 0.1), 0.08, 0.06);
  EXPECT_NEAR(compute_rejection_rate(noise_p_values, 0.5), 0.5, 0.1);
  EXPECT_NEAR(compute_rejection_rate(noise_p_values, 0.8), 0.82, 0.1);
}

INSTANTIATE_TEST_SUITE_P(WithGroupsAndWeights, FewFeaturesSimulation, testing::Bool());

TEST(CorrectedImportance, PoolsTheNullSampleOfWideData) {
  std::vector<double> noise_p_values;
  for (int seed = 0; seed < 4; ++seed) {
    const CorrectedImportance result =
        NoiseSimulation(seed, 60, 300, false).compute_importance({.tree_count = 200});
    EXPECT_EQ(result.permutation_count, 1);
    EXPECT_LT(result.p_values[0], 0.005);
    noise_p_values.insert(noise_p_values.end(), result.p_values.begin() + 1, result.p_values.end());
  }
  EXPECT_NEAR(compute_rejection_rate(noise_p_values, 0.05), 0.05, 0.025);
  EXPECT_NEAR(compute_rejection_rate(noise_p_values, 0.5), 0.5, 0.07);
}

TEST(CorrectedImportance, GivesPValueOneToAConstantFeature) {
  NoiseSimulation simulation(1, 50, 3, false);
  std::fill_n(&simulation.x.values[50], 50, 7);
  for (const int permutation_count : {1, 5}) {
    const CorrectedImportance result = simulation.compute_importance({permutation_count, 10});
    EXPECT_EQ(result.importances[1], 0);
    EXPECT_EQ(result.p_values[1], 1);
  }
}

class CorrectedImportanceScenario : public testing::TestWithParam<Scenario> {};

TEST_P(CorrectedImportanceScenario, IsTheSameOnAnyThreadCount) {
  DatasetSpec spec = GetParam().spec;
  spec.row_count = std::min<std::size_t>(spec.row_count, 500);
  const Dataset data = SyntheticDataset(spec).make_dataset();
  const Forest forest = train(data, GetParam().options).forest;
  const CorrectedImportance expected = compute_corrected_importance(forest, data, {2, 3, 1});
  const CorrectedImportance actual = compute_corrected_importance(forest, data, {2, 3, 3});
  EXPECT_GT(std::ranges::max(expected.importances), 0);
  EXPECT_EQ(actual.importances, expected.importances);
  EXPECT_EQ(actual.p_values, expected.p_values);
}

INSTANTIATE_TEST_SUITE_P(, CorrectedImportanceScenario, testing::ValuesIn(make_scenarios()),
                         testing::PrintToStringParamName());

TEST(CorrectedImportance, IsTheSameForSparseAndMappedData) {
  NoiseSimulation simulation(1, 300, 40, true);
  Rng rng(1);
  for (double& value : simulation.x.values) value = rng.uniform() < 0.04 ? value : 0;
  const DatasetOptions options{.weights = simulation.weights, .groups = simulation.groups};
  const auto compute_importances = [](const Dataset& data) {
    return compute_corrected_importance(train(data, {.trees = 4}).forest, data, {3, 4}).importances;
  };
  const Dataset dense(simulation.x, Values(simulation.y), options);
  const std::vector<double> expected = compute_importances(dense);
  const CompressedMatrix<double, int> csr(simulation.x, true);
  EXPECT_EQ(compute_importances(Dataset(csr.get_view(), Values(simulation.y), options)), expected);
  const TemporaryDirectory directory;
  dense.save(directory / "prepared");
  EXPECT_EQ(compute_importances(Dataset::load(directory / "prepared")), expected);
}

TEST(CorrectedImportance, ReportsProgressAndRejectsInvalidArguments) {
  const Dataset data = SyntheticDataset({.row_count = 50}).make_dataset();
  const Forest forest = train(data, {.trees = 2}).forest;
  std::size_t call_count = 0;
  const auto check_progress = [&](const Progress& progress) {
    EXPECT_EQ(progress.trees_done, ++call_count);
    EXPECT_EQ(progress.trees, 2 * 130);
    return true;
  };
  compute_corrected_importance(forest, data, {2, 130}, check_progress);
  EXPECT_EQ(call_count, 2 * 130);
  EXPECT_THROW(
      compute_corrected_importance(forest, data, {}, [](const Progress&) { return false; }),
      Cancelled);
  EXPECT_THAT([&] { compute_corrected_importance(forest, data, {.permutation_count = -1}); },
              ThrowsWithMessage<OptionError>("the permutation count is -1"));
  EXPECT_THAT(
      [&] {
        compute_corrected_importance(forest, data, {1'000'000, 1'000'000});
      },
      ThrowsWithMessage<OptionError>("times the tree count"));
  EXPECT_THROW(compute_corrected_importance(forest, data, {.memory = 1000}), MemoryLimitError);
  EXPECT_THAT([&] { compute_corrected_importance(forest, SyntheticDataset({}).make_dataset()); },
              ThrowsWithMessage<DataError>("not the data"));
}

}  // namespace
}  // namespace weald::test
