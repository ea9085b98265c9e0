#include <oneapi/tbb/global_control.h>

#include <numeric>

#include "pipeline/training_pipeline.hpp"
#include "support/expectations.hpp"
#include "support/scenarios.hpp"

namespace weald::test {
namespace {

/// Returns the minimum memory limit whose estimate satisfies `predicate`, by binary search.
std::uint64_t find_min_memory(const Dataset& data, Options options,
                              const std::function<bool(const Estimate&)>& predicate) {
  std::uint64_t insufficient_bytes = 1;
  std::uint64_t sufficient_bytes = std::uint64_t{1} << 34;
  while (sufficient_bytes - insufficient_bytes > 1) {
    options.memory = std::midpoint(insufficient_bytes, sufficient_bytes);
    try {
      (predicate(estimate(data, options)) ? sufficient_bytes : insufficient_bytes) =
          options.memory.count;
    } catch (const MemoryLimitError&) {
      insufficient_bytes = options.memory.count;
    }
  }
  return sufficient_bytes;
}

void expect_same_result(const TrainResult& limited, const TrainResult& unlimited) {
  EXPECT_TRUE(limited.forest.to_bytes() == unlimited.forest.to_bytes());
  EXPECT_THAT(limited.oob.value().predictions, AllNear(unlimited.oob.value().predictions, 0));
  EXPECT_THAT(limited.oob.value().probabilities, AllNear(unlimited.oob.value().probabilities, 0));
  EXPECT_THAT(limited.oob.value().curve, AllNear(unlimited.oob.value().curve, 0));
}

class OutOfCoreTest : public testing::TestWithParam<Scenario> {};

TEST_P(OutOfCoreTest, MatchesInMemoryTraining) {
  const TemporaryDirectory directory;
  const Dataset in_memory = SyntheticDataset(GetParam().spec).make_dataset();
  in_memory.save(directory / "data");
  Options options = GetParam().options;
  options.trees = 3;
  options.scratch = directory / "";
  const TrainResult unlimited = train(in_memory, options);
  for (const Dataset& data : {in_memory, Dataset::load(directory / "data")}) {
    options.memory = find_min_memory(data, options, [](const Estimate&) { return true; });
    const TrainResult limited = train(data, options);
    for (const Tree& tree : limited.forest.model().trees)
      EXPECT_TRUE(tree.mapped_region.is_mapped());
    expect_same_result(limited, unlimited);
    expect_same_result({limited.forest, out_of_bag(limited.forest, data, true, 0, options.memory)},
                       unlimited);

    // With so few rows, the minimum limit may still train in memory, so force an out-of-core plan.
    const std::size_t partition_row_count =
        data.prepared().sparse || options.max_leaf_nodes ? 0 : data.rows() / 16;
    const OutOfCorePlan out_of_core_plan{1 << 16, partition_row_count, 128, 16};
    const Forest out_of_core_forest =
        run_training_pipeline(TrainingContext(data.prepared(), options),
                              {.worker_count = 2,
                               .out_of_core_training = out_of_core_plan,
                               .out_of_core_scoring = out_of_core_plan},
                              {}, {}, nullptr);
    EXPECT_TRUE(out_of_core_forest.to_bytes() == unlimited.forest.to_bytes());
  }
  EXPECT_EQ(directory.count_files(), 1);
}

INSTANTIATE_TEST_SUITE_P(, OutOfCoreTest, testing::ValuesIn(make_scenarios()),
                         testing::PrintToStringParamName());

TEST(Memory, DecreasingLimitSpillsTreesThenTrainsOutOfCoreThenThrows) {
  const TemporaryDirectory directory;
  SyntheticDataset({.row_count = 100000, .numeric_count = 8, .class_count = 0})
      .make_dataset()
      .save(directory / "data");
  const Dataset data = Dataset::load(directory / "data");
  Options options{.trees = 8, .max_features = 2};
  const TrainResult unlimited = train(data, options);
  EXPECT_NEAR(static_cast<double>(estimate(data, options).model_bytes) /
                  static_cast<double>(unlimited.forest.to_bytes().size()),
              1, 0.2);

  options.memory =
      find_min_memory(data, options, [](const Estimate& plan) { return !plan.trains_out_of_core; });
  EXPECT_TRUE(estimate(data, options).spills_trees);
  expect_same_result(train(data, options), unlimited);
  options.memory = options.memory.count - 1;
  EXPECT_TRUE(estimate(data, options).trains_out_of_core);
  EXPECT_LE(estimate(data, options).memory_bytes, options.memory.count);
  expect_same_result(train(data, options), unlimited);

  options.memory = 1 << 20;
  EXPECT_THAT([&] { train(data, options, [](const Progress&) { return false; }); },
              ThrowsWithMessage<MemoryLimitError>("MiB of memory, but may use only 1.0 MiB"));
}

TEST(Memory, FewerWorkersTrainIfTheirHistogramsDoNotFit) {
  const tbb::global_control parallelism_limit(tbb::global_control::max_allowed_parallelism, 8);
  const Dataset data = SyntheticDataset({.row_count = 2000, .class_count = 1000}).make_dataset();
  Options options{.trees = 8, .threads = 1};
  const TrainResult expected = train(data, options);
  options.memory = find_min_memory(data, options, [](const Estimate&) { return true; });
  options.threads = 8;
  EXPECT_EQ(plan_memory(TrainingContext(data.prepared(), options), 8).worker_count, 1);
  expect_same_result(train(data, options), expected);
}

TEST(Memory, DatasetExceedingLimitIsPreparedOnDisk) {
  const TemporaryDirectory directory;
  const SyntheticDataset synthetic(
      {.row_count = 5000, .numeric_count = 60, .missing_fraction = 0.1});
  const Dataset expected(synthetic.get_view(), synthetic.make_targets());
  DatasetOptions options{.memory = 4 << 20, .scratch = directory / ""};
  const Dataset spilled(synthetic.get_view(), synthetic.make_targets(), options);
  EXPECT_TRUE(spilled.prepared().mapped_region.is_mapped());
  EXPECT_TRUE(spilled.to_bytes() == expected.to_bytes());
  EXPECT_EQ(directory.count_files(), 0);
  options.memory = 1 << 30;
  EXPECT_FALSE(Dataset(synthetic.get_view(), synthetic.make_targets(), options)
                   .prepared()
                   .mapped_region.is_mapped());
  options.memory = 1 << 10;
  EXPECT_THAT([&] { Dataset(synthetic.get_view(), synthetic.make_targets(), options); },
              ThrowsWithMessage<MemoryLimitError>("preparing 5000 rows needs at least"));
}

TEST(Memory, PermutationImportanceIsTheSameInChunks) {
  const Dataset data = SyntheticDataset({.row_count = 20000,
                                         .numeric_count = 40,
                                         .categorical_count = 1,
                                         .missing_fraction = 0.1})
                           .make_dataset();
  const Forest forest = train(data, {.trees = 2}).forest;
  const std::vector<double> expected = oob_permutation_importance(forest, data).mean;
  // The first accepted `limit_bytes` cannot hold all decoded rows (3 MiB or more), so the rows are
  // processed in chunks.
  std::size_t rejection_count = 0;
  for (std::uint64_t limit_bytes = 1 << 20;; limit_bytes += 1 << 18, ++rejection_count) {
    try {
      EXPECT_EQ(oob_permutation_importance(forest, data, 0, {}, limit_bytes).mean, expected);
      break;
    } catch (const MemoryLimitError&) {
      ASSERT_LT(rejection_count, 200U);
    }
  }
  EXPECT_GT(rejection_count, 0U);
}

TEST(DiskSpace, IsCheckedWithTheSizeOfARealTree) {
  const TemporaryDirectory directory;
  // A regression tree on `values` takes about 2 MB, and a tree on `labels` has one split.
  constexpr std::size_t kRowCount = 200000;
  if (std::filesystem::space(directory / "").available > 1e12) GTEST_SKIP() << "over 1 TB is free";
  Rng rng(1);
  std::vector<double> values(kRowCount);
  std::vector<std::int64_t> labels(kRowCount);
  for (std::size_t row = 0; row < kRowCount; ++row)
    labels[row] = (values[row] = rng.uniform()) > 0.5;
  const MatrixView x = MatrixView::column_major(values.data(), kRowCount, 1);
  Options options{.trees = 1000000, .oob = false};
  EXPECT_NO_THROW(check_disk_space(Dataset(x, Classes(labels)), options, directory / "model"));

  const Dataset regression_dataset(x, Values(values));
  EXPECT_THAT([&] { check_disk_space(regression_dataset, options, directory / "model"); },
              ThrowsWithMessage<FileError>("TiB of disk space for"));
  options.checkpoint = directory / "checkpoint";
  EXPECT_THAT([&] { train(regression_dataset, options, [](const Progress&) { return false; }); },
              ThrowsWithMessage<FileError>("of disk space for"));
  EXPECT_EQ(directory.count_files(), 0);
}

TEST(Memory, ParsesHumanReadableSizes) {
  Options options;
  for (const auto& [text, expected_bytes] :
       std::map<std::string, std::uint64_t>{{"2G", 2ULL << 30},
                                            {"2gb", 2ULL << 30},
                                            {"1.5 GiB", 3 << 29},
                                            {"500M", 500 << 20},
                                            {"64k", 65536},
                                            {"1000", 1000},
                                            {"auto", 0}}) {
    options.set("memory", text);
    EXPECT_EQ(options.memory.count, expected_bytes) << text;
  }
  for (const char* text : {"", "G", "-1G", "0", "2X", "1e30T", "nan"})
    EXPECT_THAT([&] { options.set("memory", text); },
                ThrowsWithMessage<OptionError>("a size such as"))
        << text;
}

TEST(Onnx, RejectsOversizedModelWithoutWritingFile) {
  // Many views of one tree simulate a forest of several gigabytes.
  const auto oversized_model = std::make_shared<Model>(
      train(SyntheticDataset({.row_count = 5000, .class_count = 0}).make_dataset(),
            make_single_tree_options())
          .forest.model());
  oversized_model->trees.resize(20000, oversized_model->trees.front());
  const TemporaryDirectory directory;
  EXPECT_THAT([&] { Forest(oversized_model).save_onnx(directory / "model.onnx"); },
              ThrowsWithMessage<Error>("maximum is 2 GiB"));
  EXPECT_EQ(directory.count_files(), 0);
}

}  // namespace
}  // namespace weald::test
