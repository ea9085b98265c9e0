// Files written by release 0.3.0, checked against that release's results.

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

const std::string kReleaseDirectory = WEALD_TEST_DIRECTORY "/golden/release_0_3_0/";

TEST(Release030, CheckpointResumesFromThePreparedFileIntoTheStoredModel) {
  const TemporaryDirectory directory;
  std::filesystem::copy(kReleaseDirectory + "command.checkpoint", directory / "trees.checkpoint");
  const Dataset data = Dataset::load(kReleaseDirectory + "command.prepared");
  std::size_t resumed_count = 0;
  const auto record_progress = [&](const Progress& progress) {
    resumed_count = progress.resumed;
    return true;
  };
  const Forest resumed_forest =
      train(data, {.trees = 3, .quantiles = true, .checkpoint = directory / ""}, record_progress)
          .forest;
  EXPECT_EQ(resumed_count, 3);
  const Forest stored_forest = Forest::load(kReleaseDirectory + "command.weald");
  EXPECT_TRUE(resumed_forest.to_bytes() == stored_forest.to_bytes());
  EXPECT_TRUE(is_training_data(stored_forest, data));
}

}  // namespace
}  // namespace weald::test
