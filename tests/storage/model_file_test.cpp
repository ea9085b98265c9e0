// Saving and loading models, and rejection of corrupt files.

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "support/checksums.hpp"
#include "support/expectations.hpp"
#include "support/reference_predictor.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

SyntheticDataset make_small_dataset(std::size_t class_count) {
  return SyntheticDataset({.row_count = 60,
                           .numeric_count = 2,
                           .categorical_count = 1,
                           .category_count = class_count == 0 ? 40U : 5U,
                           .class_count = class_count,
                           .missing_fraction = 0.1,
                           .is_weighted = true});
}

Forest train_small_forest(std::size_t class_count) {
  return train(make_small_dataset(class_count).make_dataset(),
               {.trees = 2, .bootstrap = false, .max_depth = 3, .quantiles = class_count == 0})
      .forest;
}

TEST(ModelFile, MatchesFormatSpecification) {
  const FileBytes bytes = train_small_forest(3).to_bytes();
  EXPECT_EQ(std::memcmp(bytes.data(), "\x89WEALD\r\n\3\0\0\0\0\0\0\0", 16), 0);
  FileBytes recomputed = bytes;
  recomputed.back() ^= std::byte{1};
  recompute_checksums(recomputed);
  EXPECT_TRUE(recomputed == bytes);
}

TEST(ModelFile, LoadsVersion1) {
  for (const std::size_t class_count : {0, 3}) {
    const std::string path_stem = WEALD_TEST_DIRECTORY "/storage/version1_" +
                                  std::string(class_count == 0 ? "regression" : "classification");
    const Forest forest = Forest::load(path_stem + ".weald");
    std::ifstream file(path_stem + ".txt");
    const std::vector<double> expected(std::istream_iterator<double>(file), {});
    const std::vector<double> rows{-1, 0.5, 0, 0.3, kNaN, 3, 2, -2, kNaN, 0, 0, 4};
    EXPECT_THAT(engine_predict(forest, MatrixView::row_major(rows.data(), 4, 3)),
                AllNear(expected, 1e-11));
  }
}

TEST(ModelFile, LoadsVersion2) {
  const Forest forest = Forest::load(WEALD_TEST_DIRECTORY "/storage/version2_quantiles.weald");
  EXPECT_THAT(forest.schema().features.at(1).categories, ElementsAre("a", "b", "c"));
  EXPECT_EQ(forest.schema().metadata.at("csv.group"), "g");
  // The three trees have single-row leaves, with values 24, 24 and 20 for the first row, and 50, 12
  // and 50 for the second.
  const std::vector<double> rows{3, 1, kNaN, 2};
  const auto x = MatrixView::row_major(rows.data(), 2, 2);
  EXPECT_THAT(forest.predict(x), AllNear({68.0 / 3, 112.0 / 3}, 1e-12));
  std::vector<double> min_max_quantiles(4);
  Quantiles(forest, UncertaintyMethod::plain).predict(x, std::array{0.0, 1.0}, min_max_quantiles);
  EXPECT_THAT(min_max_quantiles, ElementsAre(20, 24, 12, 50));
}

constexpr const char* kVersion5Path = WEALD_TEST_DIRECTORY "/storage/version5_calibrated.weald";

TEST(ModelFile, LoadsVersion5) {
  const Forest forest = Forest::load(kVersion5Path);
  EXPECT_EQ(forest.to_bytes().at(8), std::byte{5});
  EXPECT_EQ(forest.options().calibration, Calibration::oob);
  EXPECT_EQ(forest.options().decision_threshold, DecisionThreshold::f1());
  const Postprocessing expected{
      {{.offset = 0.012839558526032467, .exponent = 1.7538467631543302}}, {0.64750949129316238}, 6};
  EXPECT_TRUE(forest.get_postprocessing() == expected);
  const SyntheticDataset synthetic = make_small_dataset(2);
  EXPECT_THAT(forest.predict_proba(synthetic.x),
              AllNear(reference_predict(forest, synthetic.x), 1e-10));
  // Fitting again to the same trees gives the same bits on every machine.
  EXPECT_TRUE(
      add_trees(forest, synthetic.make_dataset(), forest.options()).forest.get_postprocessing() ==
      expected);
}

TEST(ModelFile, RejectsInvalidPostprocessing) {
  const FileBytes bytes = Forest::load(kVersion5Path).to_bytes();
  // `word_index` counts the 8-byte words of the footer from its end.
  const auto make_loader = [&](std::size_t word_index, auto value) {
    FileBytes corrupted = bytes;
    std::memcpy(&corrupted[bytes.size() - 16 - 8 * word_index], &value, sizeof value);
    recompute_checksums(corrupted);
    return [=] { Forest::from_bytes(corrupted); };
  };
  EXPECT_THAT(make_loader(0, 5), ThrowsWithMessage<FileError>("the fitted tree count is 5"));
  EXPECT_THAT(make_loader(1, 1.5), ThrowsWithMessage<FileError>("a decision threshold is 1.5"));
  EXPECT_THAT(make_loader(3, kNaN), ThrowsWithMessage<FileError>("a calibration exponent is nan"));
  EXPECT_THAT(make_loader(4, 0.0), ThrowsWithMessage<FileError>("a calibration offset is 0"));
  EXPECT_THAT(make_loader(6, 'x'), ThrowsWithMessage<FileError>("decision_threshold must be"));
}

TEST(ModelFile, RejectsTruncatedOrCorruptFile) {
  const FileBytes bytes = train_small_forest(3).to_bytes();
  for (std::size_t offset = 0; offset < bytes.size(); ++offset) {
    FileBytes corrupted = bytes;
    corrupted[offset] ^= std::byte{0x10};
    ASSERT_THROW(Forest::from_bytes(corrupted), FileError) << offset;
    ASSERT_THROW(Forest::from_bytes(std::span(bytes).first(offset)), FileError) << offset;
  }
  FileBytes padded_bytes = bytes;
  padded_bytes.resize(bytes.size() + 8);
  EXPECT_THROW(Forest::from_bytes(padded_bytes), FileError);
}

TEST(ModelFile, CorruptFileWithValidChecksumIsRejectedOrSafeToUse) {
  Rng rng(1);
  for (const std::size_t class_count : {0, 3}) {
    const SyntheticDataset synthetic = make_small_dataset(class_count);
    const FileBytes bytes = train_small_forest(class_count).to_bytes();
    std::size_t rejected_count = 0;
    for (std::size_t iteration = 0; iteration < 4 * bytes.size(); ++iteration) {
      FileBytes corrupted = bytes;
      corrupted[iteration / 4] ^= static_cast<std::byte>(
          iteration % 2 == 0 ? 1 << rng.uniform_int(8) : rng.uniform_int(256));
      recompute_checksums(corrupted);
      try {
        const Forest forest = Forest::from_bytes(corrupted);
        ASSERT_THAT(engine_predict(forest, synthetic.x),
                    AllNear(reference_predict(forest, synthetic.x),
                            1e-6 * (1 + std::abs(forest.tree(0)[0].value[0]) +
                                    std::abs(forest.tree(1)[0].value[0]))))
            << iteration;
        Explainer(forest, 1).shap_values(synthetic.get_view().slice(0, 1));
        std::vector<double> medians(synthetic.x.rows);
        if (class_count == 0) Quantiles(forest, 1).predict(synthetic.x, std::array{0.5}, medians);
      } catch (const OptionError&) {
        ++rejected_count;  // The corrupted options are inconsistent with the stored targets.
      } catch (const FileError&) {
        ++rejected_count;
      }
    }
    EXPECT_GT(rejected_count, bytes.size());
  }
}

TEST(ModelFile, ReportsReasonForInvalidFile) {
  const TemporaryDirectory directory;
  FileBytes newer_version_bytes = train_small_forest(3).to_bytes();
  newer_version_bytes[8] = std::byte{7};
  directory.write("text", "a,b\n1,2\n3,4\n5,6\n");
  directory.write("empty", "");
  EXPECT_THAT([&] { Forest::from_bytes(newer_version_bytes); },
              ThrowsWithMessage<FileError>("format version 7"));
  EXPECT_THAT([&] { Forest::load(directory / "text"); },
              ThrowsWithMessage<FileError>("text: this is not a Weald model"));
  EXPECT_THAT([&] { Forest::load(directory / "empty"); },
              ThrowsWithMessage<FileError>("not a Weald model"));
  EXPECT_THAT([&] { Forest::load(directory / "absent"); },
              ThrowsWithMessage<FileError>("No such file"));
  EXPECT_THAT([&] { Forest::load(directory / ""); },
              ThrowsWithMessage<FileError>("not a regular file"));
}

TEST(ViewForest, KeepsItsOwnerAndRejectsUnalignedBytes) {
  const SyntheticDataset synthetic({});
  const Forest forest = train(synthetic.make_dataset(), {.trees = 2}).forest;
  auto bytes = std::make_shared<std::vector<std::byte>>(forest.to_bytes());
  EXPECT_THAT([&] { view_forest(std::span(*bytes).subspan(1), bytes); },
              ThrowsWithMessage<DataError>("aligned"));
  const Forest view = view_forest(*bytes, bytes);
  EXPECT_GT(bytes.use_count(), 1);
  bytes.reset();
  EXPECT_EQ(view.predict(synthetic.x), forest.predict(synthetic.x));
}

TEST(ModelFile, CorruptionErrorNamesFieldAndValues) {
  const FileBytes bytes =
      train(SyntheticDataset({.row_count = 40}).make_dataset(), {.trees = 2}).forest.to_bytes();
  // The task field follows the signature, the version and the length of the header block.
  constexpr std::size_t kTaskOffset = 24;
  FileBytes corrupted = bytes;
  corrupted[kTaskOffset] = std::byte{7};
  EXPECT_THAT([&] { Forest::from_bytes(corrupted); },
              ThrowsWithMessage<FileError>("corrupt file: the checksum of a block"));
  recompute_checksums(corrupted);
  EXPECT_THAT([&] { Forest::from_bytes(corrupted); },
              ThrowsWithMessage<FileError>("the task is 7, expected a value in [0, 3]"));
  corrupted = bytes;
  corrupted.resize(bytes.size() + 8);
  EXPECT_THAT([&] { Forest::from_bytes(corrupted); },
              ThrowsWithMessage<FileError>("8 bytes follow the last block, expected 0"));
  corrupted.resize(bytes.size() - 8);
  EXPECT_THAT([&] { Forest::from_bytes(corrupted); },
              ThrowsWithMessage<FileError>("0 bytes remain, expected at least 8"));
}

TEST(Saving, FollowsSymlinkAndPreservesPermissions) {
  namespace fs = std::filesystem;
  const TemporaryDirectory directory;
  directory.write("model", "old");
  fs::permissions(directory / "model", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("model", directory / "link");
  const Forest forest = train_small_forest(0);
  forest.save(directory / "link");
  EXPECT_TRUE(Forest::load(directory / "model").to_bytes() == forest.to_bytes());
  EXPECT_EQ(fs::status(directory / "model").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(directory.count_files(), 2);
}

TEST(Saving, FailedWriteLeavesFilesUnchanged) {
  const TemporaryDirectory directory;
  directory.write("model", "old");
  const Forest forest = train_small_forest(0);
  rlimit original_limit{};
  getrlimit(RLIMIT_FSIZE, &original_limit);
  const rlimit reduced_limit{200, original_limit.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &reduced_limit);
  std::string message;
  try {
    forest.save(directory / "model");
  } catch (const FileError& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &original_limit);
  EXPECT_THAT(message, HasSubstr("File too large"));
  EXPECT_EQ(directory.read("model"), "old");
  EXPECT_EQ(directory.count_files(), 1);
}

TEST(Loading, CopiesFileUnlessMmapIsSet) {
  const TemporaryDirectory directory;
  // The model file is large enough for several tasks to read it in parallel.
  const Forest forest =
      train(SyntheticDataset({.row_count = 20'000, .class_count = 0}).make_dataset(), {.trees = 30})
          .forest;
  forest.save(directory / "model");
  const auto is_mapped = [&] {
    std::ostringstream maps;
    maps << std::ifstream("/proc/self/maps").rdbuf();
    return maps.str().find(std::filesystem::canonical(directory / "model").string()) !=
           std::string::npos;
  };
  const Forest copied = Forest::load(directory / "model");
  EXPECT_FALSE(is_mapped());
  {
    const Forest mapped = Forest::load(directory / "model", {.mmap = true});
    EXPECT_TRUE(is_mapped());
  }
  directory.write("model", "overwritten in place");
  EXPECT_TRUE(copied.to_bytes() == forest.to_bytes());
}

TEST(Saving, CreatesTheTargetOfADanglingLink) {
  const TemporaryDirectory directory;
  std::filesystem::create_symlink("second", directory / "first");
  std::filesystem::create_symlink("model", directory / "second");
  const Forest forest = train_small_forest(0);
  forest.save(directory / "first");
  EXPECT_TRUE(std::filesystem::is_symlink(directory / "first"));
  EXPECT_TRUE(Forest::load(directory / "model").to_bytes() == forest.to_bytes());
  std::filesystem::create_symlink("loop", directory / "loop");
  EXPECT_THAT([&] { forest.save(directory / "loop"); },
              ThrowsWithMessage<FileError>("symbolic links"));
}

TEST(Saving, KeepsTheOwnerAndGroup) {
  const TemporaryDirectory directory;
  directory.write("model", "old");
  const std::string path = directory / "model";
  if (::chown(path.c_str(), 1234, 4321) != 0) GTEST_SKIP() << "changing an owner needs root";
  train_small_forest(0).save(path);
  struct stat status {};
  ASSERT_EQ(::stat(path.c_str(), &status), 0);
  EXPECT_EQ(status.st_uid, 1234);
  EXPECT_EQ(status.st_gid, 4321);
}

}  // namespace
}  // namespace weald::test
