// Impurity importances of categorical features.

#include <algorithm>
#include <numeric>

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

/// The features are an informative number, an informative category, a noise number and a noise
/// category. A `class_count` of 0 selects regression.
Dataset make_noise_category_dataset(std::size_t category_count, int class_count) {
  constexpr std::size_t kRowCount = 2000;
  Rng rng(category_count);
  std::vector<double> effects(50);
  std::ranges::generate(effects, [&] { return rng.normal(); });
  std::vector<std::string> names;
  names.reserve(kRowCount);
  for (std::size_t i = 0; i < kRowCount; ++i) names.push_back("c" + std::to_string(i));
  std::vector<double> signal;
  std::vector<double> noise;
  std::vector<std::int32_t> signal_codes;
  std::vector<std::int32_t> noise_codes;
  std::vector<double> y;
  for (std::size_t row = 0; row < kRowCount; ++row) {
    noise.push_back(rng.uniform());
    noise_codes.push_back(static_cast<std::int32_t>(rng.uniform_int(category_count)));
    signal_codes.push_back(static_cast<std::int32_t>(rng.uniform_int(effects.size())));
    const double score =
        signal.emplace_back(rng.normal()) + effects[signal_codes.back()] + rng.normal();
    y.push_back(class_count == 0
                    ? score
                    : std::clamp<int>(static_cast<int>((score / 6 + 0.5) * class_count), 0,
                                      class_count - 1));
  }
  return {Table{Column::numbers("signal", signal),
                Column::categories("signal_category", signal_codes, names),
                Column::numbers("noise", noise),
                Column::categories("noise_category", noise_codes, names)},
          class_count == 0 ? Targets(Values(y)) : Targets(Classes(y))};
}

class NoiseCategory : public testing::TestWithParam<std::tuple<std::size_t, int>> {};

TEST_P(NoiseCategory, ScoresBelowContinuousNoise) {
  const Dataset data = std::apply(make_noise_category_dataset, GetParam());
  for (const bool bootstrap : {true, false}) {
    const std::vector<double> importances =
        train(data, {.trees = 8, .bootstrap = bootstrap}).forest.importances();
    EXPECT_GT(importances[3], 0);
    EXPECT_LT(importances[3], importances[2]);
    // With many classes, most of the impurity is irreducible, and continuous noise scores high.
    EXPECT_GT(importances[1], importances[std::get<int>(GetParam()) > 2 ? 3 : 2]);
    EXPECT_NEAR(std::accumulate(importances.begin(), importances.end(), 0.0), 1, 1e-12);
  }
}

INSTANTIATE_TEST_SUITE_P(, NoiseCategory,
                         testing::Combine(testing::Values(5, 30, 700), testing::Values(0, 2, 6)));

TEST(Importances, SumToOneIfOnlyAnIdentifierIsSplit) {
  const std::vector<std::string> ids{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"};
  std::vector<std::int32_t> codes(ids.size());
  std::iota(codes.begin(), codes.end(), 0);
  const Dataset data(Table{Column::categories("id", codes, ids)}, Values(codes));
  EXPECT_THAT(train(data, make_single_tree_options({.max_depth = 1})).forest.importances(),
              ElementsAre(1));
}

}  // namespace
}  // namespace weald::test
