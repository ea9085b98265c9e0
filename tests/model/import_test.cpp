// Imports hand-written trees with ForestBuilder, and predicts with them.

#include <cmath>
#include <functional>
#include <random>

#include "support/checksums.hpp"
#include "support/expectations.hpp"
#include "weald/weald.hpp"

namespace weald::test {
namespace {

/// Returns a schema with three features: a numeric feature, a categorical feature whose categories
/// fit in a bitmask, and a categorical feature with too many categories for a bitmask.
Schema make_import_schema(Task task) {
  Schema schema;
  schema.task = task;
  schema.features.resize(3);
  for (const auto& [feature_index, category_count] : {std::pair(1, 3), std::pair(2, 40)}) {
    schema.features[feature_index].categorical = true;
    for (int i = 0; i < category_count; ++i)
      schema.features[feature_index].categories.push_back("c" + std::to_string(10 + i));
  }
  schema.outputs.resize(1);
  schema.outputs[0].label_type = task == Task::regression ? LabelType::real : LabelType::text;
  if (task == Task::classification) schema.outputs[0].classes = {"a", "b", "c"};
  return schema;
}

/// Owns the arrays of a NodeArrays. The default is a classification stump on feature 0.
struct SourceTree {
  NodeArrays view() const {
    return {left_children, right_children, features, thresholds,       missing_left,
            row_counts,    weights,        values,   category_offsets, left_categories};
  }

  std::vector<std::int64_t> left_children{2, -1, -1};
  std::vector<std::int64_t> right_children{1, -1, -1};
  std::vector<std::int64_t> features{0, -2, -2};
  std::vector<double> thresholds{1, NAN, NAN};
  std::vector<std::uint8_t> missing_left{0, 0, 0};
  std::vector<std::int64_t> row_counts{0, 2, 2};
  std::vector<double> weights{0, 2.5, 2.5};
  std::vector<double> values{NAN, NAN, NAN, 0.25, 0, 0.75, 0, 1, 0};
  std::vector<std::int64_t> category_offsets{};
  std::vector<std::int64_t> left_categories{};
};

/// A regression tree in preorder with every type of split. A leaf's value is 10 times its index.
SourceTree make_preorder_tree() {
  return {.left_children = {1, 2, -1, -1, 5, -1, 7, -1, -1},
          .right_children = {4, 3, -1, -1, 6, -1, 8, -1, -1},
          .features = {0, 1, 0, 0, 2, 0, 0, 0, 0},
          .thresholds = {0.1, NAN, 0, 0, NAN, 0, 2, 0, 0},
          .missing_left = {1, 1, 0, 0, 0, 0, 0, 0, 0},
          .row_counts = std::vector<std::int64_t>(9, 2),
          .weights = std::vector(9, 2.5),
          .values = {0, 0, 20, 30, 0, 50, 0, 70, 80},
          .category_offsets = {0, 0, 1, 1, 1, 3, 3, 3, 3, 3},
          .left_categories = {1, 3, 35}};
}

/// Serializes and reloads the forest, so that file validation applies to the packed tree.
Forest import_source_tree(const Schema& schema, const SourceTree& tree) {
  ForestBuilder builder(schema, "a test");
  builder.add_tree(tree.view());
  return Forest::from_bytes(builder.build().to_bytes());
}

std::uint32_t find_imported_leaf(const Forest& forest, std::array<double, 3> row) {
  std::uint32_t leaf_id = 0;
  forest.apply(MatrixView::row_major(row.data(), 1, 3), {&leaf_id, 1});
  return leaf_id;
}

TEST(ForestBuilder, KeepsTheMediansAndImpuritiesOfAbsoluteError) {
  ForestBuilder builder(make_import_schema(Task::regression), "a test",
                        {.criterion = Criterion::absolute_error});
  SourceTree tree = make_preorder_tree();
  tree.values = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  NodeArrays arrays = tree.view();
  EXPECT_THAT([&] { builder.add_tree(arrays); },
              ThrowsWithMessage<DataError>("impurities has 0 elements, expected 9"));
  std::vector<double> impurities{NAN, 8, 7, 6, 5, 4, 3, 2, 1};
  arrays.impurities = impurities;
  EXPECT_THAT([&] { builder.add_tree(arrays); },
              ThrowsWithMessage<DataError>("node 0: the impurity is nan"));
  impurities[0] = 9;
  builder.add_tree(arrays);
  const std::vector<TreeNode> nodes = Forest::from_bytes(builder.build().to_bytes()).tree(0);
  for (std::size_t i = 0; i < impurities.size(); ++i) {
    EXPECT_THAT(nodes.at(i).value, ElementsAre(tree.values[i]));
    EXPECT_EQ(nodes.at(i).impurity, impurities[i]);
  }
}

TEST(ForestBuilder, KeepsTheSplitsAndIndicesOfPreorderNodes) {
  const SourceTree tree = make_preorder_tree();
  const Forest forest = import_source_tree(make_import_schema(Task::regression), tree);
  const double above_threshold = std::nextafter(0.1, 1.0);
  const std::vector<std::pair<std::array<double, 3>, std::vector<std::int64_t>>> cases{
      {{0.1, 1, 0}, {0, 1, 2}},  {{NAN, NAN, 0}, {0, 1, 2}},
      {{0, 2, 0}, {0, 1, 3}},    {{above_threshold, 1, 35}, {0, 4, 5}},
      {{2, 0, 4}, {0, 4, 6, 7}}, {{3, 0, NAN}, {0, 4, 6, 8}}};
  for (const auto& [row, path] : cases) {
    const auto x = MatrixView::row_major(row.data(), 1, 3);
    EXPECT_THAT(forest.predict(x), ElementsAre(10 * path.back()));
    EXPECT_EQ(find_imported_leaf(forest.single_tree(0), row), path.back());
    EXPECT_EQ(forest.decision_paths(x).nodes, path);
  }
  const std::vector<TreeNode> nodes = forest.tree(0);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    EXPECT_EQ(nodes[i].left, std::max<std::int64_t>(tree.left_children[i], 0));
    EXPECT_EQ(nodes[i].right, std::max<std::int64_t>(tree.right_children[i], 0));
  }
  EXPECT_THAT(nodes[1].categories, ElementsAre(0, 2));
  EXPECT_THAT(nodes[6].value, ElementsAre(75));
  EXPECT_EQ(nodes[0].rows, 10);
  EXPECT_EQ(nodes[0].weight, 12.5);
  EXPECT_EQ(forest.get_import_source(), "a test");
}

TEST(ForestBuilder, NormalizesTheProbabilitiesOfPureAndImpureLeaves) {
  SourceTree tree;
  for (double& probability : tree.values) probability *= 1 + 5e-7;
  const Forest forest = import_source_tree(make_import_schema(Task::classification), tree);
  const std::array<double, 6> x{1, 0, 0, 2, 0, 0};
  EXPECT_THAT(forest.predict_proba(MatrixView::row_major(x.data(), 2, 3)),
              ElementsAre(0, 1, 0, 0.25, 0, 0.75));
}

TEST(ForestBuilder, RoundedThresholdsKeepEveryFloat32Comparison) {
  Schema schema = make_import_schema(Task::classification);
  schema.rounds_to_float32 = true;
  constexpr double kMaxFloat = std::numeric_limits<float>::max();
  std::vector<double> thresholds{0, 1e-300, 1e-45, 1, kMaxFloat, 1e300, kInfinity};
  std::mt19937 generator(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): a reproducible test.
  for (int exponent = -180; exponent < 100; exponent += 7)
    thresholds.push_back(std::ldexp(static_cast<double>(generator()), exponent));
  for (const double magnitude : thresholds) {
    for (const double threshold : {magnitude, -magnitude}) {
      const Forest forest = import_source_tree(schema, {.thresholds = {threshold, 0, 0}});
      const double clamped = std::clamp(threshold, -kMaxFloat, kMaxFloat);
      const auto nearest = static_cast<float>(clamped);
      const double below = std::nextafter(nearest, std::numeric_limits<float>::lowest());
      const double above = std::nextafter(nearest, std::numeric_limits<float>::max());
      for (const double value :
           {clamped, below, above, (below + nearest) / 2, (above + nearest) / 2}) {
        EXPECT_EQ(find_imported_leaf(forest, {value, 0, 0}),
                  static_cast<float>(value) <= threshold ? 2 : 1)
            << value << " at " << threshold;
      }
      EXPECT_EQ(find_imported_leaf(forest, {NAN, 0, 0}), 1);
    }
  }
}

TEST(ForestBuilder, TakesOrComputesImportances) {
  ForestBuilder builder(make_import_schema(Task::regression), "a test");
  builder.add_tree(make_preorder_tree().view());
  EXPECT_THAT(builder.build(std::array{1.0, 0.0, 3.0}).importances(), ElementsAre(0.25, 0, 0.75));
  // The leaves have equal weights, and their values have a sum of squared deviations of 2600.
  EXPECT_THAT(builder.build().importances(),
              AllNear({(2550 - 1250.0 / 3) / 2600, 50.0 / 2600, 1250.0 / 3 / 2600}, 1e-12));
  EXPECT_THAT([&] { builder.build(std::array{1.0}); },
              ThrowsWithMessage<DataError>("importances has 1 elements, expected 3"));
  EXPECT_THAT(([&] {
                builder.build(std::array{1.0, -1.0, 0.0});
              }),
              ThrowsWithMessage<DataError>("importances[1] is -1"));
}

TEST(ForestBuilder, RejectsInvalidNodes) {
  const auto make_categorical = [](std::vector<std::int64_t> offsets) {
    return SourceTree{
        .features = {1, 0, 0}, .category_offsets = std::move(offsets), .left_categories = {0, 3}};
  };
  const std::vector<std::pair<SourceTree, std::string>> cases{
      {{.left_children = {}}, "left_children has 0 elements"},
      {{.weights = {1}}, "weights has 1 elements, expected 3"},
      {{.values = {1, 0, 0}}, "values has 3 elements, expected 9"},
      {{.left_children = {1, -1, -1}}, "node 0: child is 1"},
      {{.left_children = {3, -1, -1}}, "node 0: child is 3"},
      {{.left_children = {-1, -1, -1}}, "node 0: child is -1"},
      {{.left_children = {2, 0, -1}}, "node 1: child is 0"},
      {{.left_children = {-1, -1, -1}, .right_children = {-1, -1, -1}}, "node 1: it has no parent"},
      {{.features = {3, 0, 0}}, "feature is 3"},
      {{.features = {-2, 0, 0}}, "feature is -2"},
      {{.thresholds = {NAN, 0, 0}}, "threshold is nan"},
      {make_categorical({}), "category_offsets is empty"},
      {make_categorical({0, 1}), "category_offsets has 2 elements, expected 4"},
      {make_categorical({0, 3, 3, 3}), "category_offsets are 0 and 3"},
      {make_categorical({0, 2, 2, 2}), "category is 3"},
      {{.row_counts = {1, 1, 0}}, "node 2: the row count is 0"},
      {{.weights = {1, -1, 1}}, "node 1: the weight is -1"},
      {{.values = {1, 0, 0, 1, 0, 0, 2, -1, 0}}, "a probability is -1"},
      {{.values = {1, 0, 0, 1, 0, 0, 0.5, 0, 0}}, "sum to 0.5"}};
  ForestBuilder builder(make_import_schema(Task::classification), "a test");
  builder.add_tree(SourceTree().view());
  for (const auto& test_case : cases) {
    EXPECT_THAT([&] { builder.add_tree(test_case.first.view()); },
                testing::ThrowsMessage<DataError>(
                    testing::AllOf(HasSubstr("tree 1: "), HasSubstr(test_case.second))));
  }
  EXPECT_EQ(builder.build().tree_count(), 1);
  EXPECT_THAT(([] {
                import_source_tree(make_import_schema(Task::regression), {.values = {0, NAN, 0}});
              }),
              ThrowsWithMessage<DataError>("node 1: the value is nan"));
}

TEST(ForestBuilder, RejectsInvalidSchemasAndOptions) {
  const std::vector<std::pair<std::function<void(Schema&)>, std::string>> cases{
      {[](Schema& schema) { schema.features.clear(); }, "not ignored is 0"},
      {[](Schema& schema) { schema.features[0].categories = {"a"}; }, "category count is 1"},
      {[](Schema& schema) { schema.features[1].categories[0] = "z"; }, "follows 'z'"},
      {[](Schema& schema) { schema.outputs.clear(); }, "output count is 0"},
      {[](Schema& schema) { schema.outputs[0].classes[0] = "z"; }, "unordered"},
      {[](Schema& schema) { schema.task = Task::regression; }, "class count is 3"},
      {[](Schema& schema) {
         schema.rounds_to_float32 = true;
         schema.missing_values = MissingValues({"-999"});
       },
       "the number -999"}};
  for (const auto& [modify, message] : cases) {
    Schema schema = make_import_schema(Task::classification);
    modify(schema);
    EXPECT_THAT([&] { ForestBuilder(schema, "a test"); }, ThrowsWithMessage<DataError>(message));
  }
  const Schema schema = make_import_schema(Task::regression);
  EXPECT_THAT([&] { ForestBuilder(schema, ""); }, ThrowsWithMessage<DataError>("source is empty"));
  EXPECT_THAT([&] { ForestBuilder(schema, "a").build(); }, ThrowsWithMessage<DataError>("0 trees"));
  EXPECT_THAT([&] { ForestBuilder(schema, "a", {.criterion = Criterion::gini}); },
              ThrowsWithMessage<OptionError>("criterion must be squared_error"));
  EXPECT_THAT([&] { ForestBuilder(schema, "a", {.quantiles = true}); },
              ThrowsWithMessage<OptionError>("quantiles must be false"));
}

TEST(ImportedForest, RejectsEverythingThatNeedsBags) {
  const std::vector<double> values{1, 2, 3, 4};
  const Dataset data(MatrixView::row_major(values.data(), 4, 1), Values(values));
  const Forest trained = train(data, {.trees = 1, .first_tree = 1}).forest;
  const Forest forest = import_source_tree(data.schema(), {.values = {0, 1, 2}});
  const Forest other = import_source_tree(data.schema(), {.values = {0, 1, 3}});
  EXPECT_FALSE(trained.is_imported());
  EXPECT_FALSE(is_training_data(forest, data));
  const std::vector<std::function<void()>> operations{
      [&] { out_of_bag(forest, data); },
      [&] { add_out_of_bag_votes(forest, data, {}, {}); },
      [&] { oob_permutation_importance(forest, data); },
      [&] { add_trees(forest, data, {}); },
      [&] {
        merge(std::array{forest, trained});
      },
      [&] {
        merge(std::array{trained, forest});
      },
      [&] {
        merge(std::array{forest, other});
      },
      [&] { forest.tree_features(0); },
      [&] { const Bags bags(forest.single_tree(0)); },
      [&] { const Quantiles quantiles(forest); },
      [&] { const Intervals intervals(forest); }};
  for (const auto& operation : operations)
    EXPECT_THAT(operation, ThrowsWithMessage<OptionError>("the model is imported"));
}

TEST(ImportedForest, SplitsAndMergesForPrediction) {
  Schema schema = make_import_schema(Task::regression);
  schema.rounds_to_float32 = true;
  ForestBuilder builder(schema, "a test");
  for (int i = 0; i < 100; ++i) builder.add_tree(make_preorder_tree().view());
  const Forest forest = builder.build(std::array{0.0, 0.0, 0.0});
  std::vector<Forest> parts;
  for (const Forest& part : split_for_prediction(forest, 0))
    parts.push_back(Forest::from_bytes(part.to_bytes()));
  EXPECT_GT(parts.size(), 1);
  EXPECT_TRUE(merge(parts).to_bytes() == forest.to_bytes());
}

TEST(ImportedForest, LoadsVersion4) {
  // scikit-learn's tree for x = 0.1, 0.2, 0.3, 0.4 and y = 1, 2, 10, 20, with two constant columns.
  const Forest forest = Forest::load(WEALD_TEST_DIRECTORY "/storage/version4_imported.weald");
  EXPECT_TRUE(forest.schema().rounds_to_float32);
  EXPECT_THAT(forest.get_import_source(), HasSubstr("DecisionTreeRegressor"));
  std::vector<std::uint32_t> leaf_ids;
  for (const double value : {0.1, 0.2, 0.3, 0.4})
    leaf_ids.push_back(find_imported_leaf(forest, {value, 0, 0}));
  EXPECT_THAT(leaf_ids, ElementsAre(3, 4, 5, 6));
}

TEST(ImportedForest, RejectsCorruptNodeIds) {
  const FileBytes bytes =
      import_source_tree(make_import_schema(Task::regression), make_preorder_tree()).to_bytes();
  using Ids = std::array<std::uint32_t, 9>;
  const Ids stored_ids{0, 1, 4, 2, 3, 5, 6, 7, 8};
  const auto id_bytes = std::as_bytes(std::span(stored_ids));
  const auto match = std::search(bytes.begin(), bytes.end(), id_bytes.begin(), id_bytes.end());
  ASSERT_TRUE(match != bytes.end());
  for (const auto& [ids, message] :
       {std::pair(Ids{0, 1, 4, 2, 3, 5, 6, 7, 9}, "unique id below 9"),
        std::pair(Ids{0, 1, 4, 2, 3, 5, 6, 7, 7}, "unique id below 9"),
        std::pair(Ids{0, 2, 4, 1, 3, 5, 6, 7, 8}, "its parent's, 2")}) {
    FileBytes corrupted = bytes;
    std::memcpy(&corrupted[match - bytes.begin()], ids.data(), sizeof ids);
    recompute_checksums(corrupted);
    EXPECT_THAT([&] { Forest::from_bytes(corrupted); }, ThrowsWithMessage<FileError>(message));
  }
}

}  // namespace
}  // namespace weald::test
