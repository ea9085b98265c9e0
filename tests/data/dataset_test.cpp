#include <sys/mman.h>

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

TEST(Dataset, ModelIsIndependentOfLayoutAndPrecision) {
  constexpr std::ptrdiff_t kRowCount = 700;
  constexpr std::ptrdiff_t kColumnCount = 19;
  SyntheticDataset synthetic(
      {.row_count = kRowCount, .numeric_count = kColumnCount, .missing_fraction = 0.05});
  std::vector<float> row_major_values(kRowCount * kColumnCount);
  std::vector<float> reversed_values(2 * row_major_values.size());
  for (std::ptrdiff_t index = 0; index < kRowCount * kColumnCount; ++index) {
    const auto value = static_cast<float>(synthetic.x.values[index]);
    synthetic.x.values[index] = value;
    row_major_values[index % kRowCount * kColumnCount + index / kRowCount] =
        reversed_values[reversed_values.size() - 1 - 2 * index] = value;
  }
  const Forest expected =
      train(Dataset(synthetic.x, synthetic.make_targets()), {.trees = 3}).forest;
  for (const MatrixView view :
       {MatrixView::row_major(row_major_values.data(), kRowCount, kColumnCount),
        MatrixView::strided(&reversed_values.back(), kRowCount, kColumnCount, -2,
                            -2 * kRowCount)}) {
    EXPECT_TRUE(train(Dataset(view, synthetic.make_targets()), {.trees = 3}).forest.to_bytes() ==
                expected.to_bytes());
    EXPECT_EQ(expected.predict_proba(view), expected.predict_proba(synthetic.x));
  }
}

TEST(Dataset, SupportsMoreThanTwoToThe31Elements) {
  constexpr std::size_t kRowCount = 65'536;
  constexpr std::size_t kColumnCount = 32'769;
  constexpr std::size_t kByteCount = kRowCount * kColumnCount * sizeof(float);
  // Only written pages consume physical memory.
  void* memory = mmap(nullptr, kByteCount, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  auto* elements = static_cast<float*>(memory);
  elements[kRowCount * kColumnCount - 1] = 1;
  std::vector<double> y(kRowCount);
  y.back() = 1;
  for (const MatrixView x : {MatrixView::row_major(elements, kRowCount, kColumnCount),
                             MatrixView::column_major(elements, kRowCount, kColumnCount)}) {
    const MatrixView last_column = x.column(kColumnCount - 1);
    EXPECT_EQ(train(Dataset(last_column, Values(y)), make_single_tree_options())
                  .forest.predict(last_column),
              y);
  }
  munmap(memory, kByteCount);
}

TEST(Dataset, ReportsLocationOfInfiniteValue) {
  for (const double infinity : {kInfinity, -kInfinity}) {
    const std::vector<double> x{1, kNaN, 3, 4, 5, infinity};
    const auto build_dataset = [&] {
      Dataset(MatrixView::row_major(x.data(), 3, 2), Classes(std::vector{1, 1, 0}),
              {.feature_names = {"a", "b"}});
    };
    EXPECT_THAT(build_dataset, ThrowsWithMessage<DataError>("row 2, column 1 ('b')"));
  }
}

TEST(Dataset, ReportsRowOfInvalidTargetOrWeight) {
  const std::vector<double> x{1, 2};
  for (const double invalid_value : {kNaN, kInfinity, -kInfinity}) {
    const std::vector<double> values{1, invalid_value};
    EXPECT_THAT([&] { Values(values, "price"); },
                ThrowsWithMessage<DataError>("row 1 of target 'price'"));
    EXPECT_THAT([&] { Classes{values}; }, ThrowsWithMessage<DataError>("row 1"));
    EXPECT_THAT([&] { Dataset(make_column_view(x), Values(x), {.weights = values}); },
                ThrowsWithMessage<DataError>("row 1: the weight"));
  }
  EXPECT_THAT(
      [&] {
        Dataset(make_column_view(x), Values(x), {.weights = std::vector{-1.0, 2.0}});
      },
      ThrowsWithMessage<DataError>("row 0: the weight is -1"));
  EXPECT_THAT(
      [&] {
        Dataset(make_column_view(x), Values(x), {.weights = std::vector{0.0, 0.0}});
      },
      ThrowsWithMessage<DataError>("all weights are zero"));
  const Dataset negative_target_dataset(make_column_view(x), Values(std::vector{1, -1}));
  EXPECT_THAT([&] { train(negative_target_dataset, {.criterion = Criterion::poisson}); },
              ThrowsWithMessage<DataError>("row 1"));
}

TEST(Dataset, RejectsInvalidShapes) {
  const std::vector<double> x{1, 2};
  const std::vector<double> three_values{1, 2, 3};
  EXPECT_THAT([&] { Dataset(make_column_view(x), Values(three_values)); },
              ThrowsWithMessage<DataError>("3 entries"));
  EXPECT_THAT([&] { Dataset(make_column_view(x).slice(0, 0), Values(x)); },
              ThrowsWithMessage<DataError>("no rows"));
  EXPECT_THAT([&] { Dataset(Table(), Values(x)); }, ThrowsWithMessage<DataError>("no feature"));
  EXPECT_THAT(
      [&] {
        Dataset(make_column_view(x), {Values(x), Classes(x)});
      },
      ThrowsWithMessage<DataError>("mix"));
  EXPECT_THAT(
      [&] {
        Dataset({Column::numbers("a", x), Column::numbers("a", x)}, Values(x));
      },
      ThrowsWithMessage<DataError>("named 'a'"));
  EXPECT_THAT(
      [&] {
        Dataset({Column::numbers("a", x), Column::numbers("b", three_values)}, Values(x));
      },
      ThrowsWithMessage<DataError>("column 'b'"));
  EXPECT_THAT([&] { Dataset(MatrixView::strided(x.data(), limits::rows + 1, 1, 0, 0), Values(x)); },
              ThrowsWithMessage<DataError>("rows, maximum is"));
  EXPECT_THAT(
      [&] { Dataset(MatrixView::strided(x.data(), 2, limits::columns + 1, 0, 0), Values(x)); },
      ThrowsWithMessage<DataError>("columns, maximum is"));
}

TEST(Classes, AreSortedAndDetermineProbabilityOrder) {
  const std::vector<double> x{0, 1, 2};
  const Forest forest = train(Dataset(make_column_view(x), Classes(std::vector{30, 100, -20})),
                              make_single_tree_options())
                            .forest;
  EXPECT_THAT(forest.schema().outputs[0].classes, ElementsAre("-20", "30", "100"));
  EXPECT_THAT(forest.predict(make_column_view(x)), ElementsAre(30, 100, -20));
  EXPECT_THAT(forest.predict_proba(make_column_view(x)), ElementsAre(0, 1, 0, 0, 0, 1, 1, 0, 0));
}

TEST(Classes, NumericLabelsMergeByExactValue) {
  const std::vector<std::string> labels{"1.0", "+1", "01", "0.5"};
  EXPECT_THAT(
      Classes(std::vector<std::int32_t>{1, 0, 3, 2}, labels, LabelType::real).output().classes,
      ElementsAre("0.5", "+1"));
  EXPECT_THAT(Classes(std::vector{(1L << 60) + 1, 1L << 60}).class_ids(), ElementsAre(1, 0));
  EXPECT_THAT(Classes(std::vector{-0.0, 0.0}).output().classes, ElementsAre("0"));
}

}  // namespace
}  // namespace weald::test
