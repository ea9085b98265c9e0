// Saving and loading prepared datasets, and rejection of corrupt files.

#include "support/checksums.hpp"
#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

SyntheticDataset make_minimal_dataset(std::size_t class_count) {
  return SyntheticDataset({.row_count = 12,
                           .numeric_count = 2,
                           .categorical_count = 1,
                           .category_count = 3,
                           .class_count = class_count,
                           .missing_fraction = 0.1,
                           .is_weighted = true,
                           .group_count = 5});
}

TEST(PreparedFile, StreamedColumnsMatchInMemoryDataset) {
  const TemporaryDirectory directory;
  const SyntheticDataset synthetic({.row_count = 70000,
                                    .numeric_count = 6,
                                    .class_count = 3,
                                    .missing_fraction = 0.1,
                                    .is_weighted = true});
  const std::vector<std::int32_t> codes(synthetic.y[0].rbegin(), synthetic.y[0].rend());
  Table table{Column::categories("kind", codes, {"c", "a", "b"})};
  for (std::size_t i = 0; i < 6; ++i)
    table.push_back(Column::numbers(std::to_string(i), synthetic.get_view().column(i)));
  const DatasetOptions options{.weights = synthetic.weights, .metadata = {{"key", "text"}}};
  const Dataset in_memory(table, synthetic.make_targets(), options);

  std::size_t call_count = 0;
  const ColumnSource source{table.size(), [&](std::size_t first_column, std::size_t column_count) {
                              ++call_count;
                              return Table(&table[first_column],
                                           &table[first_column] + column_count);
                            }};
  prepare_file(directory / "data", source, synthetic.make_targets(), options, 14 << 20);
  EXPECT_GT(call_count, 2);
  ASSERT_TRUE(Dataset::is_prepared_file(directory / "data"));
  const Dataset loaded = Dataset::load(directory / "data");
  EXPECT_TRUE(loaded.to_bytes() == in_memory.to_bytes());
  EXPECT_EQ(loaded.targets(), synthetic.y[0]);
  EXPECT_TRUE(train(loaded, {.trees = 2}).forest.to_bytes() ==
              train(in_memory, {.trees = 2}).forest.to_bytes());

  EXPECT_THAT(
      [&] { prepare_file(directory / "none", source, synthetic.make_targets(), options, 1 << 20); },
      ThrowsWithMessage<MemoryLimitError>("preparing 70000 rows needs at least"));
  EXPECT_EQ(directory.count_files(), 1);
}

TEST(PreparedFile, LoadsVersion1) {
  const Dataset stored = Dataset::load(WEALD_TEST_DIRECTORY "/storage/version1.prepared");
  EXPECT_EQ(stored.targets(), (std::vector<double>{1, 0, 1, 0}));
  EXPECT_THAT(stored.schema().features.at(1).categories, ElementsAre("blue", "red"));
  EXPECT_THAT(train(stored, make_single_tree_options())
                  .forest.predict(MatrixView::one_row(std::vector{0.1, 1.0})),
              ElementsAre(1));
}

TEST(PreparedFile, TruncatedOrCorruptFileIsRejectedOrLoadsSameData) {
  const FileBytes bytes = make_minimal_dataset(2).make_dataset().to_bytes();
  for (std::size_t offset = 0; offset < bytes.size(); ++offset) {
    ASSERT_THROW(Dataset::from_bytes(std::span(bytes).first(offset)), FileError) << offset;
    FileBytes corrupted = bytes;
    corrupted[offset] ^= std::byte{0x10};
    try {
      // Block padding is never read, so corrupting it has no effect.
      ASSERT_TRUE(Dataset::from_bytes(corrupted).to_bytes() == bytes) << offset;
    } catch (const FileError&) {
    }
  }
  EXPECT_THAT([&] { Forest::from_bytes(bytes); },
              ThrowsWithMessage<FileError>("not a Weald model"));
}

TEST(PreparedFile, CorruptFileWithValidChecksumIsRejectedOrTrainsValidModel) {
  Rng rng(1);
  for (const std::size_t class_count : {0, 3}) {
    const FileBytes bytes = make_minimal_dataset(class_count).make_dataset().to_bytes();
    std::size_t rejected_count = 0;
    for (std::size_t iteration = 0; iteration < 3 * bytes.size(); ++iteration) {
      FileBytes corrupted = bytes;
      corrupted[iteration / 3] ^= static_cast<std::byte>(
          iteration % 3 == 0 ? rng.uniform_int(256) : 1 << rng.uniform_int(8));
      recompute_checksums(corrupted);
      std::optional<Dataset> data;
      try {
        data = Dataset::from_bytes(corrupted, 1);
      } catch (const FileError&) {
        ++rejected_count;
        continue;
      }
      ASSERT_NO_THROW(
          Forest::from_bytes(train(*data, {.trees = 2, .threads = 1}).forest.to_bytes()))
          << iteration;
    }
    EXPECT_GT(rejected_count, bytes.size());
  }
}

}  // namespace
}  // namespace weald::test
