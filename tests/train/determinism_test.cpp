// Results depend only on the data, options and seed, not on the thread count, instruction set or
// sharding.

#include <oneapi/tbb/global_control.h>
#include <sys/wait.h>
#include <unistd.h>

#include <set>

#include "support/expectations.hpp"
#include "support/scenarios.hpp"
#include "train/forest_trainer.hpp"

namespace weald::test {
namespace {

class DeterminismTest : public testing::TestWithParam<Scenario> {
  // Allows 7 threads even on a machine with fewer cores.
  tbb::global_control parallelism_limit_{tbb::global_control::max_allowed_parallelism, 7};
};

TEST_P(DeterminismTest, IsIndependentOfThreadCountAndInstructionSet) {
  const std::string expected = serialize_results(GetParam(), 1);
  for (const int thread_count : {2, 7})
    EXPECT_TRUE(serialize_results(GetParam(), thread_count) == expected) << thread_count;
  for (const char* instruction_set : list_other_simd_names()) {
    const ScopedSimdOverride simd_override(instruction_set);
    ASSERT_EQ(simd_name(), instruction_set);
    EXPECT_TRUE(serialize_results(GetParam(), 2) == expected) << instruction_set;
  }
}

TEST_P(DeterminismTest, ParallelTreeBuildMatchesSequential) {
  DatasetSpec spec = GetParam().spec;
  spec.row_count = spec.numeric_count > 100 ? 4500 : 9000;
  const Dataset data = SyntheticDataset(spec).make_dataset();
  Options options = GetParam().options;
  options.trees = 2;
  const TrainingContext context(data.prepared(), options);
  const auto train_trees = [&](int thread_count) {
    const auto model = std::make_shared<Model>(make_empty_model(data.prepared(), options));
    const std::size_t parallel_tree_count =
        build_trees(*model, context, {0, 1}, ThreadArena(thread_count), {}, {});
    // Best-first growth cannot be split into subtrees.
    EXPECT_EQ(parallel_tree_count, thread_count > 1 && !options.max_leaf_nodes ? 2 : 0);
    return Forest(model).to_bytes();
  };
  EXPECT_TRUE(train_trees(7) == train_trees(1));
}

TEST_P(DeterminismTest, AddedTreesAndMergedShardsMatchSingleRun) {
  const Dataset data = SyntheticDataset(GetParam().spec).make_dataset();
  const auto train_shard = [&](std::int64_t first_tree_index, std::int64_t tree_count) {
    Options options = GetParam().options;
    options.first_tree = first_tree_index;
    options.trees = tree_count;
    return train(data, options).forest;
  };
  const auto expected = train(data, GetParam().options);
  const auto extended_result = add_trees(train_shard(0, 5), data, GetParam().options);
  const Forest merged = merge(std::array{
      train_shard(6, 3), Forest::from_bytes(train_shard(0, 2).to_bytes()), train_shard(2, 4)});
  EXPECT_TRUE(extended_result.forest.to_bytes() == expected.forest.to_bytes());
  EXPECT_TRUE(merged.to_bytes() == expected.forest.to_bytes());
  for (const auto& oob : {extended_result.oob, out_of_bag(merged, data, true)}) {
    EXPECT_THAT(oob.value().predictions, AllNear(expected.oob.value().predictions, 0));
    EXPECT_THAT(oob.value().probabilities, AllNear(expected.oob.value().probabilities, 0));
  }
}

INSTANTIATE_TEST_SUITE_P(, DeterminismTest, testing::ValuesIn(make_scenarios()),
                         testing::PrintToStringParamName());

// Each worker skips the features that it has found to be constant, so the thread count changes
// which candidates are searched together.
TEST(Determinism, HoldsWithConstantFeaturesAmongManyCandidates) {
  constexpr std::size_t kRowCount = 40'000;
  constexpr std::size_t kColumnCount = 24;
  const tbb::global_control parallelism_limit(tbb::global_control::max_allowed_parallelism, 7);
  Rng rng(1);
  std::vector<float> x(kRowCount * kColumnCount);
  for (std::size_t i = 0; i < x.size(); i += 2) x[i] = static_cast<float>(rng.uniform());
  std::vector<double> y(kRowCount);
  for (double& target : y) target = rng.uniform();
  const Dataset data(MatrixView::row_major(x.data(), kRowCount, kColumnCount), Values(y));
  for (const std::uint64_t seed : {0, 1, 2}) {
    const auto train_tree = [&](int thread_count) {
      return train(data, {.trees = 1,
                          .seed = seed,
                          .threads = thread_count,
                          .max_features = 20,
                          .max_depth = 8,
                          .min_samples_leaf = 500})
          .forest.to_bytes();
    };
    EXPECT_TRUE(train_tree(7) == train_tree(1)) << seed;
  }
}

TEST(Simd, RejectsUnknownName) {
  const ScopedSimdOverride simd_override("mmx");
  EXPECT_THAT(simd_name, ThrowsWithMessage<OptionError>("WEALD_SIMD is 'mmx'"));
}

TEST(Seeds, HaveNoTreeInCommon) {
  const SyntheticDataset synthetic({.class_count = 0});
  std::set<std::vector<double>> distinct_predictions;
  for (const std::uint64_t seed : {1, 2}) {
    for (std::int64_t tree_index = 0; tree_index < 30; ++tree_index) {
      distinct_predictions.insert(
          train(synthetic.make_dataset(), {.trees = 1, .seed = seed, .first_tree = tree_index})
              .forest.predict(synthetic.x));
    }
  }
  EXPECT_EQ(distinct_predictions.size(), 60U);
}

TEST(Merging, RejectsIncompatibleShards) {
  SyntheticDataset synthetic({});
  const Forest first_shard = train(synthetic.make_dataset(), {.trees = 4}).forest;
  const auto make_merger = [&](const Options& options) {
    return [&synthetic, &first_shard, options] {
      merge(std::array{first_shard, train(synthetic.make_dataset(), options).forest});
    };
  };
  EXPECT_THAT(make_merger({.trees = 2, .first_tree = 3}),
              ThrowsWithMessage<DataError>("two contain tree 3"));
  EXPECT_THAT(make_merger({.trees = 2, .seed = 1, .first_tree = 4}),
              ThrowsWithMessage<OptionError>("seed is 0 in one and 1"));
  EXPECT_THAT([&] { add_trees(first_shard, synthetic.make_dataset(), {.max_depth = 3}); },
              ThrowsWithMessage<OptionError>("max_depth"));
  EXPECT_THAT([&] { add_trees(first_shard, synthetic.make_dataset(), {.trees = 3}); },
              ThrowsWithMessage<OptionError>("already has 4"));
  std::swap(synthetic.x.values[0], synthetic.x.values[1]);
  EXPECT_THAT(make_merger({.trees = 2, .first_tree = 4}),
              ThrowsWithMessage<DataError>("different data"));
  EXPECT_THAT([&] { out_of_bag(first_shard, synthetic.make_dataset()); },
              ThrowsWithMessage<DataError>("not the data"));
}

TEST(ProcessFork, ChildProcessProducesSameResults) {
  const Scenario scenario = make_scenarios().front();
  const std::string expected = serialize_results(scenario, 2);
  const pid_t child_pid = fork();
  if (child_pid == 0) {
    alarm(120);
    _exit(serialize_results(scenario, 2) == expected ? 0 : 1);
  }
  int status = -1;
  waitpid(child_pid, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace weald::test
