// Resuming from checkpoints, and handling of corrupt and locked checkpoints.

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

class CheckpointTest : public testing::Test {
 protected:
  /// Trains to completion, checks the result against a run without a checkpoint, and returns the
  /// number of trees that were not resumed.
  std::size_t train_to_completion() {
    std::size_t trained_count = 0;
    const auto [forest, oob] = train(data_, options_, [&](const Progress& progress) {
      trained_count = progress.trees_done - progress.resumed;
      return true;
    });
    Options without_checkpoint = options_;
    without_checkpoint.checkpoint.clear();
    const auto [expected, expected_oob] = train(data_, without_checkpoint);
    EXPECT_TRUE(forest.to_bytes() == expected.to_bytes());
    EXPECT_THAT(oob.value().predictions, AllNear(expected_oob.value().predictions, 0));
    return trained_count;
  }

  const TemporaryDirectory directory_;
  const Dataset data_ =
      SyntheticDataset({.row_count = 40, .categorical_count = 1, .class_count = 0}).make_dataset();
  Options options_{
      .trees = 4, .max_depth = 2, .quantiles = true, .checkpoint = directory_ / "a" / "b"};
  const std::string checkpoint_file_ = "a/b/trees.checkpoint";
};

TEST_F(CheckpointTest, ResumesCancelledRunWithAnyTreeCount) {
  options_.threads = 1;
  EXPECT_THROW(
      train(data_, options_, [](const Progress& progress) { return progress.trees_done < 3; }),
      Cancelled);
  options_.threads = 2;
  EXPECT_EQ(train_to_completion(), 1);
  EXPECT_EQ(train_to_completion(), 0);
  options_.trees = 9;
  EXPECT_EQ(train_to_completion(), 5);
  options_.trees = 2;
  options_.first_tree = 8;
  EXPECT_EQ(train_to_completion(), 1);
}

TEST_F(CheckpointTest, ResumesFromVersion1) {
  std::filesystem::copy(WEALD_TEST_DIRECTORY "/storage/version1.checkpoint",
                        directory_ / "trees.checkpoint");
  std::size_t resumed_count = 0;
  const Forest forest = train(Dataset::load(WEALD_TEST_DIRECTORY "/storage/version1.prepared"),
                              {.trees = 3, .checkpoint = directory_ / ""},
                              [&](const Progress& progress) {
                                resumed_count = progress.resumed;
                                return true;
                              })
                            .forest;
  EXPECT_EQ(resumed_count, 3);
  // One tree splits on the category red, one on a numeric threshold, and the third always predicts
  // the first class.
  EXPECT_THAT(forest.predict_proba(MatrixView::one_row(std::vector{0.1, 1.0})),
              AllNear({1.0 / 3, 2.0 / 3}, 1e-9));
}

TEST_F(CheckpointTest, TruncatedOrCorruptFileResumesCorrectlyOrIsRejected) {
  train_to_completion();
  const std::string original_bytes = directory_.read(checkpoint_file_);
  std::size_t resumed_count = 0;
  for (std::size_t offset = 0; offset < original_bytes.size(); offset += 7) {
    std::string corrupted_bytes = original_bytes;
    corrupted_bytes[offset] ^= 4;
    for (const std::string& bytes : {original_bytes.substr(0, offset), corrupted_bytes}) {
      directory_.write(checkpoint_file_, bytes);
      try {
        EXPECT_GT(train_to_completion(), 0);
        EXPECT_EQ(train_to_completion(), 0);
        ++resumed_count;
      } catch (const FileError& error) {
        EXPECT_THAT(error.what(), HasSubstr("trees.checkpoint: "));
        EXPECT_EQ(resumed_count, 0) << "only header corruption is unrecoverable";
        EXPECT_EQ(directory_.read(checkpoint_file_), bytes);
      }
    }
  }
  EXPECT_GT(resumed_count, 100);
}

TEST_F(CheckpointTest, MismatchedOrLockedFileIsRejectedAndUnchanged) {
  const Options initial_options = options_;
  train(data_, initial_options, [&](const Progress&) {
    EXPECT_THAT([&] { train(data_, {.threads = 1, .checkpoint = initial_options.checkpoint}); },
                ThrowsWithMessage<FileError>("another process is using"));
    return true;
  });
  const std::string original_bytes = directory_.read(checkpoint_file_);
  const Dataset other_data =
      SyntheticDataset({.row_count = 40, .categorical_count = 1, .class_count = 0, .seed = 2})
          .make_dataset();
  EXPECT_THAT([&] { train(other_data, options_); },
              ThrowsWithMessage<DataError>("was created from a different dataset"));
  options_.seed = 1;
  EXPECT_THAT([&] { train(data_, options_); },
              ThrowsWithMessage<OptionError>("seed is 0 in one and 1 in another"));
  EXPECT_THAT([&] { tune(data_, std::array{initial_options}); },
              ThrowsWithMessage<OptionError>("not supported in tuning"));
  EXPECT_EQ(directory_.read(checkpoint_file_), original_bytes);
}

// An NFS client forwards a lock to the server only for a regular file. The test locks trees.lock to
// simulate a run on another host.
TEST_F(CheckpointTest, IsLockedThroughARegularFile) {
  const int descriptor = ::open((directory_ / "trees.lock").c_str(), O_RDWR | O_CREAT, 0600);
  ASSERT_EQ(::flock(descriptor, LOCK_EX), 0);
  EXPECT_THAT(
      [&] {
        train(SyntheticDataset({}).make_dataset(), {.trees = 1, .checkpoint = directory_ / ""});
      },
      ThrowsWithMessage<FileError>("another process is using"));
  ::close(descriptor);
}

}  // namespace
}  // namespace weald::test
