// The jackknife's quadratic form when its scores do not fit in memory.

#include "uncertainty/jackknife_form.hpp"

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

TEST(JackknifeForm, DoesNotDependOnTheMemoryLimit) {
  const Dataset data = SyntheticDataset({.row_count = 1300}).make_dataset();
  const Options options{.trees = 38, .max_depth = 1, .class_weight = ClassWeight::balanced()};
  const Forest forest = train(data, options).forest;
  const BagScores scores(forest.model(), data.prepared(), options);
  const JackknifeForm single_pass_form(scores, 1e9, ThreadArena(1));
  const JackknifeForm three_pass_form(scores, 0, ThreadArena(2));
  std::vector<float> panel(single_pass_form.get_panel_row_count() * kPanelColumns);
  Rng rng(0);
  for (float& value : std::span(panel).first(38 * kPanelColumns))
    value = static_cast<float>(rng.normal());
  EXPECT_EQ(three_pass_form.evaluate_panel(panel), single_pass_form.evaluate_panel(panel));
  EXPECT_EQ(three_pass_form.get_moments().squared_variance_sum,
            single_pass_form.get_moments().squared_variance_sum);
}

}  // namespace
}  // namespace weald::test
