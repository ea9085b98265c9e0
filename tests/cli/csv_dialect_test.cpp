// Reads one table in the CSV dialects, encodings and layouts that users and spreadsheets produce.

#include <regex>

#include "cli/command_test.hpp"

namespace weald::test {
namespace {

std::string replace_all(const std::string& text, const char* pattern, const char* replacement) {
  return std::regex_replace(text, std::regex(pattern), replacement);
}

class CsvDialectTest : public CommandTest {
 protected:
  CsvDialectTest() {
    write_rows("größe,price,town,y", 40, [](std::ostream& out, int row) {
      out << row % 7 << ".5," << 1000 + 37 * row << ',' << (row % 3 == 0 ? "Orléans" : "Lyon")
          << ',' << (row % 3 == 0 || row > 30 ? "oui" : "né");
    });
    baseline_csv_ = directory_.read("in.csv");
    run_for_output("train in.csv --target y --trees 9 -o baseline");
    baseline_predictions_ = run_for_output("predict baseline in.csv --proba");
  }

  void expect_same_model(const std::string& text, const std::string& options = "") {
    directory_.write("variant.csv", text);
    run_for_output("train variant.csv --target y --trees 9 -o variant " + options);
    EXPECT_TRUE(directory_.read("variant") == directory_.read("baseline")) << text;
    EXPECT_EQ(run_for_output("predict baseline variant.csv --proba " + options),
              baseline_predictions_);
  }

  /// Expects training on `text` to fail with `expected_message` without `options`, and to produce
  /// the baseline model with `options`.
  void expect_fixed_by_options(const std::string& text, const std::string& expected_message,
                               const std::string& options) {
    directory_.write("variant.csv", text);
    EXPECT_THAT(run_for_error(1, "train variant.csv --target y -o variant"),
                HasSubstr(expected_message));
    expect_same_model(text, options);
  }

  std::string baseline_csv_;
  std::string baseline_predictions_;
};

TEST_F(CsvDialectTest, DeclaredDelimiterAndUnicodeNormalizationDoNotAffectModel) {
  expect_same_model("sep=|\r\n" + replace_all(baseline_csv_, ",", "|"));
  expect_same_model("\xEF\xBB\xBF\"sep=,\"\n" + baseline_csv_);
  expect_same_model(replace_all(replace_all(baseline_csv_, "é", "e\u0301"), "ö", "o\u0308"));
  directory_.write("variant.csv", replace_all(baseline_csv_, "größe,price", "GRÖSSE,Price"));
  EXPECT_EQ(run_for_output("predict baseline variant.csv --proba"), baseline_predictions_);
}

TEST_F(CsvDialectTest, TitleUnitAndTotalsRowsAreReportedAndSkipped) {
  expect_fixed_by_options(
      "Sales\n\n" + baseline_csv_,
      "line 1: this looks like a title above the table, which starts on line 3; pass "
      "--skip-lines 1-2",
      "--skip-lines 1-2");
  expect_fixed_by_options("Sales,,,\nBy town, 2024\n" + baseline_csv_, "--skip-lines 1-2",
                          "--skip-lines 2,1");
  expect_fixed_by_options(
      "Sales, 2024\r\n" + replace_all(replace_all(baseline_csv_, ",", ";"), "\n", "\r\n"),
      "--skip-lines 1-1", "--skip-lines 1");
  expect_fixed_by_options(replace_all(baseline_csv_, ",y\n", ",y\nm,EUR,,\n"),
                          "line 2, column 1 ('größe'): 'm' is not a finite number",
                          "--skip-lines 2");
  EXPECT_THAT(run_for_error(1, "predict baseline variant.csv"),
              HasSubstr("for a row of units or totals, pass the line's number to --skip-lines"));
  expect_fixed_by_options(baseline_csv_ + "135,68860,,oui\n",
                          "line 42, column 2 ('price'): '68860' looks like part of a totals row",
                          "--skip-lines 42");
  expect_fixed_by_options(baseline_csv_ + "3.4,1721,Average,oui\n",
                          "'Average' looks like part of a totals row", "--skip-lines 42-99");
  EXPECT_THAT(run_for_error(2, "predict baseline in.csv --skip-lines last"),
              HasSubstr("1-based line numbers"));
}

TEST_F(CsvDialectTest, LocalizedNumbersAreReportedAndParsed) {
  const std::string semicolon_csv = replace_all(replace_all(baseline_csv_, ",", ";"), "\\.", ",");
  expect_fixed_by_options(semicolon_csv,
                          "'0,5' is not a finite number; set the separators with --decimal and "
                          "--thousands (for 1.234,5: --decimal ,",
                          "--decimal ,");
  expect_fixed_by_options(replace_all(baseline_csv_, ",(\\d)(\\d{3}),", ",\"$1,$2\","),
                          "--thousands", "--thousands ,");
  expect_same_model(replace_all(semicolon_csv, ";(\\d)(\\d{3});", ";$1\u00a0$2;"),
                    "--decimal , --thousands space");
  // This model differs from the baseline by a metadata entry that records '.' as the thousands
  // separator.
  directory_.write("variant.csv", replace_all(semicolon_csv, ";(\\d)(\\d{3});", ";$1.$2,0;"));
  run_for_output("train variant.csv --target y --trees 9 -o variant --decimal , --thousands .");
  EXPECT_EQ(run_for_output("predict variant in.csv --proba --decimal ."), baseline_predictions_);
  EXPECT_THAT(run_for_error(1, "predict baseline variant.csv --decimal ,"),
              HasSubstr("'1.000,0' is not"));
  directory_.write("variant.csv", semicolon_csv);
  EXPECT_THAT(run_for_error(1, "predict baseline variant.csv --thousands ,"),
              HasSubstr("'0,5' is not"));
}

TEST_F(CsvDialectTest, OtherEncodingsAreReportedAndDecoded) {
  const std::string latin1_csv =
      replace_all(replace_all(replace_all(baseline_csv_, "é", "\xE9"), "ö", "\xF6"), "ß", "\xDF");
  expect_fixed_by_options(
      latin1_csv, "line 1: invalid UTF-8; specify the encoding, as in --encoding windows-1252",
      "--encoding windows-1252");
  std::string utf16_csv = "\xFF\xFE";
  for (const char character : latin1_csv) utf16_csv += {character, '\0'};
  expect_fixed_by_options(utf16_csv, "--encoding utf-16", "--encoding utf-16");
  EXPECT_THAT(run_for_error(1, "predict baseline variant.csv --encoding ascii"),
              HasSubstr("byte 1 is not valid ascii"));
  EXPECT_THAT(run_for_error(2, "predict baseline variant.csv --encoding runes"),
              HasSubstr("unknown encoding 'runes'"));
  directory_.write("book.xlsx", "PK\x03\x04 and so on");
  EXPECT_THAT(run_for_error(1, "predict baseline book.xlsx"), HasSubstr("an Excel workbook"));
}

TEST_F(CsvDialectTest, DuplicateNamesAndDatesAreNotFeatures) {
  directory_.write("variant.csv",
                   replace_all(replace_all(baseline_csv_, "\n", ",1,2\n"), "y,1,2", "y,note,note"));
  EXPECT_THAT(
      run_for_error(1, "train variant.csv --target y -o variant"),
      HasSubstr("several columns of that name in its header; rename one, or in training pass the "
                "name to --ignore"));
  run_for_output("train variant.csv --target y --trees 9 --ignore note -o variant");
  EXPECT_TRUE(directory_.read("variant") == directory_.read("baseline"));
  for (const std::string date : {"2024-01-31", "31.01.24", "1/31/2024 9:30", "31 Jan 2024",
                                 "\"January 31, 2024\"", "2024-01-31T09:30:00Z"}) {
    directory_.write("variant.csv", replace_all(replace_all(baseline_csv_, "(oui|né)\n",
                                                            ("$1," + date + "\n").c_str()),
                                                ",y\n", ",y,day\n"));
    EXPECT_EQ(run_for_json("train variant.csv --target y --trees 1 -o variant")["features"], 3)
        << date;
    EXPECT_THAT(stderr_, HasSubstr("ignored column 'day', which contains dates"));
  }
}

TEST_F(CsvDialectTest, NormalizesLabelsAndCategoriesWithWarning) {
  const auto baseline_metrics = run_for_json("evaluate baseline in.csv");
  directory_.write("variant.csv",
                   replace_all(replace_all(baseline_csv_, "oui", "oui."), "né", "NÉ"));
  EXPECT_EQ(run_for_json("evaluate baseline variant.csv"), baseline_metrics);
  EXPECT_THAT(stderr_, HasSubstr("'oui.' is treated as 'oui'"));

  directory_.write("variant.csv", "code,flag,y\n01,TRUE,a\n02,TRUE,b\n01,FALSE,c\n");
  run_for_output("train variant.csv --target y --categorical code,flag --no-bootstrap -o coded");
  directory_.write("variant.csv", "code,flag\n1.0,True\n2,true\n1,False\n");
  EXPECT_EQ(run_for_output("predict coded variant.csv"), "prediction\na\nb\nc\n");
}

TEST_F(CommandTest, PredictsARowOfMissingValuesAndCountsEmptyLines) {
  directory_.write("in.csv", "x,y\n1,a\n2,a\nNA,b\n");
  run_for_output("train in.csv --target y --trees 1 --no-bootstrap -o m");
  directory_.write("in.csv", "x\n1\n\"\"\n2\n");
  EXPECT_EQ(run_for_output("predict m in.csv"), "prediction\na\nb\na\n");
  EXPECT_EQ(stderr_, "");
  directory_.write("in.csv", "x,z\n1,\n,\n\nNA,\n,\n");
  EXPECT_EQ(run_for_output("predict m in.csv"), "prediction\na\nb\n");
  EXPECT_THAT(stderr_, HasSubstr("skipped 2 lines with only empty cells"));
}

TEST_F(CommandTest, PredictWarnsAboutTotalsRowButNotAboutKnownCategory) {
  directory_.write("in.csv", "x,grade,y\n1,average,a\n2,good,b\n3,average,a\n4,good,b\n");
  run_for_output("train in.csv --target y -o m");
  const std::string csv_text = "x,grade,y\n2,good,b\n3,good,b\n2,good,b\n3,good,b\n1,good,b\n";
  directory_.write("in.csv", csv_text + "11,,\n");
  EXPECT_EQ(std::ranges::count(run_for_output("predict m in.csv"), '\n'), 7);
  EXPECT_THAT(stderr_, HasSubstr("the last line looks like a totals row"));
  directory_.write("in.csv", csv_text + "1,average,a\n");
  run_for_output("evaluate m in.csv");
  EXPECT_EQ(stderr_, "");
}

TEST_F(CommandTest, RequiresSeparatorOptionsIfTrainedWithDotAsThousandsSeparator) {
  directory_.write("in.csv", "x;y\n1.500;low\n2.500;low\n8.500;high\n9.500;high\n");
  const std::string separator_options = " --decimal , --thousands .";
  run_for_output("train in.csv --target y --no-bootstrap -o m" + separator_options);
  EXPECT_THAT(run_for_error(2, "predict m in.csv"), HasSubstr("pass" + separator_options));
  EXPECT_EQ(run_for_output("predict m in.csv" + separator_options),
            "prediction\nlow\nlow\nhigh\nhigh\n");
  EXPECT_EQ(run_for_output("predict m in.csv --decimal ."), "prediction\nlow\nlow\nlow\nlow\n");
  directory_.write("in.csv", "x;y\n0.125;low\n");
  EXPECT_THAT(run_for_error(1, "predict m in.csv" + separator_options),
              HasSubstr("'0.125' is not"));
}

TEST_F(CommandTest, FindsATotalsRowAnywhereAndSkipsLinesOfOneFile) {
  directory_.write("a.csv", "id,x,y\np,1,2.5\nq,2,3.5\nTotal,3,6\n");
  directory_.write("b.csv", "ID,X,Y\nr,1,1.5\ns,2,2.5\nt,4,9.5\nAverage,2.3,4.5\n");
  const std::string command = "train a.csv b.csv --target y -o m ";
  EXPECT_THAT(run_for_error(1, command),
              HasSubstr("a.csv, line 4, column 1 ('id'): 'Total' looks like"));
  EXPECT_THAT(run_for_error(1, command + "--skip-lines a.csv:4"), HasSubstr("b.csv, line 5"));
  EXPECT_EQ(run_for_json(command + "--skip-lines a.csv:4,b.csv:5")["rows"], 5);
  EXPECT_THAT(run_for_error(2, command + "--skip-lines c.csv:4"), HasSubstr("'c.csv'"));
  directory_.write("in.csv", "x,y\np,a\nq,b\nx,y\np,a\nq,b\np,a\n");
  EXPECT_THAT(run_for_error(1, "train in.csv --target y -o m"),
              HasSubstr("line 4, column 2 ('y'): 'y' looks like part of a second header"));
}

TEST_F(CommandTest, ReportsNonNumericCellsInMostlyNumericColumns) {
  directory_.write("in.csv", "x,y\n1,a\n,b\n1,a\noops,b\n,a\n");
  EXPECT_THAT(run_for_error(1, "train in.csv --target y -o m"), HasSubstr("line 5, column 1"));
  const std::array missing_tokens{"#N/A", "#DIV/0!", "-", "n.a."};
  write_rows("x,y", 200, [&](std::ostream& line, int row) {
    (row % 5 == 4 ? line << missing_tokens.at(row % 4) : line << row % 31) << ',' << row % 2;
  });
  EXPECT_THAT(run_for_error(1, "train in.csv --target y -o m"), HasSubstr("line 6, column 1"));
}

TEST_F(CommandTest, WarnsAboutDatesTreatedAsCategories) {
  for (const std::string date :
       {"2023-01", "Jan-23", "01-Jan", "January 2023", "01/2023", "01Jan2023", "Sun 01 Jan 2023",
        "01. Mai 2023", "2023年01月01日", "18-24", "A1"}) {
    write_rows("d,x,y", 8,
               [&](std::ostream& line, int row) { line << date << ',' << row << ',' << row / 4; });
    run_for_output("train in.csv --target y -o m");
    EXPECT_EQ(stderr_.find("looks like dates") == std::string::npos,
              date == "18-24" || date == "A1")
        << date;
  }
}

TEST_F(CommandTest, RequiresHeaderOptionIfFirstLineLooksLikeData) {
  directory_.write("in.csv", "0.5,1,yes\n0.7,0,no\n0.1,1,yes\n");
  for (const std::string target : {"1", "yes"})
    EXPECT_THAT(run_for_error(1, "train in.csv -o m --target " + target),
                HasSubstr("pass --no-header if it is"));
  EXPECT_EQ(run_for_json("train in.csv --target yes --header -o m")["rows"], 2);
  EXPECT_EQ(run_for_json("train in.csv --target 3 --no-header -o m")["rows"], 3);
  directory_.write("in.csv", "a,,\nb,1,2\na,3,4\nb,5,6\n");
  EXPECT_EQ(run_for_json("train in.csv --target 1 --no-header -o m")["rows"], 4);
  directory_.write("in.csv", "2023,2024\n0.5,1.5\n0.7,2.5\n");
  EXPECT_EQ(run_for_json("train in.csv --target 2024 -o m")["rows"], 2);
}

}  // namespace
}  // namespace weald::test
