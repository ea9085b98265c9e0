// Isolation forests, against closed forms and a brute-force path length.

#include <numbers>
#include <numeric>

#include "support/checksums.hpp"
#include "support/expectations.hpp"
#include "support/reference_predictor.hpp"
#include "support/sparse_input.hpp"
#include "support/synthetic_dataset.hpp"
#include "weald/weald.h"

namespace weald::test {
namespace {

double compute_reference_length(double sample_count) {
  if (sample_count < 3) return sample_count - 1;
  return 2 * (std::log(sample_count - 1) + std::numbers::egamma) - 2 + 2 / sample_count;
}

/// Uses only the splits and the bags: it counts each leaf's samples and depth again.
std::vector<double> compute_reference_scores(const Forest& forest, MatrixView x,
                                             std::span<const double> weights) {
  const Bags bags(forest, {.weights = weights});
  std::vector<double> scores(x.rows());
  for (std::size_t tree_index = 0; tree_index < forest.tree_count(); ++tree_index) {
    const std::vector<TreeNode> nodes = forest.tree(tree_index);
    const std::vector<std::uint32_t> counts = bags.counts(tree_index);
    std::vector<double> depths(nodes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (!nodes[i].is_leaf()) depths[nodes[i].left] = depths[nodes[i].right] = depths[i] + 1;
    }
    std::vector<double> sample_counts(nodes.size());
    for (std::size_t row = 0; row < x.rows(); ++row)
      sample_counts[find_reference_leaf(forest.schema(), nodes, x, row)] += counts[row];
    const double normalizer = static_cast<double>(forest.tree_count()) *
                              compute_reference_length(std::reduce(counts.begin(), counts.end()));
    for (std::size_t row = 0; row < x.rows(); ++row) {
      const std::uint32_t leaf = find_reference_leaf(forest.schema(), nodes, x, row);
      scores[row] += (depths[leaf] + compute_reference_length(sample_counts[leaf])) / normalizer;
    }
  }
  for (double& score : scores) score = std::exp2(-score);
  return scores;
}

Forest train_on_column(const std::vector<double>& values, const Options& options = {},
                       std::span<const double> weights = {}) {
  return train(AnomalyDataset(make_column_view(values), {.weights = weights}), options);
}

std::vector<double> predict_path_lengths(const Forest& forest, const std::vector<double>& values) {
  return make_path_length_forest(forest).predict(make_column_view(values));
}

class IsolationTest : public testing::Test {
 protected:
  std::size_t count_outliers(const Forest& forest) const {
    return std::ranges::count_if(forest.predict(synthetic.x), [&](double score) {
      return score > get_anomaly_threshold(forest);
    });
  }

  const SyntheticDataset synthetic{{.row_count = 400, .missing_fraction = 0.05}};
  const AnomalyDataset data{synthetic.x};
};

TEST(Isolation, ScoresEqualBruteForce) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const SyntheticDataset synthetic({.row_count = seed < 4 ? 90U : 300U,
                                      .categorical_count = 2,
                                      .category_count = seed % 2 == 0 ? 5U : 40U,
                                      .missing_fraction = seed % 3 == 0 ? 0 : 0.1,
                                      .is_weighted = seed % 4 == 1,
                                      .seed = seed});
    const Schema schema = synthetic.make_dataset().schema();
    Table table;
    std::vector<std::vector<std::int32_t>> codes(schema.features.size());
    for (std::size_t column = 0; const Feature& feature : schema.features) {
      const MatrixView values = synthetic.get_view().column(column);
      for (std::size_t row = 0; feature.categorical && row < values.rows(); ++row)
        codes[column].push_back(std::isnan(values(row, 0)) ? -1 : static_cast<int>(values(row, 0)));
      table.push_back(feature.categorical
                          ? Column::categories(feature.name, codes[column], feature.categories)
                          : Column::numbers(feature.name, values));
      ++column;
    }
    const Forest forest =
        train(AnomalyDataset(table, {.weights = synthetic.weights}),
              {.trees = 6, .seed = seed, .max_samples = 128, .bootstrap = seed % 4 == 2});
    const Matrix x = forest.encode(table);
    EXPECT_THAT(forest.predict(x),
                AllNear(compute_reference_scores(forest, x, synthetic.weights), 1e-13))
        << seed;
  }
}

// The first threshold isolates 0 with probability 1/4, and otherwise 4.
TEST(Isolation, ThresholdsAreUniformAtAnyScale) {
  for (const auto& [origin, scale] : {std::pair(0.0, 1.0), {1e9, 1e-3}, {-1.5e308, 7e307}}) {
    const std::vector values{origin, origin + scale, origin + 2 * scale + 2 * scale};
    EXPECT_THAT(predict_path_lengths(train_on_column(values, {.trees = 2000}), values),
                AllNear({1.75, 2, 1.25}, 0.03));
  }
}

TEST(Isolation, ConstantDataHasNoOutliers) {
  for (const std::size_t row_count : {1, 2, 3, 77, 300}) {
    for (const double value : {3.0, kNaN}) {
      const std::vector values(row_count, value);
      EXPECT_THAT(train_on_column(values).predict(make_column_view(values)), testing::Each(0.5));
    }
  }
}

TEST(Isolation, SeparatesMissingValuesFromConstant) {
  const std::vector<double> values{7, 7, 7, 7, kNaN};
  EXPECT_THAT(predict_path_lengths(train_on_column(values), {7, kNaN}),
              AllNear({1 + compute_reference_length(4), 1}, 1e-13));
}

// Each of three categories is isolated first with probability 1/3. Thresholds on their indices
// would never isolate the middle one first.
TEST(Isolation, SamplesCategorySubsets) {
  const std::vector<std::string> names{"a", "b", "c"};
  const Forest forest = train(AnomalyDataset(Table{Column::strings("x", names)},
                                             {.feature_hints = {{FeatureHint::categorical}}}),
                              {.trees = 2000});
  EXPECT_THAT(predict_path_lengths(forest, {0, 1, 2, kNaN}),
              AllNear({5.0 / 3, 5.0 / 3, 5.0 / 3, 1}, 0.04));
}

TEST(Isolation, WeightsActAsFrequencies) {
  Rng rng(1);
  std::vector<double> values;
  std::vector<double> weights;
  std::vector<double> repeated_values;
  for (std::size_t row = 0; row < 400; ++row) {
    values.push_back(rng.normal() + (row % 2 == 0 ? 0 : 8));
    weights.push_back(row % 2 == 0 ? 30 : 1);
    repeated_values.insert(repeated_values.end(), row % 2 == 0 ? 30 : 1, values.back());
  }
  const Options options{.trees = 300, .contamination = 0.05};
  const Forest forest = train_on_column(values, options, weights);
  const std::vector<double> scores = forest.predict(make_column_view(values));
  EXPECT_THAT(
      scores,
      AllNear(train_on_column(repeated_values, options).predict(make_column_view(values)), 0.04));
  double outlier_weight = 0;
  for (std::size_t row = 0; row < scores.size(); ++row)
    outlier_weight += scores[row] > get_anomaly_threshold(forest) ? weights[row] : 0;
  EXPECT_THAT(outlier_weight, testing::AllOf(testing::Le(310), testing::Gt(310 - 60)));
}

TEST(Isolation, RowsOfZeroWeightAreIgnored) {
  const std::vector<double> values{1, 2, 4, 8, 16};
  const Options options{.contamination = 0.3};
  const Forest expected = train_on_column(values, options);
  const Forest actual =
      train_on_column({-90, 1, 2, 4, 99, 8, 16}, options, {{0, 2, 2, 2, 0, 2, 2}});
  EXPECT_EQ(flatten_trees(actual), flatten_trees(expected));
  EXPECT_EQ(get_anomaly_threshold(actual), get_anomaly_threshold(expected));
}

TEST(Isolation, StoredModelKeepsItsScoresAndThreshold) {
  const Forest stored = Forest::load(WEALD_TEST_DIRECTORY "/storage/version6_anomaly.weald");
  const std::vector<double> values{1, 2, 4, 8, 16};
  const Forest trained = train_on_column(values, {.trees = 3, .contamination = 0.2});
  EXPECT_EQ(stored.options(), trained.options());
  EXPECT_EQ(stored.predict(make_column_view(values)), trained.predict(make_column_view(values)));
  EXPECT_EQ(get_anomaly_threshold(stored), get_anomaly_threshold(trained));
}

// Most trees read none of a row's entries, so prediction takes the path of ZeroPathIndex.
TEST(Isolation, WideSparseRowsPredictAsDenseRows) {
  Matrix x{150, 800, std::vector<double>(std::size_t{150} * 800)};
  Rng rng(1);
  for (int i = 0; i < 900; ++i)
    x.values[rng.uniform_int(x.values.size())] = i % 20 == 0 ? kNaN : rng.normal();
  const CompressedMatrix<double, std::int32_t> sparse(x, true);
  std::array<std::vector<double>, 2> targets;
  for (std::size_t i = 0; i < 2 * x.rows; ++i) targets[i % 2].push_back(rng.normal());
  const Dataset labeled(sparse.get_view(), {Values(targets[0]), Values(targets[1])});
  for (const Forest& forest :
       {train(AnomalyDataset(sparse.get_view()), {.trees = 20}),
        train(labeled, {.trees = 20, .max_features = 20, .max_depth = 4}).forest})
    EXPECT_EQ(forest.predict(sparse.get_view()), forest.predict(x));
}

TEST_F(IsolationTest, ResolvesBagSizeAndDepth) {
  const Options defaults = train(data).options();
  EXPECT_EQ(std::tuple(defaults.max_samples, defaults.max_depth, defaults.bootstrap),
            std::tuple(Amount(256), 8, false));
  const Options all_rows = train(data, {.trees = 1, .max_samples = 1000}).options();
  EXPECT_EQ(std::tuple(all_rows.max_samples, all_rows.max_depth, all_rows.bootstrap),
            std::tuple(Amount(400), 9, true));
  EXPECT_EQ(train(data, {.trees = 1, .max_samples = 0.1}).tree(0).front().weight, 40);
  EXPECT_EQ(train(data, {.trees = 1, .max_depth = 1}).node_count(), 3);
  const Forest subspace_forest = train(data, {.trees = 1, .max_features_per_tree = 2});
  for (const TreeNode& node : subspace_forest.tree(0)) {
    if (node.is_leaf()) continue;
    EXPECT_THAT(subspace_forest.tree_features(0), testing::Contains(node.feature));
  }
}

TEST_F(IsolationTest, IsIndependentOfThreadsAndLayout) {
  const auto serialize = [](const AnomalyDataset& input, int thread_count) {
    return train(input, {.trees = 30, .threads = thread_count, .contamination = 0.1}).to_bytes();
  };
  const auto expected = serialize(data, 1);
  EXPECT_EQ(serialize(data, 7), expected);
  for (const bool is_csr : {true, false}) {
    const CompressedMatrix<double, std::int32_t> sparse(synthetic.x, is_csr);
    EXPECT_EQ(serialize(AnomalyDataset(sparse.get_view()), 2), expected);
  }
  Table table;
  while (table.size() < synthetic.x.columns)
    table.push_back(Column::numbers("", synthetic.get_view().column(table.size())));
  EXPECT_EQ(serialize(AnomalyDataset(table), 2), expected);
}

TEST_F(IsolationTest, ContaminationSetsOutlierCountAndIsStored) {
  EXPECT_EQ(get_anomaly_threshold(train(data)), 0.5);
  const Forest forest = train(data, {.contamination = 0.05});
  const Forest loaded = Forest::from_bytes(forest.to_bytes());
  EXPECT_EQ(count_outliers(loaded), 20);
  EXPECT_EQ(loaded.options(), forest.options());
  EXPECT_EQ(loaded.predict(synthetic.x), forest.predict(synthetic.x));
  auto corrupted = forest.to_bytes();
  const auto threshold_bytes =
      std::bit_cast<std::array<std::byte, 8>>(get_anomaly_threshold(forest));
  std::fill_n(std::find_end(corrupted.begin(), corrupted.end(), threshold_bytes.begin(),
                            threshold_bytes.end()),
              threshold_bytes.size(), std::byte{0xff});
  recompute_checksums(corrupted);
  EXPECT_THAT([&] { Forest::from_bytes(corrupted); },
              ThrowsWithMessage<FileError>("the anomaly threshold is"));
}

TEST_F(IsolationTest, ShardsAndAddedTreesEqualOneTraining) {
  const Forest merged =
      merge(std::array{train(data, {.trees = 4, .first_tree = 6}), train(data, {.trees = 6})});
  EXPECT_EQ(merged.to_bytes(), train(data, {.trees = 10}).to_bytes());
  const Options options{.trees = 15, .contamination = 0.1};
  const Forest extended = add_trees(merged, data, options);
  EXPECT_EQ(extended.to_bytes(), train(data, options).to_bytes());
  EXPECT_EQ(merge(split_for_prediction(extended, 1)).get_postprocessing(),
            extended.get_postprocessing());
  EXPECT_THAT(
      [&] {
        merge(std::array{extended, train(data, {.first_tree = 15})});
      },
      ThrowsWithMessage<OptionError>("contamination was fitted to the scores of one"));
  const SyntheticDataset other({.row_count = 400, .seed = 2});
  EXPECT_THAT([&] { add_trees(merged, AnomalyDataset(other.x), options); },
              ThrowsWithMessage<DataError>("not the data that the forest was trained on"));
}

TEST_F(IsolationTest, ExplanationsAreInUnitsOfTheScore) {
  const Forest forest = train(data, {.trees = 10});
  const MatrixView x = synthetic.get_view().slice(0, 30);
  const Explainer explainer(forest);
  const std::vector<double> shap_values = explainer.shap_values(x);
  std::vector<double> sums(x.rows(), explainer.base_values().front());
  for (std::size_t i = 0; i < shap_values.size(); ++i) sums[i / x.columns()] += shap_values[i];
  EXPECT_THAT(sums, AllNear(forest.predict(x), 1e-9));
  EXPECT_THAT(partial_dependence(forest, x.slice(0, 1), {{1}}, x.slice(0, 1).column(1)),
              AllNear({sums.front()}, 1e-9));
}

TEST_F(IsolationTest, RejectsWhatNeedsTargets) {
  const Forest forest = train(data, {.trees = 2});
  const Dataset labeled = synthetic.make_dataset();
  const std::vector<std::function<void()>> operations{
      [&] { forest.evaluate(synthetic.x, synthetic.make_targets()); },
      [&] { forest.error_curve(synthetic.x, synthetic.make_targets()); },
      [&] { forest.importances(); },
      [&] { forest.predict_proba(synthetic.x); },
      [&] { out_of_bag(forest, labeled); },
      [&] { add_trees(forest, labeled, {}); },
      [&] { oob_permutation_importance(forest, labeled); },
      [&] { const Quantiles quantiles(forest); },
      [&] { train(labeled, {.contamination = 0.1}); },
      [&] { get_anomaly_threshold(train(labeled, {.trees = 1}).forest); },
      [&] { const AnomalyDataset grouped(synthetic.x, {.groups = {{1}}}); }};
  for (const auto& operation : operations)
    EXPECT_THAT(operation, ThrowsWithMessage<Error>("an anomaly forest"));
  for (const auto& [name, value] : {std::pair("min_samples_leaf", "5"),
                                    {"max_features", "2"},
                                    {"quantiles", "true"},
                                    {"calibration", "oob"},
                                    {"memory", "1G"},
                                    {"checkpoint", "directory"},
                                    {"contamination", "0.6"}}) {
    Options options;
    options.set(name, value);
    EXPECT_THAT([&] { train(data, options); }, ThrowsWithMessage<OptionError>(name));
  }
}

TEST_F(IsolationTest, RejectsInfinityAndSupportsCancellation) {
  EXPECT_THAT([] { train_on_column({1, 2, kInfinity}); }, ThrowsWithMessage<DataError>("row 2"));
  EXPECT_THROW(train(data, {}, [](const Progress& progress) { return progress.trees_done < 3; }),
               Cancelled);
}

TEST_F(IsolationTest, CApiGivesSameForest) {
  weald_matrix x{};
  x.layout = WEALD_LAYOUT_COLUMN_MAJOR;
  x.value_type = WEALD_TYPE_FLOAT64;
  x.row_count = synthetic.x.rows;
  x.column_count = synthetic.x.columns;
  x.values = synthetic.x.values.data();
  weald_options* options = nullptr;
  weald_forest* forest = nullptr;
  ASSERT_EQ(weald_options_create(&options), WEALD_OK);
  ASSERT_EQ(weald_options_set_double(options, "contamination", 0.1), WEALD_OK);
  ASSERT_EQ(weald_forest_train_anomaly(&x, nullptr, options, &forest), WEALD_OK);
  std::vector<double> scores(x.row_count);
  double threshold = 0;
  weald_forest_info info{};
  EXPECT_EQ(weald_forest_predict(forest, &x, 0, scores.data(), scores.size()), WEALD_OK);
  EXPECT_EQ(weald_forest_get_anomaly_threshold(forest, &threshold), WEALD_OK);
  EXPECT_EQ(weald_forest_get_info(forest, &info), WEALD_OK);
  const Forest expected = train(data, {.contamination = 0.1});
  EXPECT_EQ(scores, expected.predict(synthetic.x));
  EXPECT_EQ(threshold, get_anomaly_threshold(expected));
  EXPECT_EQ(info.task, WEALD_TASK_ANOMALY);
  weald_forest_free(forest);
  weald_options_free(options);
}

TEST(Isolation, CApiReadsWeightsFromTable) {
  const std::vector<double> values{1, 2, 4, 8};
  const std::vector<double> weights{1, 3, 0, 2};
  const std::array columns{weald_column{"x", WEALD_TYPE_FLOAT64, values.data(), 4, nullptr, 0},
                           weald_column{"w", WEALD_TYPE_FLOAT64, weights.data(), 4, nullptr, 0}};
  const weald_column weight_name{"w", 0, nullptr, 0, nullptr, 0};
  weald_dataset_parameters parameters{};
  parameters.weights = &weight_name;
  weald_table* table = nullptr;
  weald_forest* forest = nullptr;
  weald_buffer* buffer = nullptr;
  const void* bytes = nullptr;
  std::size_t byte_count = 0;
  ASSERT_EQ(weald_table_create(columns.data(), columns.size(), &table), WEALD_OK);
  ASSERT_EQ(weald_forest_train_anomaly_from_table(table, &parameters, nullptr, &forest, nullptr),
            WEALD_OK);
  ASSERT_EQ(weald_forest_save_bytes(forest, &buffer), WEALD_OK);
  ASSERT_EQ(weald_buffer_get_bytes(buffer, &bytes, &byte_count), WEALD_OK);
  EXPECT_EQ(flatten_trees(Forest::from_bytes({static_cast<const std::byte*>(bytes), byte_count})),
            flatten_trees(train_on_column(values, {}, weights)));
  weald_buffer_free(buffer);
  weald_forest_free(forest);
  parameters.task = WEALD_TASK_REGRESSION;
  EXPECT_EQ(weald_forest_train_anomaly_from_table(table, &parameters, nullptr, &forest, nullptr),
            WEALD_ERROR_ARGUMENT);
  weald_table_free(table);
}

}  // namespace
}  // namespace weald::test
