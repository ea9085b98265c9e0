// The block, row and sparse predictors, compared with the reference predictor.

#include "support/expectations.hpp"
#include "support/reference_predictor.hpp"
#include "support/scenarios.hpp"

namespace weald::test {
namespace {

/// Returns unseen rows with missing values, and with many values equal to or 1 ULP from a
/// threshold.
Matrix make_edge_case_rows(const Forest& forest, DatasetSpec spec, double missing_fraction) {
  spec.row_count = 600;
  spec.missing_fraction = missing_fraction;
  ++spec.seed;
  Matrix x = SyntheticDataset(spec).x;
  Rng rng(5);
  for (const TreeNode& node : forest.tree(0)) {
    if (node.is_leaf() || node.feature >= spec.numeric_count || std::isinf(node.threshold))
      continue;
    for (const double direction : {-1e9, node.threshold, 1e9}) {
      x.values[node.feature * x.rows + rng.uniform_int(x.rows)] =
          std::nextafter(node.threshold, direction);
    }
  }
  return x;
}

void expect_matches_reference(const Forest& forest, MatrixView x) {
  const auto batch_predictions = engine_predict(forest, x);
  EXPECT_THAT(batch_predictions, AllNear(reference_predict(forest, x), 1e-11));
  const std::size_t tree_count = forest.tree_count();
  std::vector<std::uint32_t> leaf_indices(x.rows() * tree_count);
  forest.apply(x, leaf_indices);
  const auto last_tree = forest.tree(tree_count - 1);
  std::vector<double> single_row_predictions;
  for (std::size_t row = 0; row < x.rows(); ++row) {
    std::ranges::copy(engine_predict(forest, x.slice(row, 1)),
                      std::back_inserter(single_row_predictions));
    std::vector<std::uint32_t> row_leaf_indices(tree_count);
    forest.apply(x.slice(row, 1), row_leaf_indices);
    ASSERT_THAT(std::span(leaf_indices).subspan(row * tree_count, tree_count),
                testing::ElementsAreArray(row_leaf_indices));
    ASSERT_EQ(row_leaf_indices.back(), find_reference_leaf(forest.schema(), last_tree, x, row));
  }
  EXPECT_EQ(single_row_predictions, batch_predictions);
}

class PredictorTest : public testing::TestWithParam<Scenario> {};

TEST_P(PredictorTest, MatchesReferenceAfterLoading) {
  const Forest trained =
      train(SyntheticDataset(GetParam().spec).make_dataset(), GetParam().options).forest;
  const Forest forest = Forest::from_bytes(trained.to_bytes());
  EXPECT_TRUE(forest.to_bytes() == trained.to_bytes());
  EXPECT_TRUE(forest.options() == trained.options() && forest.schema() == trained.schema());
  for (const double missing_fraction : {0.0, 0.15}) {
    const Matrix x = make_edge_case_rows(forest, GetParam().spec, missing_fraction);
    expect_matches_reference(forest, x);
    const std::vector<float> floats(x.values.begin(), x.values.end());
    expect_matches_reference(forest, MatrixView::column_major(floats.data(), x.rows, x.columns));
  }
}

TEST_P(PredictorTest, MatchesReferenceOnLargeBlocksWithAnyInstructionSet) {
  const Forest forest =
      train(SyntheticDataset(GetParam().spec).make_dataset(), GetParam().options).forest;
  for (const double missing_fraction : {0.0, 0.15}) {
    const Matrix x = make_edge_case_rows(forest, GetParam().spec, missing_fraction);
    const std::size_t tree_count = forest.tree_count();
    const auto tree = forest.tree(0);
    auto instruction_sets = list_other_simd_names();
    instruction_sets.push_back("");
    for (const char* instruction_set : instruction_sets) {
      const ScopedSimdOverride simd_override(instruction_set);
      std::vector<std::uint32_t> leaf_indices(x.rows * tree_count);
      forest.apply(x, leaf_indices, 1);
      for (std::size_t row = 0; row < x.rows; ++row) {
        ASSERT_EQ(leaf_indices[row * tree_count],
                  find_reference_leaf(forest.schema(), tree, x, row))
            << instruction_set;
      }
    }
  }
}

TEST_P(PredictorTest, SmallTreesMatchReferenceWithAnyInstructionSet) {
  DatasetSpec spec = GetParam().spec;
  spec.row_count = std::min<std::size_t>(spec.row_count, 1000);
  Options options = GetParam().options;
  options.max_depth = 6;
  const Forest forest = train(SyntheticDataset(spec).make_dataset(), options).forest;
  const Matrix x = make_edge_case_rows(forest, spec, 0.15);
  expect_matches_reference(forest, x);
  const auto expected = engine_predict(forest, x);
  for (const char* instruction_set : list_other_simd_names()) {
    const ScopedSimdOverride simd_override(instruction_set);
    EXPECT_EQ(engine_predict(forest, x), expected) << instruction_set;
  }
}

INSTANTIATE_TEST_SUITE_P(, PredictorTest, testing::ValuesIn(make_scenarios()),
                         testing::PrintToStringParamName());

TEST(Predictor, BreaksTiesByLowestClassIndex) {
  const std::vector<double> x{0, 0};
  const Forest forest =
      train(Dataset(make_column_view(x), Classes(std::vector{"b", "a"})), {.bootstrap = false})
          .forest;
  std::vector<std::uint32_t> class_ids(2);
  forest.predict_class(make_column_view(x), class_ids);
  EXPECT_THAT(class_ids, ElementsAre(0, 0));
  EXPECT_EQ(forest.schema().outputs[0].classes[0], "a");
}

/// Returns the argmax of the probabilities of each row and output.
std::vector<std::uint32_t> find_most_probable_classes(const Forest& forest, MatrixView x) {
  const std::vector<double> probabilities = forest.predict_proba(x);
  std::vector<std::uint32_t> class_ids;
  for (auto begin = probabilities.begin(); begin != probabilities.end();) {
    for (const Output& output : forest.schema().outputs) {
      const auto end = begin + std::ssize(output.classes);
      class_ids.push_back(static_cast<std::uint32_t>(std::max_element(begin, end) - begin));
      begin = end;
    }
  }
  return class_ids;
}

TEST(Predictor, EarlyStoppingKeepsTheMostProbableClass) {
  // Even tree counts give ties, and 300 trees exceed one interleaved group.
  for (const std::int64_t tree_count : {1, 2, 4, 7, 50, 300}) {
    for (const auto& [class_count, output_count, leaf_size] :
         {std::array{2, 1, 1}, std::array{5, 1, 3}, std::array{3, 2, 1}}) {
      DatasetSpec spec{.row_count = 200};
      spec.class_count = class_count;
      spec.output_count = output_count;
      const Forest forest = train(SyntheticDataset(spec).make_dataset(),
                                  {.trees = tree_count, .min_samples_leaf = leaf_size})
                                .forest;
      const Matrix x = make_edge_case_rows(forest, spec, 0);
      const auto expected = find_most_probable_classes(forest, x);
      std::vector<std::uint32_t> actual(expected.size());
      forest.predict_class(x, actual, 1);
      EXPECT_EQ(actual, expected) << tree_count;
      std::ranges::fill(actual, ~0U);
      for (std::size_t row = 0; row < x.rows; ++row) {
        forest.predict_class(MatrixView(x).slice(row, 1),
                             std::span(actual).subspan(row * output_count, output_count));
      }
      EXPECT_EQ(actual, expected) << tree_count;
    }
  }
}

TEST(Predictor, TreatsBothZerosAlike) {
  constexpr float kTiny = std::numeric_limits<float>::denorm_min();
  // The thresholds are -kTiny and 0.
  const std::vector<float> training_values{-kTiny, 0, kTiny};
  const Forest forest =
      train(Dataset(make_column_view(training_values), Values(std::vector{1, 2, 3})),
            make_single_tree_options())
          .forest;
  for (const std::size_t row_count : {1, 100}) {
    EXPECT_THAT(forest.predict(make_column_view(std::vector(row_count, -0.0F))), testing::Each(2));
    EXPECT_THAT(forest.predict(make_column_view(std::vector(row_count, -0.0))), testing::Each(2));
  }
}

TEST(Predictor, ChecksOnlyTheValuesThatTreesReadInVeryWideRows) {
  for (const std::size_t categorical_count : {0, 1}) {
    const DatasetSpec spec{
        .row_count = 40, .numeric_count = 4100, .categorical_count = categorical_count};
    const Forest forest = train(SyntheticDataset(spec).make_dataset(), {.trees = 3}).forest;
    DatasetSpec unseen_spec = spec;
    unseen_spec.seed = 2;
    unseen_spec.missing_fraction = 0.1;
    Matrix x = SyntheticDataset(unseen_spec).x;
    expect_matches_reference(forest, x);
    const auto expected = forest.predict_proba(x);
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    x.values[1 * x.rows + 30] = kInfinity;
    ASSERT_EQ(forest.importances()[1], 0);
    EXPECT_EQ(forest.predict_proba(x), expected);
    const std::uint32_t root_feature = forest.tree(0).front().feature;
    x.values[root_feature * x.rows + 30] = -kInfinity;
    const auto throws_location =
        ThrowsWithMessage<DataError>("row 30, column " + std::to_string(root_feature));
    EXPECT_THAT([&] { forest.predict(x); }, throws_location);
    EXPECT_THAT([&] { forest.decision_paths(x); }, throws_location);
  }
}

TEST(Predictor, BatchesOfManyClassesEqualSingleRows) {
  // The cases cover pure leaves with many ties, impure leaves, multiple outputs, and rows too wide
  // for the block predictor.
  const std::vector<std::pair<DatasetSpec, Options>> cases{
      {{.row_count = 900, .class_count = 200}, {.trees = 6}},
      {{.row_count = 900, .class_count = 200, .is_weighted = true},
       {.trees = 6, .min_samples_leaf = 3}},
      {{.row_count = 900, .class_count = 100, .output_count = 3},
       {.trees = 6, .min_samples_leaf = 3}},
      {{.row_count = 900, .numeric_count = 70, .class_count = 200}, {.trees = 2}}};
  for (auto [spec, options] : cases) {
    const Forest forest = train(SyntheticDataset(spec).make_dataset(), options).forest;
    ++spec.seed;
    const SyntheticDataset synthetic(spec);
    std::vector<std::uint32_t> actual(spec.row_count * spec.output_count);
    forest.predict_class(synthetic.x, actual);
    std::vector<std::uint32_t> expected(actual.size());
    Evaluation single_row_evaluation(forest);
    for (std::size_t row = 0; row < spec.row_count; ++row) {
      const MatrixView x = synthetic.get_view().slice(row, 1);
      forest.predict_class(x,
                           std::span(expected).subspan(row * spec.output_count, spec.output_count));
      Targets targets;
      for (const auto& labels : synthetic.y) targets.push_back(Classes(std::vector{labels[row]}));
      single_row_evaluation.add(x, targets);
    }
    EXPECT_EQ(actual, expected);
    const Metrics metrics = forest.evaluate(synthetic.x, synthetic.make_targets());
    EXPECT_EQ(metrics.error, single_row_evaluation.metrics().error);
    EXPECT_NEAR(metrics.log_loss, single_row_evaluation.metrics().log_loss, 1e-11);
  }
}

TEST(Predictor, FindsAnInfinityAnywhereInWideRows) {
  SyntheticDataset synthetic({.row_count = 150, .numeric_count = 70});
  const Forest forest = train(synthetic.make_dataset(), {.trees = 2, .max_depth = 2}).forest;
  expect_matches_reference(forest, synthetic.x);
  for (std::size_t index = 0; index < synthetic.x.values.size(); index += 37) {
    std::vector<double> doubles = synthetic.x.values;
    doubles[index] = (index % 2 == 0 ? 1 : -1) * std::numeric_limits<double>::infinity();
    const std::vector<float> floats(doubles.begin(), doubles.end());
    const auto make_location_matcher = [](std::size_t row, std::size_t column) {
      return ThrowsWithMessage<DataError>("row " + std::to_string(row) + ", column " +
                                          std::to_string(column));
    };
    EXPECT_THAT([&] { forest.predict(MatrixView::column_major(doubles.data(), 150, 70)); },
                make_location_matcher(index % 150, index / 150));
    EXPECT_THAT([&] { forest.predict(MatrixView::row_major(floats.data(), 150, 70)); },
                make_location_matcher(index / 70, index % 70));
  }
}

TEST(Predictor, AcceptsSparseRowsTooWideForBlocks) {
  const SyntheticDataset synthetic({.row_count = 150, .numeric_count = 70});
  const Forest forest = train(synthetic.make_dataset(), {.trees = 2, .max_depth = 2}).forest;
  std::vector<std::int32_t> indices(synthetic.x.values.size());
  for (std::size_t i = 0; i < indices.size(); ++i) indices[i] = static_cast<std::int32_t>(i % 150);
  std::vector<std::int32_t> offsets;
  for (std::int32_t column = 0; column <= 70; ++column) offsets.push_back(150 * column);
  EXPECT_EQ(
      forest.predict_proba(SparseView::by_columns(synthetic.x.values, indices, offsets, 150, 70)),
      forest.predict_proba(synthetic.x));
}

TEST(Predictor, AcceptsZeroRows) {
  const SyntheticDataset synthetic({});
  EXPECT_TRUE(train(synthetic.make_dataset(), {.trees = 1})
                  .forest.predict(synthetic.get_view().slice(0, 0))
                  .empty());
}

TEST(Predictor, RejectsInvalidInputsAndOutputSizes) {
  SyntheticDataset synthetic({.class_count = 0});
  const Forest forest = train(synthetic.make_dataset(), {.trees = 1}).forest;
  std::vector<double> undersized_output(299);
  EXPECT_THAT([&] { forest.predict(synthetic.get_view().column(0)); },
              ThrowsWithMessage<DataError>("1 columns, but the model expects 5"));
  EXPECT_THAT([&] { forest.predict(synthetic.x, undersized_output); },
              ThrowsWithMessage<DataError>("output buffer size is 299"));
  EXPECT_THAT([&] { forest.predict_proba(synthetic.x); }, ThrowsWithMessage<Error>("no classes"));
  synthetic.x.values[2 * 300 + 250] = std::numeric_limits<double>::infinity();
  EXPECT_THAT([&] { forest.predict(synthetic.x); },
              ThrowsWithMessage<DataError>("row 250, column 2"));
  EXPECT_THAT([&] { forest.predict(synthetic.get_view().slice(250, 1)); },
              ThrowsWithMessage<DataError>("row 0, column 2"));
}

}  // namespace
}  // namespace weald::test
