// Out-of-bag permutation importance, compared with scoring permuted copies of the data.

#include <numeric>

#include "support/expectations.hpp"
#include "support/reference_predictor.hpp"
#include "support/scenarios.hpp"
#include "util/random.hpp"

namespace weald::test {
namespace {

/// Returns the OOB rows of `tree_index` in shuffled order. Each row takes the permuted value from
/// the next row.
std::vector<std::size_t> make_permutation_cycle(const SyntheticDataset& synthetic,
                                                const Forest& forest, std::uint32_t tree_index) {
  const Bags bags(forest, {.targets = synthetic.make_targets(),
                           .weights = synthetic.weights,
                           .groups = synthetic.groups});
  Random random = Random::for_tree(forest.options().seed, tree_index, Random::kShuffle);
  std::vector<std::size_t> cycle;
  for (std::size_t row = 0; const std::uint32_t sample_count : bags.counts(tree_index)) {
    if (sample_count == 0 && synthetic.get_weight(row) > 0) {
      cycle.push_back(row);
      std::swap(cycle.back(), cycle[random.uniform_int(cycle.size())]);
    }
    ++row;
  }
  return cycle;
}

/// Returns the increase in the OOB error of `tree_index` when each column is permuted in a copy of
/// the data.
std::vector<double> compute_reference_error_increases(const SyntheticDataset& synthetic,
                                                      const Forest& forest,
                                                      std::uint32_t tree_index) {
  const std::vector<std::size_t> cycle = make_permutation_cycle(synthetic, forest, tree_index);
  std::vector<double> weights(synthetic.x.rows);
  for (const std::size_t row : cycle) weights[row] = synthetic.get_weight(row);
  const Forest single_tree = forest.single_tree(tree_index);
  const auto compute_error = [&](const Matrix& x) {
    const Metrics metrics = single_tree.evaluate(x, synthetic.make_targets(), weights);
    return synthetic.spec.class_count > 0 ? metrics.error : metrics.rmse * metrics.rmse;
  };
  std::vector<double> increases;
  const double baseline_error = compute_error(synthetic.x);
  for (std::size_t column = 0; column < synthetic.x.columns; ++column) {
    Matrix x = synthetic.x;
    for (std::size_t i = 0; i < cycle.size(); ++i)
      x.values[column * x.rows + cycle[i]] =
          synthetic.get_view()(cycle[(i + 1) % cycle.size()], column);
    increases.push_back(compute_error(x) - baseline_error);
  }
  return increases;
}

class PermutationTest : public testing::TestWithParam<Scenario> {};

TEST_P(PermutationTest, EqualsScoringEachTreeOnShuffledCopies) {
  const SyntheticDataset synthetic(GetParam().spec);
  Options options = GetParam().options;
  options.trees = 2;
  const Dataset data = synthetic.make_dataset();
  const auto [trained, oob] = train(data, options);
  const Forest& forest = trained;
  if (!oob.value().metrics) {
    EXPECT_THAT([&] { oob_permutation_importance(forest, data); },
                ThrowsWithMessage<DataError>(oob.value().metrics_unavailable_reason));
    return;
  }
  // Both vectors initially hold one tree's error increases, and the loop converts them in place.
  std::vector<double> expected_means = compute_reference_error_increases(synthetic, forest, 0);
  std::vector<double> expected_standard_deviations =
      compute_reference_error_increases(synthetic, forest, 1);
  for (std::size_t i = 0; i < expected_means.size(); ++i) {
    expected_means[i] = (expected_means[i] + expected_standard_deviations[i]) / 2;
    expected_standard_deviations[i] = std::abs(expected_standard_deviations[i] - expected_means[i]);
  }
  const PermutationImportance importance = oob_permutation_importance(forest, data);
  EXPECT_THAT(importance.mean, AllNear(expected_means, 1e-11));
  EXPECT_THAT(importance.deviation, AllNear(expected_standard_deviations, 1e-11));
  EXPECT_EQ(importance.trees, 2);
}

INSTANTIATE_TEST_SUITE_P(, PermutationTest, testing::ValuesIn(make_scenarios()),
                         testing::PrintToStringParamName());

TEST(PermutationImportance, IsNearZeroForNoiseOfAnyCardinality) {
  constexpr std::size_t kRowCount = 3000;
  Rng rng(1);
  std::vector<double> signal(kRowCount);
  std::vector<double> noise(kRowCount);
  std::vector<std::int32_t> low_cardinality_codes(kRowCount);
  std::vector<std::int32_t> high_cardinality_codes(kRowCount);
  std::vector<std::int32_t> ids(kRowCount);
  std::vector<std::string> category_names;
  std::vector<int> y;
  for (std::size_t row = 0; row < kRowCount; ++row) {
    signal[row] = rng.normal();
    noise[row] = rng.normal();
    low_cardinality_codes[row] = static_cast<std::int32_t>(rng.uniform_int(2));
    high_cardinality_codes[row] = static_cast<std::int32_t>(rng.uniform_int(200));
    ids[row] = static_cast<std::int32_t>(row);
    category_names.push_back(std::to_string(row));
    y.push_back(signal[row] + rng.normal() > 0 ? 1 : 0);
  }
  const Dataset data(
      Table{Column::numbers("signal", signal), Column::numbers("noise", noise),
            Column::categories("low_cardinality", low_cardinality_codes, category_names),
            Column::categories("high_cardinality", high_cardinality_codes, category_names),
            Column::categories("id", ids, category_names)},
      Classes(y));
  const Forest forest = train(data, {.trees = 200}).forest;
  const std::vector<double> mean_importances = oob_permutation_importance(forest, data).mean;
  EXPECT_GT(mean_importances[0], 0.03);
  EXPECT_THAT(std::vector(mean_importances.begin() + 1, mean_importances.end()),
              testing::Each(DoubleNear(0, 0.004)));
  EXPECT_GT(forest.importances()[1], 0.1) << "impurity importance credits continuous noise";
}

TEST(PermutationImportance, UsesTheFirstTreesAndReportsProgress) {
  const Dataset data = SyntheticDataset({}).make_dataset();
  const Forest forest = train(data, {.trees = 9}).forest;
  std::vector<std::size_t> done_counts;
  const auto record_progress = [&](const Progress& progress) {
    done_counts.push_back(progress.trees_done);
    return progress.trees == 3;
  };
  EXPECT_EQ(oob_permutation_importance(forest, data, 0, {}, {}, record_progress, 3).mean,
            oob_permutation_importance(train(data, {.trees = 3}).forest, data).mean);
  EXPECT_THAT(done_counts, ElementsAre(1, 2, 3));
  EXPECT_THROW(oob_permutation_importance(forest, data, 0, {}, {}, record_progress), Cancelled);
}

TEST(PermutationImportance, SparseMatchesDense) {
  Rng rng(1);
  Matrix x{400, 300, std::vector<double>(120000)};
  std::vector<double> values;
  std::vector<int> column_indices;
  std::vector<int> row_offsets{0};
  std::vector<double> y;
  for (std::size_t row = 0; row < x.rows; ++row) {
    for (const std::size_t column : {rng.uniform_int(4), 4 + rng.uniform_int(296)}) {
      x.values[column * x.rows + row] = values.emplace_back(1 + rng.uniform());
      column_indices.push_back(static_cast<int>(column));
    }
    row_offsets.push_back(static_cast<int>(values.size()));
    y.push_back(x.values[row] + rng.uniform());
  }
  const Dataset dense(x, Values(y));
  const Dataset sparse(SparseView::by_rows(values, column_indices, row_offsets, x.rows, x.columns),
                       Values(y));
  const auto [forest, oob] = train(dense, {.trees = 8, .quantiles = true});
  const auto [sparse_forest, sparse_oob] = train(sparse, {.trees = 8, .quantiles = true});
  EXPECT_THAT(oob_permutation_importance(sparse_forest, sparse).mean,
              AllNear(oob_permutation_importance(forest, dense).mean, 1e-13));
  EXPECT_EQ(sparse_oob.value().curve, oob.value().curve);
  EXPECT_EQ(train(sparse, {.trees = 8}).oob.value().curve, oob.value().curve);
}

TEST(PermutationImportance, RejectsOtherDataAndForestsWithoutOobRows) {
  const SyntheticDataset synthetic({.is_weighted = true, .group_count = 20});
  const Forest forest = train(synthetic.make_dataset(), {.trees = 3}).forest;
  std::vector<SyntheticDataset> modified_datasets(4, synthetic);
  std::swap(modified_datasets[0].x.values[0], modified_datasets[0].x.values[1]);
  modified_datasets[1].weights.clear();
  modified_datasets[2].groups.clear();
  modified_datasets[3].y[0][5] = 1 - synthetic.y[0][5];
  for (const SyntheticDataset& modified_dataset : modified_datasets) {
    EXPECT_FALSE(is_training_data(forest, modified_dataset.make_dataset()));
    EXPECT_THAT([&] { oob_permutation_importance(forest, modified_dataset.make_dataset()); },
                ThrowsWithMessage<DataError>("not the data"));
  }
  std::vector<int> imbalanced_labels(300);
  imbalanced_labels[0] = imbalanced_labels[100] = 1;
  const Dataset imbalanced_data(synthetic.x, Classes(imbalanced_labels));
  const Forest balanced_forest =
      train(imbalanced_data, {.class_weight = ClassWeight::balanced()}).forest;
  EXPECT_THAT([&] { oob_permutation_importance(balanced_forest, imbalanced_data); },
              ThrowsWithMessage<DataError>("100% of class '1' was never out of bag"));
  const Forest tree = train(synthetic.make_dataset(), make_single_tree_options()).forest;
  EXPECT_THAT([&] { oob_permutation_importance(tree, synthetic.make_dataset()); },
              ThrowsWithMessage<OptionError>("needs out-of-bag rows"));
}

}  // namespace
}  // namespace weald::test
