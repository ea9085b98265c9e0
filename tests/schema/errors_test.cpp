// The location and option fields of exceptions, and escaping in their messages.

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

using testing::AllOf;
using testing::FieldsAre;
using testing::Property;
using Role = DataLocation::Role;

// NOLINTNEXTLINE(readability-identifier-naming): a matcher.
auto ThrowsAt(std::size_t row, std::optional<std::size_t> column, const char* column_name,
              Role role) {
  return testing::Throws<DataError>(
      Property(&DataError::location, FieldsAre(row, column, column_name, role)));
}

TEST(ErrorFields, LocateInvalidData) {
  const std::vector<double> valid_values{1, 2, 3};
  const std::vector<double> infinite_values{1, 2, kInfinity};
  const std::vector<double> negative_values{1, -2, 3};
  const Table table{Column::numbers("a", valid_values)};
  EXPECT_THAT(([&] {
                Dataset({table[0], Column::numbers("b", infinite_values)}, Values(valid_values));
              }),
              ThrowsAt(2, 1, "b", Role::feature));
  EXPECT_THAT(([&] {
                Dataset({Column::strings("s", std::vector{"1", "x", "3"})}, Values(valid_values));
              }),
              ThrowsAt(1, 0, "s", Role::feature));
  EXPECT_THAT([&] { Values(infinite_values, "y"); }, ThrowsAt(2, {}, "y", Role::target));
  EXPECT_THAT([&] { Dataset(table, Values(valid_values), {.weights = negative_values}); },
              ThrowsAt(1, {}, "", Role::weight));
  EXPECT_THAT(
      [&] {
        train(Dataset(table, Values(negative_values, "y")), {.criterion = Criterion::poisson});
      },
      ThrowsAt(1, {}, "y", Role::target));
}

TEST(ErrorFields, NameTheOption) {
  const Dataset data = SyntheticDataset({}).make_dataset();
  for (const auto& entry : {std::pair("trees", Options{.trees = 0}),
                            {"max_features_per_tree", {.max_features_per_tree = 99}},
                            {"max_samples", {.max_samples = 999, .bootstrap = false}},
                            {"criterion", {.criterion = Criterion::poisson}},
                            {"class_weight", {.class_weight = ClassWeight::given({{"x", 1}})}},
                            {"monotonic_cst", {.monotonic_cst = {1}}}}) {
    EXPECT_THAT([&] { train(data, entry.second); },
                testing::Throws<OptionError>(
                    AllOf(Property(&OptionError::option, entry.first),
                          Property(&OptionError::reason, Not(testing::StartsWith(entry.first))))));
  }
}

TEST(ErrorMessages, EscapeControlCharactersInValues) {
  const std::vector<double> y{1, 2, 3};
  EXPECT_THAT(([&] {
                Dataset({Column::strings("s", std::vector{"1", "\x1b[2J", "3"})}, Values(y));
              }),
              ThrowsWithMessage<DataError>("'\\x1b[2J' is not"));
}

}  // namespace
}  // namespace weald::test
