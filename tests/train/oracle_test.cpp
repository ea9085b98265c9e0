// Checks every node of an exact tree against an exhaustive split search that uses the textbook
// formulas.

#include <map>
#include <numeric>
#include <set>

#include "support/expectations.hpp"
#include "support/reference_predictor.hpp"
#include "support/scenarios.hpp"

namespace weald::test {
namespace {

using RowIndices = std::vector<std::size_t>;

class Oracle {
 public:
  /// A split may cost `tolerance` times its node's cost more than the best one.
  Oracle(const SyntheticDataset& synthetic, const Options& options, double tolerance)
      : synthetic_(synthetic),
        tolerance_(tolerance),
        options_(options),
        forest_(train(synthetic.make_dataset(), options).forest),
        nodes_(forest_.tree(0)),
        all_rows_(synthetic.x.rows),
        importances_(synthetic.x.columns) {
    std::iota(all_rows_.begin(), all_rows_.end(), 0);
  }

  void check_tree() {
    ASSERT_GT(nodes_.size(), 3U);
    check_node(0, all_rows_, {-kInfinity, kInfinity});
    const double total = std::accumulate(importances_.begin(), importances_.end(), 0.0);
    for (double& importance : importances_) importance /= total;
    if (synthetic_.spec.categorical_count > 0) {
      // Categorical splits are discounted, which raises the fraction of the numeric feature.
      EXPECT_GT(forest_.importances()[0], importances_[0]);
      EXPECT_THAT(forest_.single_tree(0).importances(),
                  AllNear(importances_, std::max(1e-6, tolerance_ / 10)));
      return;
    }
    EXPECT_THAT(forest_.importances(), AllNear(importances_, std::max(1e-7, tolerance_ / 10)));
  }

 private:
  using Bounds = std::pair<double, double>;

  double sum_weights(const RowIndices& rows) const {
    double weight = 0;
    for (const std::size_t row : rows) weight += synthetic_.get_weight(row);
    return weight;
  }

  double compute_mean(const RowIndices& rows, std::size_t output = 0) const {
    double sum = 0;
    for (const std::size_t row : rows)
      sum += synthetic_.get_weight(row) * synthetic_.y[output][row];
    return sum / sum_weights(rows);
  }

  bool has_median_leaves() const { return options_.criterion == Criterion::absolute_error; }

  /// The midpoint of the lowest and the highest target that have at most half of the weight on
  /// either side.
  double compute_median(RowIndices rows, std::size_t output) const {
    const std::vector<double>& y = synthetic_.y[output];
    std::ranges::sort(rows, {}, [&](std::size_t row) { return y[row]; });
    const double half_weight = sum_weights(rows) / 2;
    const auto find_median = [&](auto row) {
      for (double weight = synthetic_.get_weight(*row); weight < half_weight;)
        weight += synthetic_.get_weight(*++row);
      return y[*row];
    };
    return (find_median(rows.begin()) + find_median(rows.rbegin())) / 2;
  }

  double compute_prediction(const RowIndices& rows, std::size_t output = 0) const {
    return has_median_leaves() ? compute_median(rows, output) : compute_mean(rows, output);
  }

  /// Impurity times weight, averaged over the outputs.
  double compute_cost(const RowIndices& rows) const {
    const Criterion criterion = forest_.options().criterion.value();
    const double weight = sum_weights(rows);
    double total = 0;
    for (std::size_t output = 0; output < synthetic_.y.size(); ++output) {
      const double mean = compute_prediction(rows, output);
      if (criterion == Criterion::poisson && mean == 0) return kInfinity;
      std::map<double, double> class_weights;
      for (const std::size_t row : rows) {
        const double y = synthetic_.y[output][row];
        const double w = synthetic_.get_weight(row);
        if (synthetic_.spec.class_count > 0) class_weights[y] += w;
        if (criterion == Criterion::squared_error) total += w * (y - mean) * (y - mean);
        if (criterion == Criterion::absolute_error) total += w * std::abs(y - mean);
        if (criterion == Criterion::poisson && y > 0) total += w * y * std::log(y / mean);
      }
      for (const auto& [label, class_weight] : class_weights) {
        total += class_weight * (criterion == Criterion::gini ? 1 - class_weight / weight
                                                              : -std::log2(class_weight / weight));
      }
    }
    return total / static_cast<double>(synthetic_.y.size());
  }

  std::pair<RowIndices, RowIndices> partition_rows(const RowIndices& rows,
                                                   const TreeNode& split) const {
    std::pair<RowIndices, RowIndices> children;
    for (const std::size_t row : rows) {
      const bool is_left =
          should_go_left(forest_.schema(), split, synthetic_.get_view()(row, split.feature));
      (is_left ? children.first : children.second).push_back(row);
    }
    return children;
  }

  int get_constraint(const TreeNode& split) const {
    return options_.monotonic_cst.empty() ? 0 : options_.monotonic_cst[split.feature];
  }

  /// Returns the children's total cost, or infinity if `split` is invalid. `tolerance` relaxes the
  /// monotonic constraints.
  double compute_split_cost(const RowIndices& rows, const TreeNode& split, Bounds bounds,
                            double tolerance) const {
    const auto [left, right] = partition_rows(rows, split);
    if (static_cast<double>(std::min(left.size(), right.size())) <
            options_.min_samples_leaf.value ||
        std::min(sum_weights(left), sum_weights(right)) <
            options_.min_weight_fraction_leaf * sum_weights(all_rows_)) {
      return kInfinity;
    }
    if (get_constraint(split) != 0) {
      const double low = compute_prediction(get_constraint(split) > 0 ? left : right);
      const double high = compute_prediction(get_constraint(split) > 0 ? right : left);
      if (low > high + tolerance || low < bounds.first - tolerance ||
          high > bounds.second + tolerance)
        return kInfinity;
    }
    return compute_cost(left) + compute_cost(right);
  }

  std::vector<TreeNode> enumerate_splits(const RowIndices& rows, std::uint32_t feature) const {
    std::vector<TreeNode> splits;
    if (synthetic_.is_categorical(feature)) {
      for (std::size_t subset = 1; subset < std::size_t{1} << synthetic_.spec.category_count;
           ++subset) {
        TreeNode& split = splits.emplace_back(TreeNode{.feature = feature});
        for (std::uint16_t category = 0; subset >> category != 0; ++category) {
          if ((subset >> category & 1) != 0) split.categories.push_back(category);
        }
      }
      return splits;
    }
    std::set<double> values;
    for (const std::size_t row : rows) {
      if (!std::isnan(synthetic_.get_view()(row, feature)))
        values.insert(synthetic_.get_view()(row, feature));
    }
    for (const double value : values) {
      splits.push_back({.feature = feature, .threshold = value, .missing_left = false});
      if (synthetic_.spec.missing_fraction > 0)
        splits.push_back({.feature = feature, .threshold = value, .missing_left = true});
    }
    return splits;
  }

  double find_min_cost(const RowIndices& rows, Bounds bounds) const {
    double best = kInfinity;
    for (std::uint32_t feature = 0; feature < synthetic_.x.columns; ++feature) {
      for (const TreeNode& split : enumerate_splits(rows, feature))
        best = std::min(best, compute_split_cost(rows, split, bounds, -1e-12));
    }
    return best;
  }

  void check_leaf(const TreeNode& leaf, const RowIndices& rows, Bounds bounds) const {
    if (synthetic_.spec.class_count == 0 ||
        (synthetic_.spec.class_count == 2 && synthetic_.y.size() == 1)) {
      const double mean = compute_prediction(rows, synthetic_.y.size() - 1);
      EXPECT_NEAR(leaf.value.back(), std::clamp(mean, bounds.first, bounds.second), 1e-8);
    }
    const bool could_split = compute_cost(rows) > 1e-12 && find_min_cost(rows, bounds) < kInfinity;
    EXPECT_FALSE(could_split) << "a leaf of " << rows.size() << " rows";
  }

  // NOLINTNEXTLINE(misc-no-recursion)
  void check_node(std::uint32_t index, const RowIndices& rows, Bounds bounds) {
    const TreeNode& node = nodes_[index];
    ASSERT_EQ(node.rows, rows.size());
    ASSERT_NEAR(node.weight, sum_weights(rows), 1e-7 * node.weight);
    if (has_median_leaves()) {
      ASSERT_EQ(node.value[0], std::clamp(compute_median(rows, 0), bounds.first, bounds.second));
      ASSERT_NEAR(node.impurity, compute_cost(rows) / node.weight, 1e-9);
    }
    if (node.is_leaf()) return check_leaf(node, rows, bounds);
    const double actual_cost = compute_split_cost(rows, node, bounds, 1e-12);
    ASSERT_LT(actual_cost, kInfinity) << "node " << index;
    ASSERT_LE(actual_cost, find_min_cost(rows, bounds) + tolerance_ * compute_cost(rows))
        << "node " << index;
    importances_[node.feature] += compute_cost(rows) - actual_cost;

    const auto [left, right] = partition_rows(rows, node);
    Bounds left_bounds = bounds;
    Bounds right_bounds = bounds;
    const double middle = (compute_prediction(left) + compute_prediction(right)) / 2;
    if (get_constraint(node) > 0) left_bounds.second = right_bounds.first = middle;
    if (get_constraint(node) < 0) left_bounds.first = right_bounds.second = middle;
    check_node(node.left, left, left_bounds);
    check_node(node.right, right, right_bounds);
  }

  const SyntheticDataset& synthetic_;
  double tolerance_;
  Options options_;
  Forest forest_;
  std::vector<TreeNode> nodes_;
  RowIndices all_rows_;
  std::vector<double> importances_;
};

class ExactSplitTest : public testing::TestWithParam<Scenario> {};

TEST_P(ExactSplitTest, MatchesExhaustiveSearch) {
  for (const std::size_t row_count : {40, 420}) {
    DatasetSpec spec = GetParam().spec;
    spec.row_count = spec.seed = row_count;
    Oracle(SyntheticDataset(spec), make_single_tree_options(GetParam().options), 1e-9).check_tree();
  }
}

/// Small nodes try every threshold without `exact`, but on rounded targets and weights.
TEST_P(ExactSplitTest, SmallNodesMatchExhaustiveSearchByDefault) {
  Options options = make_single_tree_options(GetParam().options);
  options.exact = false;
  const bool uses_batches = options.monotonic_cst.empty() && options.min_weight_fraction_leaf == 0;
  const std::size_t max_row_count = uses_batches ? 64 : 32;
  for (std::size_t row_count = max_row_count; row_count > 28; row_count -= 9) {
    DatasetSpec spec = GetParam().spec;
    spec.row_count = spec.seed = row_count;
    const bool is_rounded = spec.class_count == 0 || spec.is_weighted;
    Oracle(SyntheticDataset(spec), options, is_rounded ? 3e-3 : 1e-5).check_tree();
  }
}

INSTANTIATE_TEST_SUITE_P(
    , ExactSplitTest,
    testing::Values(
        Scenario{"gini", {}, {}}, Scenario{"several_batches", {.numeric_count = 11}, {}},
        Scenario{"many_classes", {.numeric_count = 3, .class_count = 12}, {}},
        Scenario{"entropy", {.class_count = 3}, {.criterion = Criterion::entropy}},
        Scenario{"squared_error", {.class_count = 0}, {}},
        Scenario{"poisson", {.class_count = 0}, {.criterion = Criterion::poisson}},
        Scenario{"min_samples_leaf", {.class_count = 0}, {.min_samples_leaf = 7}},
        Scenario{"missing_classes",
                 {.class_count = 3, .missing_fraction = 0.25},
                 {.min_samples_leaf = 2}},
        Scenario{"missing_values", {.class_count = 0, .missing_fraction = 0.25}, {}},
        Scenario{"categories_classes",
                 {.numeric_count = 1, .categorical_count = 2, .missing_fraction = 0.1},
                 {}},
        Scenario{
            "categories_values",
            {.numeric_count = 1, .categorical_count = 2, .class_count = 0, .is_weighted = true},
            {}},
        Scenario{"categories_entropy",
                 {.numeric_count = 1, .categorical_count = 1},
                 {.criterion = Criterion::entropy}},
        Scenario{"weighted_classes",
                 {.class_count = 3, .is_weighted = true},
                 {.min_weight_fraction_leaf = 0.02}},
        Scenario{"weighted_poisson",
                 {.class_count = 0, .is_weighted = true},
                 {.criterion = Criterion::poisson}},
        Scenario{"several_labels",
                 {.numeric_count = 3, .class_count = 3, .output_count = 2, .missing_fraction = 0.1},
                 {}},
        Scenario{"several_entropies",
                 {.numeric_count = 3, .output_count = 3},
                 {.criterion = Criterion::entropy}},
        Scenario{"several_values", {.class_count = 0, .output_count = 3}, {}},
        Scenario{"monotone_classes", {}, {.monotonic_cst = {1, 0, -1, 0, 1}}},
        Scenario{"monotone_values",
                 {.class_count = 0, .missing_fraction = 0.1},
                 {.monotonic_cst = {1, -1, 0, 0, 0}}}),
    testing::PrintToStringParamName());

class AbsoluteErrorSplitTest : public testing::TestWithParam<Scenario> {};

TEST_P(AbsoluteErrorSplitTest, MatchesExhaustiveSearch) {
  Options options = make_single_tree_options(GetParam().options);
  options.criterion = Criterion::absolute_error;
  for (const std::size_t row_count : {40, 270}) {
    DatasetSpec spec = GetParam().spec;
    spec.class_count = 0;
    spec.row_count = spec.seed = row_count;
    SyntheticDataset synthetic(spec);
    // Rounding gives equal targets, and cubing gives a long tail.
    for (double& y : synthetic.y[0]) y = row_count == 40 ? std::round(4 * y) : y * y * y;
    Oracle(synthetic, options, 1e-9).check_tree();
  }
}

INSTANTIATE_TEST_SUITE_P(
    , AbsoluteErrorSplitTest,
    testing::Values(Scenario{"several_groups", {.numeric_count = 9}, {.min_samples_leaf = 4}},
                    Scenario{"missing_values", {.numeric_count = 3, .missing_fraction = 0.25}, {}},
                    Scenario{"weighted",
                             {.numeric_count = 3, .is_weighted = true},
                             {.min_weight_fraction_leaf = 0.02}},
                    Scenario{"several_outputs", {.numeric_count = 3, .output_count = 2}, {}},
                    Scenario{"categories",
                             {.numeric_count = 1,
                              .categorical_count = 2,
                              .missing_fraction = 0.1,
                              .is_weighted = true},
                             {.min_samples_leaf = 2}},
                    Scenario{"monotone",
                             {.numeric_count = 3, .missing_fraction = 0.1},
                             {.monotonic_cst = {1, -1, 0}}}),
    testing::PrintToStringParamName());

/// Finds the best split of a long column with one pass over prefix sums.
TEST(ExactSplit, IsOptimalWithMoreThanTwoToThe16DistinctValues) {
  const SyntheticDataset synthetic({.row_count = 150'000, .numeric_count = 1, .class_count = 0});
  const auto& x = synthetic.x.values;
  RowIndices order(x.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t row) { return x[row]; });
  const long double total = std::accumulate(synthetic.y[0].begin(), synthetic.y[0].end(), 0.0L);
  std::pair<long double, std::size_t> best;
  long double sum = 0;
  for (std::size_t left = 1; left < x.size(); ++left) {
    sum += synthetic.y[0][order[left - 1]];
    best = std::max(best,
                    {sum * sum / left + (total - sum) * (total - sum) / (x.size() - left), left});
  }
  const auto nodes =
      train(synthetic.make_dataset(), make_single_tree_options({.max_depth = 1})).forest.tree(0);
  EXPECT_EQ(nodes.at(1).rows, best.second);
}

}  // namespace
}  // namespace weald::test
