#include <numeric>

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

using Codes = std::vector<std::int32_t>;

std::vector<std::string> make_numbered_categories(std::size_t category_count) {
  std::vector<std::string> categories;
  categories.reserve(category_count);
  for (std::size_t category = 0; category < category_count; ++category)
    categories.push_back(std::to_string(category));
  return categories;
}

std::vector<double> predict_categories(const Forest& forest, const Codes& codes,
                                       const std::vector<std::string>& categories) {
  return forest.predict(forest.encode({Column::categories("kind", codes, categories)}));
}

Forest train_abc_forest() {
  const Codes codes{0, 1, 2, 1, -1};
  const Table table{Column::categories("kind", codes, {"a", "b", "c", "unused"})};
  return train(Dataset(table, Values(std::vector{10, 30, 20, 30, 40})), make_single_tree_options())
      .forest;
}

TEST(Categories, AreEncodedWithModelDictionary) {
  const Forest forest = train_abc_forest();
  EXPECT_THAT(forest.schema().features[0].categories, ElementsAre("a", "b", "c"));
  EXPECT_THAT(predict_categories(forest, {0}, {"c"}), ElementsAre(20));
  EXPECT_THAT(predict_categories(forest, {0, 1, 2}, {"c", "b", "a"}), ElementsAre(20, 30, 10));
}

TEST(Categories, UnseenInTrainingAreMissingAlsoAfterLoading) {
  for (const Forest& forest :
       {train_abc_forest(), Forest::from_bytes(train_abc_forest().to_bytes())}) {
    EXPECT_THAT(predict_categories(forest, {0, 1, -1}, {"new", "unused"}), ElementsAre(40, 40, 40));
    const std::vector<double> invalid_codes{3, -1, 0.5, 1e300, 31, 32, 64, kNaN, 1e10};
    EXPECT_THAT(forest.predict(make_column_view(invalid_codes)), testing::Each(40));
  }
}

TEST(Categories, SingleSplitSeparatesAnySubset) {
  for (const std::size_t category_count : {5, 31, 32, 300, 65'535}) {
    Rng rng(category_count);
    Codes codes;
    std::vector<double> y;
    for (std::size_t category = 0; category < category_count; ++category) {
      codes.insert(codes.end(), 3, static_cast<std::int32_t>(category));
      y.insert(y.end(), 3, static_cast<double>(category < 2 ? category : rng.uniform_int(2)));
    }
    for (const Target& target : {Target(Classes(y)), Target(Values(y))}) {
      const Dataset data(
          {Column::categories("kind", codes, make_numbered_categories(category_count))}, target);
      const Forest stump = train(data, {.trees = 1, .bootstrap = false, .max_depth = 1}).forest;
      EXPECT_EQ(predict_categories(Forest::from_bytes(stump.to_bytes()), codes,
                                   make_numbered_categories(category_count)),
                y)
          << category_count;
    }
  }
}

TEST(Categories, SeparateManyClassesWithMinimalSplits) {
  Codes codes;
  std::vector<double> y;
  for (std::int32_t row = 0; row < 600; ++row) {
    codes.push_back(row % 60);
    y.push_back(row % 60 * 7 % 6);
  }
  const Forest forest =
      train(Dataset({Column::categories("kind", codes, make_numbered_categories(60))}, Classes(y)),
            make_single_tree_options())
          .forest;
  EXPECT_EQ(forest.node_count(), 11U);
  EXPECT_EQ(predict_categories(forest, codes, make_numbered_categories(60)), y);
}

TEST(Categories, RejectTooManyCategories) {
  Codes codes(65'536);
  std::iota(codes.begin(), codes.end(), 0);
  const auto build_dataset = [&] {
    Dataset({Column::categories("id", codes, make_numbered_categories(65'536))}, Values(codes));
  };
  EXPECT_THAT(build_dataset,
              ThrowsWithMessage<DataError>("column 'id': there are 65536 categories"));
}

TEST(Categories, NoiseFeatureDoesNotChangeOobError) {
  const SyntheticDataset synthetic({.row_count = 3000});
  const auto compute_oob_error = [&](const Table& extra_columns) {
    Table table = extra_columns;
    for (std::size_t column = 0; column < 5; ++column) {
      table.push_back(Column::numbers(std::to_string(column), synthetic.get_view().column(column)));
    }
    return train(Dataset(table, synthetic.make_targets()), {.trees = 60})
        .oob.value()
        .metrics.value()
        .error;
  };
  const double baseline_error = compute_oob_error({});
  for (const std::size_t category_count : {3000, 1000, 100}) {
    Codes ids;
    for (std::size_t row = 0; row < 3000; ++row)
      ids.push_back(static_cast<std::int32_t>(row % category_count));
    EXPECT_NEAR(compute_oob_error(
                    {Column::categories("id", ids, make_numbered_categories(category_count))}),
                baseline_error, 0.012)
        << category_count;
  }
}

TEST(Columns, AreMatchedByNameOrRejected) {
  const std::vector<double> a{0, 1, 0, 1};
  const std::vector<float> b{5, 5, 6, 6};
  const Codes codes{0, 0, 0, 0};
  const Forest forest =
      train(Dataset({Column::numbers("a", a), Column::numbers("b", b)}, Values(a)),
            make_single_tree_options())
          .forest;
  EXPECT_EQ(forest.predict(forest.encode(
                {Column::numbers("more", b), Column::numbers("b", b), Column::numbers("a", a)})),
            a);
  EXPECT_THAT(
      [&] {
        forest.encode({Column::numbers("a", a), Column::numbers("c", b)});
      },
      ThrowsWithMessage<DataError>("column 'b': the table has no column"));
  EXPECT_THAT(
      [&] {
        forest.encode({Column::numbers("a", a), Column::numbers("a", b)});
      },
      ThrowsWithMessage<DataError>("column 'a': the table has several columns"));
  EXPECT_THAT(
      [&] {
        forest.encode({Column::numbers("a", a), Column::categories("b", codes, {"x"})});
      },
      ThrowsWithMessage<DataError>("row 0, column 1 ('b'): 'x' is not a finite number"));
}

}  // namespace
}  // namespace weald::test
