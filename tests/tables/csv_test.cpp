#include <zlib.h>

#include "support/expectations.hpp"
#include "support/synthetic_dataset.hpp"
#include "tables/column_store.hpp"
#include "tables/csv/csv_layout.hpp"
#include "tables/csv/csv_output.hpp"

namespace weald::test {
namespace {

using Records = std::vector<std::vector<std::string>>;

/// Returns the header followed by the records.
Records read_records(const std::vector<std::string>& paths,
                     const tables::ReadOptions& options = {}) {
  tables::Reader reader(paths, options, 0, false);
  Records records{reader.names()};
  const MissingValues missing_values;
  tables::ReadRequest request{.numeric_columns = {{0, NumberParser(missing_values, {})}},
                              .should_keep_padding = false};
  for (std::size_t column = 0; column < reader.names().size(); ++column)
    request.string_columns.push_back({column});
  tables::ColumnStore columns;
  columns.read(reader, request, true);
  records.resize(1 + columns.get_values(0).size());
  for (const auto& [column, normalizer, allows_hashing] : request.string_columns) {
    for (std::size_t row = 1; const std::int32_t code : columns.get_codes(column))
      records.at(row++).emplace_back(code < 0 ? "" : columns.get_categories(column)[code]);
  }
  return records;
}

Records parse_csv(const std::string& text, const tables::ReadOptions& options = {}) {
  static const TemporaryDirectory kDirectory;
  kDirectory.write("in.csv", text);
  return read_records({kDirectory / "in.csv"}, options);
}

TEST(Csv, ParsesAllDialectsIdentically) {
  for (const char* text :
       {"a,b\n1,x y\n2,\n", "a,b\r\n1,x y\r\n2,", "a,b\r1,x y\r2,\r",
        "\xEF\xBB\xBF\"a\",b\n1,x y\n2,\n", "a;b\n1;x y\n2;\n", "a\tb\n1\tx y\n2\t\n",
        "\"a\";\"b\"\n\"1\";\"x y\"\n\"2\";\"\"\n", " a , b\n 1 ,  \"x y\" \n2, \n",
        "\na,b\n\n1,x y\n,\n  \n2,\n\n\n", "a,b\n1,x y,\n2,,\n"}) {
    EXPECT_EQ(parse_csv(text), (Records{{"a", "b"}, {"1", "x y"}, {"2", ""}})) << text;
  }
}

TEST(Csv, DistinguishesDelimiterFromPunctuationInValues) {
  EXPECT_EQ(parse_csv("a, b;c\n1,5;2\n"), (Records{{"a, b", "c"}, {"1,5", "2"}}));
  EXPECT_EQ(parse_csv("a;b,c\nx,1\ny,2\n"), (Records{{"a;b", "c"}, {"x", "1"}, {"y", "2"}}));
  EXPECT_EQ(parse_csv("a|b\n1|2\n", {.has_header = false, .delimiter = '|'}),
            (Records{{"1", "2"}, {"a", "b"}, {"1", "2"}}));
}

TEST(Csv, RoundTripsRandomFieldsWithAnyBatchAndChunkSize) {
  Rng rng(1);
  for (int iteration = 0; iteration < 200; ++iteration) {
    Records records{{"a", "b", "c"}};
    std::string text = "a,b,c\n";
    for (std::size_t row = rng.uniform_int(12); row > 0; --row) {
      for (auto& fields = records.emplace_back(); fields.size() < 3;) {
        std::string& field = fields.emplace_back("x");
        for (std::size_t i = rng.uniform_int(5); i > 0; --i)
          field += "\",\n\ry"[rng.uniform_int(5)];
        // A quote inside an unquoted field is a literal character.
        text += field.find_first_of(",\n\r") == std::string::npos && rng.uniform_int(2) == 0
                    ? field
                    : tables::format_csv_field(field);
        text += fields.size() < 3 ? "," : rng.uniform_int(2) == 0 ? "\n" : "\r\n";
      }
    }
    ASSERT_EQ(parse_csv(text, {.batch_bytes = 1 + rng.uniform_int(60),
                               .chunk_bytes = 1 + rng.uniform_int(20)}),
              records)
        << text;
  }
}

TEST(Csv, FindsNoRecordEndInTruncatedRecord) {
  const std::string_view record = "a,\"b\"\"\n\",\"\"\r\n";
  for (std::size_t prefix_length = 1; prefix_length < record.size(); ++prefix_length) {
    // Copies the prefix into a buffer of exactly its size, so that sanitizers detect an
    // out-of-bounds read.
    const std::vector<char> truncated(record.begin(), record.begin() + prefix_length);
    EXPECT_GE(tables::find_record_end({truncated.data(), prefix_length}, ',', 0), prefix_length);
  }
}

TEST(Csv, ResultForRandomBytesIsIndependentOfChunkSize) {
  Rng rng(2);
  for (int iteration = 0; iteration < 3000; ++iteration) {
    std::string text;
    for (std::size_t i = rng.uniform_int(30); i > 0; --i)
      text += "\",,\n\r 1a;\t"[rng.uniform_int(10)];
    const auto parse_or_error = [&](std::size_t chunk_bytes) -> Records {
      try {
        return parse_csv(text, {.chunk_bytes = chunk_bytes});
      } catch (const DataError& error) {
        return {{error.what()}};
      }
    };
    ASSERT_EQ(parse_or_error(2), parse_or_error(1000)) << text;
  }
}

TEST(Csv, ReportsErrorLocation) {
  const auto make_parser = [](const std::string& text) {
    return [=] { parse_csv(text, {.batch_bytes = 6, .chunk_bytes = 4}); };
  };
  EXPECT_THAT(
      make_parser("a,b\n\"1\n\",2\n3\n4\n"),
      ThrowsWithMessage<DataError>("in.csv, line 4, column 2 ('b'): the line has 1 fields"));
  EXPECT_THAT(make_parser("a,b\r\n1,2\r\n\r\n1,2,3\r\n"),
              ThrowsWithMessage<DataError>("line 4, column 3: the line has 3 fields"));
  EXPECT_THAT(make_parser("a,b\r1,\"2\r3,4\r"),
              ThrowsWithMessage<DataError>("line 2, column 2 ('b'): unterminated quoted field"));
  EXPECT_THAT(make_parser("a,b\n\"1\"x,2\n"),
              ThrowsWithMessage<DataError>("line 2, column 1 ('a'): text follows"));
  EXPECT_THAT(make_parser(std::string("a\0,\0b\0", 6)),
              ThrowsWithMessage<DataError>("invalid UTF-8"));
  EXPECT_THAT(make_parser("\n\n"), ThrowsWithMessage<DataError>("in.csv: the file is empty"));
}

TEST(Csv, DistinguishesNumbersMissingValuesAndParseFailures) {
  const TemporaryDirectory directory;
  directory.write(
      "in.csv",
      "x,k\n+1.5,a\n1.00E+05,NA\n\n-.5,Na\nnan,a\n?,\nNULL,b\n-999.0,b\ninf,b\n0x10,b\n1e999,b\n");
  // With a limit of 1 byte, every batch is spilled to disk.
  for (const std::size_t store_limit_bytes : {1, 1 << 20}) {
    tables::Reader reader({directory / "in.csv"}, {.batch_bytes = 20, .chunk_bytes = 9}, 0, false);
    tables::MemoryLimits limits;
    limits.store_bytes = store_limit_bytes;
    limits.scratch_directory = directory / "";
    tables::ColumnStore columns(limits);
    const MissingValues missing_values = parse_missing_values("NA, NaN,null,?,-999");
    columns.read(reader, {{{0, NumberParser(missing_values, {})}}, {{1}}}, true);
    EXPECT_EQ(columns.is_spilled(), store_limit_bytes == 1);
    EXPECT_THAT(std::vector(columns.get_values(0).begin(), columns.get_values(0).end()),
                AllNear({1.5, 1e5, -0.5, kNaN, kNaN, kNaN, kNaN, kNaN, kNaN, kNaN}, 0));
    EXPECT_EQ(columns.get_parse_failures(0).count, 3);
    EXPECT_EQ(columns.get_parse_failures(0).first_row, 7);
    EXPECT_THAT(columns.get_categories(1), ElementsAre("a", "NA", "Na", "b"));
    columns.select_rows({0, 1, 2, 9});
    columns.spill();
    EXPECT_THAT(std::vector(columns.get_codes(1).begin(), columns.get_codes(1).end()),
                ElementsAre(0, 1, 2, 3));
    EXPECT_EQ(columns.get_values(0).size(), 4);
    EXPECT_EQ(directory.count_files(), 1);
  }
}

TEST(Csv, ConcatenatesFilesByColumnName) {
  const TemporaryDirectory directory;
  directory.write("first", "a,b\n1,2\n");
  directory.write("swapped", "b;a\n4;3\n");
  directory.write("header_only", "a,b\n");
  directory.write("narrow", "a\n5\n");
  EXPECT_EQ(read_records({directory / "first", directory / "header_only", directory / "swapped"}),
            (Records{{"a", "b"}, {"1", "2"}, {"3", "4"}}));
  EXPECT_THAT(([&] {
                read_records({directory / "first", directory / "narrow"});
              }),
              ThrowsWithMessage<DataError>("narrow has none"));
  EXPECT_THAT(([&] {
                read_records({directory / "narrow", directory / "first"});
              }),
              ThrowsWithMessage<DataError>("first has a column 'b'"));
}

TEST(Csv, ReadsGzipAndRejectsTruncatedFile) {
  const TemporaryDirectory directory;
  const std::string path = directory / "in.gz";
  gzFile file = gzopen(path.c_str(), "wb");
  gzputs(file, "a,b\n1,2\n");
  gzclose(file);
  EXPECT_EQ(read_records({path}), (Records{{"a", "b"}, {"1", "2"}}));
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 3);
  EXPECT_THAT([&] { read_records({path}); }, ThrowsWithMessage<FileError>("truncated"));
}

TEST(Csv, ReadsEveryGzipMemberAndRejectsAnyOtherTrailingData) {
  const TemporaryDirectory directory;
  const std::string path = directory / "in.gz";
  const auto compress_text = [&](const char* text) {
    gzFile file = gzopen(path.c_str(), "wb");
    gzputs(file, text);
    gzclose(file);
    return directory.read("in.gz");
  };
  const std::string first_member = compress_text("a,b\n1,2\n");
  const std::string second_member = compress_text("3,4\n");
  directory.write("in.gz", first_member + second_member + std::string(100'000, '\0'));
  EXPECT_EQ(read_records({path}), (Records{{"a", "b"}, {"1", "2"}, {"3", "4"}}));
  std::vector<std::string> invalid_suffixes{"3,4\n", "\x1f", std::string(3, '\0') + "3,4\n"};
  for (const std::size_t offset :
       {std::size_t{0}, std::size_t{1}, std::size_t{11}, second_member.size() - 5})
    invalid_suffixes.emplace_back(second_member)[offset] ^= 0x55;
  for (const std::string& suffix : invalid_suffixes) {
    directory.write("in.gz", first_member + suffix);
    EXPECT_THAT([&] { read_records({path}); }, ThrowsWithMessage<FileError>("gzip data"));
  }
}

TEST(Csv, FlushesTheLastCharacterOfAnEncodingWithCombiningMarks) {
  for (const char* encoding : {"windows-1258", "windows-1255"})
    EXPECT_EQ(parse_csv("x,y\n1,yes", {.encoding = encoding}), (Records{{"x", "y"}, {"1", "yes"}}));
}

TEST(Csv, ReadsColumnsThatAreAlignedWithWhitespace) {
  const Records expected{{"a", "b", "c"}, {"1.5", "20", "ford  \"T\""}, {"10", "3", "x"}};
  for (const std::string text : {"  a   b  c\n1.5  20  \"ford  \"\"T\"\"\"\n 10   3  x  \n",
                                 "a b c\r\n1.5 20 \"ford  \"\"T\"\"\"\r\n10 3 x",
                                 "a    b\tc\n1.5 20\t\"ford  \"\"T\"\"\"\n10   3\tx\n"}) {
    EXPECT_EQ(parse_csv(text), expected) << text;
    EXPECT_EQ(parse_csv(text, {.is_whitespace_aligned = true, .batch_bytes = 5}), expected) << text;
  }
  EXPECT_EQ(parse_csv("home town\nNew York\nSan Jose\n"),
            (Records{{"home town"}, {"New York"}, {"San Jose"}}));
  EXPECT_EQ(parse_csv("a b\tc\nx y\t1\nx z\t2\n"),
            (Records{{"a b", "c"}, {"x y", "1"}, {"x z", "2"}}));
  EXPECT_EQ(parse_csv("a b c\n1  3\n", {.delimiter = ' '}),
            (Records{{"a", "b", "c"}, {"1", "", "3"}}));
}

TEST(Csv, ReportsFormatOfBinaryFile) {
  using std::literals::operator""s;
  for (const auto& [magic_bytes, format] : {std::pair("\xFD\x37zXZ\0\0\4"s, "xz"),
                                            {"BZh91AY&SY\x01"s, "bzip2"},
                                            {"\x28\xB5\x2F\xFD\0"s, "zstd"},
                                            {"ARROW1\0\0"s, "Feather"}}) {
    const std::string bytes = magic_bytes;
    EXPECT_THAT([&] { parse_csv(bytes); }, ThrowsWithMessage<FileError>(format));
  }
}

TEST(CsvField, IsAFormulaUnlessItIsANumberOrALoneSign) {
  for (const char* formula : {"=1+1", "@SUM(A1,\"x\")", "-2+3", "-inf"})
    EXPECT_TRUE(tables::is_formula(formula)) << formula;
  for (const char* literal : {"-1", "+", "-", "+2.5e3", "a=b", ""})
    EXPECT_FALSE(tables::is_formula(literal)) << literal;
}

}  // namespace
}  // namespace weald::test
