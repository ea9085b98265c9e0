// Checks that each C++ entry point applies the input rules of a schema. tests/conformance compares
// the interfaces with each other.

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

/// Returns the concatenated predictions, leaf indices, SHAP values and medians of `forest` for `x`.
std::vector<double> collect_results(const Forest& forest, FeatureView x) {
  std::vector<double> results = forest.predict(x);
  const auto append_values = [&](const auto& values) {
    results.insert(results.end(), values.begin(), values.end());
  };
  std::vector<std::uint32_t> leaf_indices(x.rows() * forest.tree_count());
  forest.apply(x, leaf_indices);
  append_values(leaf_indices);
  append_values(Explainer(forest).shap_values(x));
  std::vector<double> medians(x.rows());
  Quantiles(forest).predict(x, std::array{0.5}, medians);
  append_values(medians);
  return results;
}

TEST(Sentinels, AreMissingInEveryPredictionPath) {
  const SyntheticDataset synthetic({.class_count = 0, .missing_fraction = 0.2});
  for (const double sentinel : {-999.25, kInfinity}) {
    Matrix with_sentinels = synthetic.x;
    std::ranges::replace_if(
        with_sentinels.values, [](double value) { return std::isnan(value); }, sentinel);
    const Options options{.trees = 10, .quantiles = true};
    const Forest reference_forest =
        train(Dataset(synthetic.x, synthetic.make_targets()), options).forest;
    const Dataset data(with_sentinels, synthetic.make_targets(),
                       {.missing_values = MissingValues({std::to_string(sentinel)})});
    const Forest forest = Forest::from_bytes(train(data, options).forest.to_bytes());
    for (const std::size_t row_count : {1, 5, 300}) {
      const std::vector<double> expected_results =
          collect_results(reference_forest, synthetic.get_view().slice(0, row_count));
      const MatrixView rows = MatrixView(with_sentinels).slice(0, row_count);
      EXPECT_EQ(collect_results(forest, rows), expected_results) << row_count;

      std::vector<double> values;
      std::vector<std::int32_t> indices;
      std::vector<std::int32_t> offsets{0};
      for (std::size_t row = 0; row < row_count; ++row) {
        for (std::int32_t column = 0; column < 5; ++column) {
          values.push_back(rows(row, column));
          indices.push_back(column);
        }
        offsets.push_back(offsets.back() + 5);
      }
      EXPECT_EQ(
          collect_results(forest, SparseView::by_rows(values, indices, offsets, row_count, 5)),
          expected_results);
    }
  }
}

TEST(Sentinels, IncludeTheImplicitZerosOfASparseMatrix) {
  const std::vector<double> x{-1, 0, 1};
  const Dataset data(make_column_view(x), Values(std::vector{10, 99, 30}),
                     {.missing_values = MissingValues({"0"})});
  const Forest forest = train(data, make_single_tree_options()).forest;
  const std::vector<std::int32_t> offsets(21);
  EXPECT_THAT(forest.predict(SparseView::by_rows(std::vector<double>(), std::vector<std::int32_t>(),
                                                 offsets, 20, 1)),
              testing::Each(99));
}

TEST(OrdinalFeature, TreatsAnInvalidIndexAsMissingInEveryPredictionPath) {
  const std::vector<std::int32_t> codes{0, 1, 2, -1};
  const Table table{Column::categories("size", codes, {"S", "M", "L"}, ColumnType::ordinal)};
  const Forest forest = train(Dataset(table, Values(std::vector{1, 2, 3, 50})),
                              make_single_tree_options({.quantiles = true}))
                            .forest;
  EXPECT_THAT(forest.schema().features[0].categories, ElementsAre("S", "M", "L"));
  const std::vector<double> invalid_codes{-1, 3, 0.5, 1e300, -1, 3, 0.5, 1.5, 7};
  for (const std::size_t row_count : {1, 3, 9}) {
    EXPECT_EQ(collect_results(forest, make_column_view(invalid_codes).slice(0, row_count)),
              collect_results(forest, make_column_view(std::vector(row_count, kNaN))));
  }
}

TEST(IdentifierColumn, IsNeitherStoredNorSampled) {
  const SyntheticDataset synthetic({.numeric_count = 8});
  Table table;
  for (std::size_t column = 0; column < 8; ++column)
    table.push_back(Column::numbers(std::to_string(column), synthetic.get_view().column(column)));
  const Options options{.trees = 10, .max_features_per_tree = 0.8};
  const Forest reference_forest = train(Dataset(table, synthetic.make_targets()), options).forest;

  std::vector<std::string> addresses(300);
  for (int row = 0; row < 300; ++row) addresses[row] = std::to_string(row) + "@example.com";
  Table with_identifier = table;
  with_identifier.insert(with_identifier.begin() + 3, Column::strings("email", addresses));
  Diagnostics diagnostics;
  const Forest forest =
      train(Dataset(with_identifier, synthetic.make_targets(), {.diagnostics = &diagnostics}),
            options)
          .forest;
  ASSERT_EQ(diagnostics.size(), 1);
  EXPECT_EQ(diagnostics[0].kind, Diagnostic::Kind::identifier_column);
  EXPECT_EQ(diagnostics[0].column, 3);
  EXPECT_EQ(forest.schema().features[3], (Feature{.name = "email", .encoding = Encoding::ignored}));
  for (const Table& query_table : {table, with_identifier})
    EXPECT_EQ(forest.predict_proba(forest.encode(query_table)),
              reference_forest.predict_proba(synthetic.x));
}

TEST(Encoder, PrefersExactNameOverNormalizedName) {
  const std::vector<double> a{0, 1};
  const std::vector<double> b{5, 6};
  const Forest forest = train(Dataset({Column::numbers(" Cafe\u0301", a), Column::numbers("n", a),
                                       Column::numbers("N", b)},
                                      Values(a)),
                              make_single_tree_options())
                            .forest;
  EXPECT_THAT(forest
                  .encode({Column::numbers("N", b), Column::numbers("CAF\u00c9", b),
                           Column::numbers("n", a)})
                  .values,
              ElementsAre(5, 6, 0, 1, 5, 6));
}

TEST(Encoder, NeverConvertsBetweenNumbersAndTimes) {
  const std::vector<double> values{0, 86'400};
  const auto make_table = [&](ColumnType type) {
    return Table{Column::numbers("t", values, type)};
  };
  for (const ColumnType training_type :
       {ColumnType::number, ColumnType::timestamp, ColumnType::duration}) {
    const Forest forest =
        train(Dataset(make_table(training_type), Values(values)), make_single_tree_options())
            .forest;
    for (const ColumnType query_type :
         {ColumnType::number, ColumnType::timestamp, ColumnType::duration}) {
      const auto encode = [&] { return forest.encode(make_table(query_type)).values; };
      if (query_type == training_type) {
        EXPECT_EQ(encode(), values);
      } else {
        EXPECT_THAT(encode, ThrowsWithMessage<DataError>("but the model was trained on"));
      }
    }
  }
}

TEST(Encoder, ParallelDiagnosticsMatchSequential) {
  constexpr std::size_t kRowCount = 70'000;
  std::vector<std::int32_t> codes(kRowCount);
  for (std::size_t row = 0; row < kRowCount; ++row) codes[row] = static_cast<std::int32_t>(row % 2);
  Table training_table;
  Table query_table;
  for (const std::string name : {"a", "b", "c", "d", "e"}) {
    training_table.push_back(Column::categories(name, codes, {"x", "y"}));
    query_table.push_back(Column::categories(name, codes, {"x", "new"}));
  }
  const Forest forest =
      train(Dataset(training_table, Values(codes)), make_single_tree_options()).forest;
  Diagnostics diagnostics;
  const Matrix x = forest.encode(query_table, &diagnostics, 4);
  ASSERT_EQ(diagnostics.size(), 5);
  for (std::size_t column = 0; column < 5; ++column) {
    EXPECT_EQ(diagnostics[column].column, column);
    EXPECT_EQ(diagnostics[column].row_count, kRowCount / 2);
    EXPECT_EQ(x.values[column * kRowCount], 0);
  }
}

}  // namespace
}  // namespace weald::test
