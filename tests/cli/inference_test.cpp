// Task and column type inference in `weald train`.

#include "cli/command_test.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

const std::string kTrainCommand = "train in.csv --target y -o m --trees 20 ";

class InferenceTest : public CommandTest {
 protected:
  void write_target(const std::function<std::string(int row)>& format_target) {
    write_rows("x,y", 60,
               [&](std::ostream& line, int row) { line << row << ',' << format_target(row); });
  }

  /// Writes 100 games of 20 rows. The target is determined by the game, and also by the side if
  /// `depends_on_side` is true.
  void write_games(const std::string& header, const std::string& game_id_prefix,
                   bool depends_on_side) {
    Rng rng(1);
    std::vector<std::size_t> winning_sides(100);
    for (auto& winning_side : winning_sides) winning_side = rng.uniform_int(2);
    write_rows(header, 2000, [&](std::ostream& line, int row) {
      const std::size_t side = rng.uniform_int(2);
      line << game_id_prefix << row / 20 << ',' << side << ',' << rng.uniform() << ','
           << (winning_sides[row / 20] ^ (depends_on_side ? side : 0));
    });
  }
};

TEST_F(InferenceTest, WarnsAboutNearDuplicateLabels) {
  for (const std::string label_variant : {"Yes", "yes.", "\uff59\uff45\uff53", "maybe"}) {
    write_target([&](int row) { return row == 7 ? label_variant : row % 2 == 0 ? "yes" : "no"; });
    run_for_output(kTrainCommand);
    EXPECT_EQ(stderr_.find("both 'yes' and '" + label_variant + "'") != std::string::npos,
              label_variant != "maybe")
        << stderr_;
  }
}

TEST_F(InferenceTest, InfersTaskFromTarget) {
  write_target([](int row) { return row % 3 == 0 ? "a" : row % 3 == 1 ? "b" : "7"; });
  EXPECT_EQ(run_for_json(kTrainCommand)["task"], "classification");
  write_target([](int row) { return row < 30 ? "-1" : row % 2 == 0 ? "2.5" : "2.50"; });
  EXPECT_EQ(run_for_json(kTrainCommand)["task"], "classification");
  EXPECT_EQ(run_for_json("inspect m")["outputs"][0]["classes"], nlohmann::json({"-1", "2.5"}));
  write_target([](int row) { return std::to_string(row % 5 + 0.5); });
  EXPECT_EQ(run_for_json(kTrainCommand)["task"], "regression");
  write_target([](int row) { return std::to_string(row % 5 * 100); });
  EXPECT_EQ(run_for_json(kTrainCommand)["task"], "regression");
  write_target([](int row) { return std::to_string(row); });
  EXPECT_EQ(run_for_json(kTrainCommand)["task"], "regression");
}

TEST_F(InferenceTest, RequiresTaskIfIntegersCouldBeClassIds) {
  write_target([](int row) { return std::to_string(row % 11); });
  EXPECT_THAT(run_for_error(2, kTrainCommand), HasSubstr("--task"));
  EXPECT_EQ(run_for_json(kTrainCommand + "--task regression")["task"], "regression");
  run_for_output(kTrainCommand + "--task classification");
  EXPECT_EQ(run_for_json("inspect m")["outputs"][0]["classes"].back(), "10");
}

TEST_F(InferenceTest, ReportsNonNumericCellInNumericColumn) {
  write_target([](int row) { return row == 7 ? "oops" : std::to_string(row * 1.5); });
  EXPECT_THAT(run_for_error(1, kTrainCommand), HasSubstr("in.csv, line 9, column 2 ('y'): 'oops'"));
  EXPECT_THAT(run_for_error(1, kTrainCommand + "--task regression"), HasSubstr("line 9, column 2"));
  for (const std::string cell : {"n/a", "inf", "\"1,5\""}) {
    directory_.write("in.csv", "x,y\n1,a\n2,b\n" + cell + ",a\n3,b\n");
    EXPECT_THAT(run_for_error(1, kTrainCommand), HasSubstr("line 4, column 1 ('x')"));
  }
  directory_.write("in.csv", "x;y\n1,5;a\n1,5;b\n1,5;a\n2,5;b\n");
  EXPECT_THAT(run_for_error(1, kTrainCommand), HasSubstr("'1,5' is not a finite number"));
}

TEST_F(InferenceTest, TreatsStringsAsCategoriesAndIgnoresIdentifiers) {
  write_rows("name,colour,code,y", 40, [](std::ostream& line, int row) {
    line << "n" << row << ", "
         << (row % 4 == 0   ? "?"
             : row % 4 == 1 ? "red"
                            : "blue")
         << ',' << row % 3 << ',' << (row % 4 == 1);
  });
  EXPECT_EQ(run_for_json(kTrainCommand + "--categorical code")["features"], 2);
  EXPECT_THAT(stderr_, HasSubstr("ignored text column 'name'"));
  const auto features = run_for_json("inspect m")["features"];
  EXPECT_EQ(features[0]["levels"], nlohmann::json({"blue", "red"}));
  EXPECT_EQ(features[1]["levels"], nlohmann::json({"0", "1", "2"}));
  directory_.write("new.csv", "code,colour\n1,red\n1,green\n");
  EXPECT_EQ(run_for_output("predict m new.csv"), "prediction\n1\n0\n");
  EXPECT_THAT(stderr_, HasSubstr("1 value not seen in training, such as 'green'"));
}

TEST_F(InferenceTest, StoresMissingTokensInModel) {
  directory_.write("in.csv", "1,a\n2,b\n3,b\n-9,c\n,c\n");
  run_for_output("train in.csv --no-header --target 2 -o m --no-bootstrap --missing -9,none");
  directory_.write("new.csv", "-9.0\nNone\n-8\n");
  EXPECT_EQ(run_for_output("predict m new.csv --no-header"), "prediction\nc\nc\na\n");
  directory_.write("new.csv", "NA\n");
  EXPECT_THAT(run_for_error(1, "predict m new.csv --no-header"),
              HasSubstr("'NA' is not a finite number"));
}

TEST_F(InferenceTest, SkipsRowsWithoutTargetAndReportsOriginalLineNumbers) {
  directory_.write("in.csv", "x,w,y\n1,1,a\n2,1,\n3,1,NA\n4,-1,b\n");
  EXPECT_EQ(run_for_json(kTrainCommand)["rows"], 2);
  EXPECT_THAT(stderr_, HasSubstr("2 rows with no target"));
  EXPECT_THAT(run_for_error(1, kTrainCommand + "--weight w"),
              HasSubstr("line 5, column 2 ('w'): the weight is -1"));
}

TEST_F(InferenceTest, RejectsFilesWithoutTrainingData) {
  for (const auto& [text, expected_message] :
       {std::pair("x,y\n", "no rows"),
        {"y\n1\n2\n", "no feature column remains"},
        {"x,y\n1,\n", "no row has a value"},
        {"x,x,y\n1,2,3\n", "several columns of that name"}}) {
    directory_.write("in.csv", text);
    EXPECT_THAT(run_for_error(1, kTrainCommand), HasSubstr(expected_message));
  }
}

TEST_F(InferenceTest, RejectsKeyColumnThatLeaksTarget) {
  write_games("game,side,x,y", "g", false);
  EXPECT_THAT(run_for_error(2, kTrainCommand), HasSubstr("--group game"));
  write_games("game,side,x,y", "2020", true);
  EXPECT_THAT(run_for_error(2, kTrainCommand),
              HasSubstr("'game' (100 distinct values), combined with 'side',"));
  write_games("game,side,x,y", "g", true);
  EXPECT_THAT(run_for_error(2, kTrainCommand), HasSubstr("--ignore game"));
  EXPECT_NEAR(run_for_json(kTrainCommand + "--group game")["oob"]["error"], 0.5, 0.1);
  EXPECT_EQ(run_for_json(kTrainCommand + "--ignore game")["features"], 2);
  EXPECT_EQ(run_for_json(kTrainCommand + "--categorical game")["features"], 3);
}

TEST_F(InferenceTest, AcceptsRepeatedValuesWithoutLeakage) {
  Rng rng(1);
  write_rows("year,shop,sign,y", 2000, [&](std::ostream& line, int row) {
    const std::size_t sign = rng.uniform_int(2);
    line << row / 20 << ",s" << rng.uniform_int(80) << ',' << sign << ','
         << row / 20 * 3 + 500 * sign;
  });
  EXPECT_GT(run_for_json(kTrainCommand)["oob"]["r2"], 0.99);
}

TEST_F(InferenceTest, IgnoresRowNumberColumnUnlessDeclaredNumeric) {
  using RowNumbering = std::pair<std::string, std::function<int(int)>>;
  for (const RowNumbering& numbering :
       {RowNumbering("Id", [](int row) { return row + 1; }),
        RowNumbering("n", [](int row) { return row; }),
        RowNumbering("n", [](int row) { return 200 - row; }),
        RowNumbering("sample_id", [](int row) { return 1000 + row + row / 7; })}) {
    Rng rng(1);
    write_rows(numbering.first + ",noise,y", 200, [&](std::ostream& line, int row) {
      line << numbering.second(row) << ',' << rng.uniform() << ',' << (row < 100 ? 'a' : 'b');
    });
    EXPECT_GT(run_for_json(kTrainCommand)["oob"]["error"], 0.35);
    EXPECT_THAT(stderr_, HasSubstr("sequential row number; pass --numeric " + numbering.first));
    EXPECT_EQ(run_for_json("train in.csv " + kTrainCommand.substr(6))["features"], 1);
    EXPECT_LT(run_for_json(kTrainCommand + "--numeric " + numbering.first)["oob"]["error"], 0.1);
  }
  write_rows("year,x,y", 60,
             [](std::ostream& line, int row) { line << 1960 + row << ",1," << row / 30; });
  EXPECT_EQ(run_for_json(kTrainCommand)["features"], 2);
}

TEST_F(InferenceTest, ParsesFeatureWithUnitAndRejectsTargetWithUnit) {
  write_rows("price;y", 40, [](std::ostream& line, int row) {
    line << "$" << row + 1 << ".200,5;" << (row < 20 ? "low" : "high");
  });
  EXPECT_THAT(run_for_error(1, kTrainCommand),
              HasSubstr("line 2, column 1 ('price'): '$1.200,5' is not a finite number; set the "
                        "separators with --decimal"));
  run_for_output(kTrainCommand + "--decimal , --thousands .");
  EXPECT_THAT(stderr_, HasSubstr("column 'price' is read as numbers with the unit '$'"));
  directory_.write("new.csv", "price\n$900\n39000\n");
  EXPECT_EQ(run_for_output("predict m new.csv --decimal ."), "prediction\nlow\nhigh\n");
  write_target([](int row) { return std::to_string(row) + " kg"; });
  EXPECT_THAT(run_for_error(2, kTrainCommand),
              HasSubstr("target 'y' contains numbers with the unit 'kg'"));
}

TEST_F(InferenceTest, ReportsLineNumberOfInvalidTarget) {
  directory_.write("in.csv", "x,y\n1,1.5\n2,\n3,-2\n4,1e200\n");
  EXPECT_THAT(run_for_error(1, kTrainCommand),
              HasSubstr("in.csv, line 5, column 2 ('y'): the value is 1e+200"));
  EXPECT_THAT(
      run_for_error(1, kTrainCommand + "--skip-lines 5 --task regression --criterion poisson"),
      HasSubstr("in.csv, line 4, column 2 ('y'): the target is -2"));
}

TEST_F(InferenceTest, ReportsReasonForMissingOobScore) {
  write_rows("x,y", 500, [](std::ostream& line, int row) { line << row << ',' << (row < 4); });
  EXPECT_THAT(run_for_output(kTrainCommand + "--class-weight balanced"),
              HasSubstr("no score, because rows with large weights"));
  EXPECT_TRUE(run_for_json(kTrainCommand + "--class-weight balanced")["oob"].is_null());
}

TEST_F(InferenceTest, NaAmongTwoLetterLabelsIsAmbiguous) {
  const auto write_labels = [&](std::array<const char*, 3> labels) {
    write_rows("x,y", 30,
               [&](std::ostream& out, int row) { out << row % 3 << ',' << labels.at(row % 3); });
  };
  write_labels({"EU", "AS", "NA"});
  EXPECT_THAT(run_for_error(2, "train in.csv --target y -o m"), HasSubstr("NA may be a class"));
  EXPECT_EQ(run_for_json("train in.csv --target y --missing '' -o m")["rows"], 30);
  EXPECT_EQ(run_for_json("train in.csv --target y --missing NA -o m")["rows"], 20);
  write_labels({"EU", "AS", ""});
  EXPECT_EQ(run_for_json("train in.csv --target y -o m")["rows"], 20);
  write_labels({"yes", "no", "NA"});
  EXPECT_EQ(run_for_json("train in.csv --target y -o m")["rows"], 20);
}

}  // namespace
}  // namespace weald::test
