// mixed.parquet was written by pyarrow, in three row groups. It holds the table of mixed.csv, a
// column of lists and a pandas index. tests/tables/write_keys_parquet.py describes keys.parquet.

#include "cli/command_test.hpp"
#include "tables/sources.hpp"

namespace weald::test {
namespace {

class ParquetTest : public CommandTest {
 protected:
  ParquetTest() {
    for (const std::string name : {"mixed.csv", "mixed.parquet", "keys.parquet"})
      std::filesystem::copy(WEALD_TEST_DIRECTORY "/tables/" + name, directory_ / name);
  }
};

#ifdef WEALD_WITH_PARQUET

TEST_F(ParquetTest, MatchesEquivalentCsv) {
  for (const std::string role_arguments :
       {"--target flag", "--target double --ignore flag --categorical whole",
        "--target level --ignore flag --weight float"}) {
    run_for_output("train mixed.csv -o from_csv " + role_arguments);
    run_for_output("train mixed.parquet --ignore nested -o from_parquet " + role_arguments);
    EXPECT_TRUE(directory_.read("from_parquet") == directory_.read("from_csv")) << role_arguments;
    EXPECT_EQ(run_for_output("predict from_csv mixed.parquet --keep text"),
              run_for_output("predict from_csv mixed.csv --keep text"));
    EXPECT_EQ(run_for_json("evaluate from_csv mixed.parquet"),
              run_for_json("evaluate from_csv mixed.csv"));
  }
  EXPECT_EQ(
      run_for_json(
          "prepare mixed.parquet mixed.parquet --target flag --ignore nested -o data")["rows"],
      120);
}

TEST_F(ParquetTest, ReportsErrorLocations) {
  EXPECT_THAT(run_for_error(1, "train mixed.parquet --target flag -o m"),
              HasSubstr("column 7 ('nested'): the nested Arrow type"));
  EXPECT_THAT(
      run_for_error(1, "train mixed.parquet --target flag --ignore nested --weight double -o m"),
      HasSubstr("mixed.parquet, row 1, column 1 ('double')"));
  directory_.write("truncated.parquet", directory_.read("mixed.parquet").substr(0, 2000));
  EXPECT_THAT(run_for_error(1, "train truncated.parquet --target flag -o m"),
              HasSubstr("cannot read 'truncated.parquet'"));
}

TEST_F(ParquetTest, UnusedColumnsAreNotDecoded) {
  // Corrupts one byte, so that the page checksum of the column `marker` is invalid.
  std::string bytes = directory_.read("keys.parquet");
  bytes.at(bytes.find("marker 30")) = 'M';
  directory_.write("corrupt.parquet", bytes);
  run_for_output("train corrupt.parquet --target y --ignore uuid,bytes16,bytes2,marker,long -o m");
  run_for_output("predict m corrupt.parquet");
  EXPECT_THAT(run_for_error(1, "predict m corrupt.parquet --keep marker"), HasSubstr("checksum"));
}

TEST_F(ParquetTest, FixedSizeBinaryColumnsAreKeys) {
  const std::string train_command = "train keys.parquet --target y --ignore bytes2,marker,long ";
  run_for_output(train_command + "--ignore bytes16 --group uuid -o by_uuid");
  run_for_output(train_command + "--ignore uuid --group bytes16 -o by_bytes");
  run_for_output(train_command + "--ignore uuid,bytes16 -o by_row");
  EXPECT_EQ(run_for_output("inspect by_uuid --tree 0"),
            run_for_output("inspect by_bytes --tree 0"));
  EXPECT_NE(run_for_output("inspect by_uuid --tree 0"), run_for_output("inspect by_row --tree 0"));
  const std::string uuid = "00112233-4455-6677-8899-aabbccddee13";
  EXPECT_THAT(run_for_output("predict by_uuid keys.parquet --keep uuid,bytes16,bytes2"),
              HasSubstr("\n" + uuid + "," + uuid + ",0x13ff,"));
}

TEST_F(ParquetTest, MatchesSentinelInFloat32Precision) {
  const std::string train_command =
      "train keys.parquet --target y --ignore uuid,bytes16,bytes2,marker,long -o m";
  run_for_output(train_command);
  EXPECT_THAT(run_for_output("inspect m --tree 0"), HasSubstr("x <= -4"));
  run_for_output(train_command + " --missing -999.9");
  EXPECT_THAT(run_for_output("inspect m --tree 0"), testing::ContainsRegex("x is (not )?missing"));
}

TEST_F(ParquetTest, BatchesAreLimitedByStringSizeAndReadableInAnyOrder) {
  const ThreadArena arena(1);
  // Eight rows of the column `long` alone exceed `batch_bytes`.
  const tables::ReadOptions options{.batch_bytes = 70'000};
  const tables::BatchSource source =
      tables::open_parquet(directory_ / "keys.parquet", options, arena);
  std::vector<std::unique_ptr<tables::Batch>> batches;
  while (auto batch = source()) batches.push_back(std::move(batch));
  ASSERT_EQ(batches.size(), 9);
  constexpr std::size_t kBatchRowCount = 7;
  constexpr std::size_t kMarkerColumnIndex = 5;
  for (const std::size_t batch_index : {2, 2, 3, 8, 0, 5}) {
    tables::BatchColumns columns;
    batches[batch_index]->read({.string_columns = {{kMarkerColumnIndex}}}, columns);
    const tables::StringColumn& markers = columns.string_columns.front();
    ASSERT_EQ(markers.codes.size(), batch_index == 8 ? 4 : kBatchRowCount);
    for (std::size_t row = batch_index * kBatchRowCount; const std::int32_t code : markers.codes)
      EXPECT_EQ(markers.categories.at(code), "marker " + std::to_string(row++));
  }
}

TEST_F(ParquetTest, ColumnsBeyondTheDecoderBudgetAreReadInTurn) {
  const ThreadArena arena(2);
  const tables::ReadRequest request{.string_columns = {{5}, {0}, {3}}};
  const auto read_strings = [&](std::size_t decoder_bytes) {
    const tables::BatchSource source =
        tables::open_parquet(directory_ / "keys.parquet",
                             {.batch_bytes = 70'000, .decoder_bytes = decoder_bytes}, arena);
    std::vector<std::string> strings;
    for (tables::BatchColumns columns; const auto batch = source();) {
      batch->read(request, columns);
      for (const auto& [codes, categories] : columns.string_columns) {
        for (const std::int32_t code : codes) strings.push_back(categories.at(code));
      }
    }
    return strings;
  };
  EXPECT_THAT(read_strings(1), testing::SizeIs(3 * 60));
  EXPECT_EQ(read_strings(1), read_strings(SIZE_MAX));
}

TEST_F(ParquetTest, OutputKeepsValuesAndTypes) {
  run_for_output("train mixed.csv --target level -o m");
  for (const std::string input : {"mixed.parquet", "mixed.csv", "mixed.parquet mixed.parquet"}) {
    const std::string command =
        "predict m " + input + " --proba --keep double,float,whole,flag,text";
    run_for_output(command + " -o out.parquet");
    // Predicting from the output prints its stored predictions beside new ones.
    EXPECT_EQ(run_for_output("predict m out.parquet --proba --keep double,float,whole,flag,text"),
              run_for_output(command));
    std::istringstream lines(run_for_output("predict m out.parquet --keep prediction"));
    for (std::string stored, predicted;
         std::getline(lines, stored, ',') && lines >> predicted >> std::ws;)
      EXPECT_EQ(stored, predicted);
  }
  run_for_output("predict m mixed.parquet --keep whole,flag,nested -o out.parquet");
  const ThreadArena arena(1);
  const auto batch = tables::open_parquet(directory_ / "out.parquet", {}, arena)();
  EXPECT_THAT(batch->names(), testing::ElementsAre("whole", "flag", "nested", "prediction"));
  EXPECT_EQ(batch->get_column_type(0), ColumnType::number);
  EXPECT_EQ(batch->get_column_type(1), ColumnType::boolean);
  EXPECT_STREQ(batch->read_arrow_column(2).value().field->format, "+l");
}

TEST_F(ParquetTest, KeptColumnsAreCastToTheTypeInTheFirstFile) {
  directory_.write("first.csv", "x,y\n1,0.5\n2,1.5\n");
  run_for_output("train first.csv --target y --task regression -o m");
  run_for_output("predict m first.csv --keep x -o first.parquet");
  directory_.write("integer.csv", "x,prediction\n3,7\n");
  directory_.write("string.csv", "x,prediction\n3,seven\n");
  run_for_output("explain m first.parquet integer.csv --keep x,prediction -o out.parquet");
  EXPECT_THAT(run_for_output("predict m out.parquet --keep x,prediction"), HasSubstr("\n3,7,"));
  EXPECT_THAT(run_for_error(1, "explain m first.parquet string.csv --keep prediction -o p.parquet"),
              HasSubstr("column 'prediction' does not fit"));
  EXPECT_FALSE(std::filesystem::exists(directory_ / "p.parquet"));
}

TEST_F(ParquetTest, HelpOffersParquet) {
  EXPECT_THAT(run_for_output("train --help"), HasSubstr("Parquet"));
  EXPECT_THAT(run_for_output("predict --help"), HasSubstr(".parquet"));
}

#else

TEST_F(ParquetTest, ErrorNamesBuildOptionIfDisabled) {
  EXPECT_THAT(run_for_error(1, "train mixed.parquet --target flag -o m"),
              HasSubstr("-DWEALD_WITH_PARQUET=ON"));
  run_for_output("train mixed.csv --target flag -o m");
  EXPECT_THAT(run_for_error(2, "predict m mixed.csv -o p.parquet"),
              HasSubstr("-DWEALD_WITH_PARQUET=ON"));
  EXPECT_FALSE(std::filesystem::exists(directory_ / "p.parquet"));
}

TEST_F(ParquetTest, HelpOmitsParquetIfDisabled) {
  for (const std::string command : {"train", "predict", "merge"})
    EXPECT_THAT(run_for_output(command + " --help"), testing::Not(HasSubstr("arquet")));
}

#endif

}  // namespace
}  // namespace weald::test
