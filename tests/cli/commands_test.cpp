#include "cli/command_test.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

using testing::ContainsRegex;
using testing::StartsWith;

const std::string kTrainIrisCommand = "train iris.csv --target species -o m ";

TEST_F(CommandTest, TrainPrintsSummary) {
  const std::string summary = run_for_output(kTrainIrisCommand);
  EXPECT_THAT(
      summary,
      HasSubstr(
          "100 trees for classification of species (3 classes), from 150 rows and 4 features"));
  EXPECT_THAT(
      summary,
      ContainsRegex("Out of bag: error [3-6]\\..*independent rows.*trees.:\n *[0-9.]+%  petal_"));
  EXPECT_EQ(stderr_, "");
  const auto summary_json = run_for_json(kTrainIrisCommand + "--trees 30");
  EXPECT_EQ(summary_json["rows"], 150);
  EXPECT_EQ(summary_json["features"], 4);
  EXPECT_EQ(summary_json["trees"], 30);
  EXPECT_GT(summary_json["seconds"], 0);
  EXPECT_NEAR(summary_json["oob"]["error"], 0.05, 0.03);
  EXPECT_GT(summary_json["oob"]["log_loss"], 0);
}

TEST_F(CommandTest, MatchesLibraryPredictions) {
  const SyntheticDataset synthetic({.class_count = 0});
  write_rows("0,1,2,3,4,y", 300, [&](std::ostream& line, int row) {
    line.precision(17);
    for (int column = 0; column < 5; ++column) line << synthetic.get_view()(row, column) << ',';
    line << synthetic.y[0][row];
  });
  const auto summary_json = run_for_json(
      "train in.csv --target y -o m --trees 7 --seed 3 --max-features 0.5 --min-samples-leaf 2");
  const auto [forest, oob] =
      train(synthetic.make_dataset(),
            {.trees = 7, .seed = 3, .max_features = 0.5, .min_samples_leaf = 2});
  EXPECT_EQ(summary_json["oob"]["rmse"], oob.value().metrics.value().rmse);
  std::istringstream lines(run_for_output("predict m in.csv").substr(std::size("prediction")));
  EXPECT_EQ(std::vector(std::istream_iterator<double>(lines), {}), forest.predict(synthetic.x));
  EXPECT_EQ(run_for_json("evaluate m in.csv")["metrics"]["r2"],
            forest.evaluate(synthetic.x, synthetic.make_targets()).r2);
}

TEST_F(CommandTest, PredictsByColumnName) {
  run_for_output(kTrainIrisCommand);
  directory_.write(
      "new.tsv",
      "petal_width\tid\tpetal_length\tsepal_width\tsepal_length\n0.2\tNA\t1.4\t3.4\t5\n2."
      "3\t=x\t6.1\t3\t7.2\n");
  EXPECT_EQ(run_for_output("predict m new.tsv -o out.csv --proba --keep id"), "");
  EXPECT_EQ(
      directory_.read("out.csv"),
      "id,prediction,p_setosa,p_versicolor,p_virginica\nNA,setosa,1,0,0\n'=x,virginica,0,0,1\n");
  directory_.write("none.csv", "petal_width,petal_length,sepal_width,sepal_length\n");
  EXPECT_EQ(run_for_output("predict m none.csv"), "prediction\n");
  directory_.write("few.csv", "petal_width,sepal_width,sepal_length\n1,2,3\n");
  EXPECT_THAT(run_for_error(1, "predict m few.csv"),
              HasSubstr("needs column 'petal_length', but few.csv has no such column"));
}

TEST_F(CommandTest, PredictsByColumnIndexIfModelHasNoNames) {
  const std::vector<double> x{1, 2};
  train(Dataset(make_column_view(x), Classes(std::vector{5, 6})), make_single_tree_options())
      .forest.save(directory_ / "m");
  directory_.write("in.csv", "a,b\n2,6\n1,6\n");
  EXPECT_EQ(run_for_output("predict m in.csv"), "prediction\n6\n5\n");
  EXPECT_EQ(run_for_json("evaluate m in.csv")["metrics"]["error"], 0.5);
  EXPECT_THAT(run_for_error(1, "predict m iris.csv"), HasSubstr("no column names"));
}

TEST_F(CommandTest, PredictsMultipleOutputs) {
  directory_.write("in.csv", "x,a,b\n1,no,up\n2,yes,up\n3,yes,down\n");
  run_for_output("train in.csv --target a,b -o m --no-bootstrap");
  EXPECT_THAT(
      run_for_output("predict m in.csv --proba"),
      StartsWith("prediction_a,prediction_b,p_a_no,p_a_yes,p_b_down,p_b_up\nno,up,1,0,0,1\n"));
}

TEST_F(CommandTest, ShowsTheConstantPredictionOnAnImbalancedTarget) {
  // 'yes' is never the majority, although all of it is at x = 0.
  write_rows("x,y", 400, [](std::ostream& line, int row) {
    line << row % 2 << (row % 10 == 0 ? ",yes" : ",no");
  });
  EXPECT_THAT(
      run_for_output("train in.csv --target y -o m"),
      ContainsRegex("Out of bag: error 10.00%, against 10.00% for always predicting 'no'\n"
                    ".*ROC AUC +0\\.[5-7][0-9]+ +0.5000\n.*\n  yes +0.1000 +none +0.0000 "));
  EXPECT_THAT(run_for_output("evaluate m in.csv"),
              HasSubstr("  Metric             Forest  Constant\n"
                        "  Error              10.00%    10.00%\n"));
  const auto metrics = run_for_json("evaluate m in.csv")["metrics"];
  EXPECT_NEAR(metrics["roc_auc"], 7.0 / 9, 1e-15);
  EXPECT_NEAR(metrics["baseline"]["brier_score"], 0.09, 1e-15);
  EXPECT_EQ(metrics["classes"][1]["class"], "yes");
  EXPECT_EQ(metrics["classes"][1]["average_precision"], 0.2);
  EXPECT_TRUE(metrics["classes"][1]["precision"].is_null());
}

TEST_F(CommandTest, EvaluatesWithAConfusionMatrix) {
  directory_.write("in.csv", "x,y\n1,a\n2,b\n");
  run_for_output("train in.csv --target y -o m --no-bootstrap");
  directory_.write("test.csv", "x,y,w\n1,a,1\n1,b,1\n2,b,1\n2,c,5\n2,,1\n");
  EXPECT_THAT(run_for_output("evaluate m test.csv"),
              ContainsRegex("4 rows: error 50.00%.*\n  a +1 +0\n  b +1 +1\n"));
  EXPECT_THAT(stderr_,
              ContainsRegex("1 row with no target.*1 label in the file counted as misclassified"));
  EXPECT_EQ(run_for_json("evaluate m test.csv --weight w")["metrics"]["error"], 0.75);
  directory_.write("test.csv", "x,y\n1,a\n2,B.\n");
  EXPECT_EQ(run_for_json("evaluate m test.csv")["metrics"]["error"], 0);
  EXPECT_THAT(stderr_, HasSubstr("'B.' is treated as 'b'"));
}

TEST_F(CommandTest, InspectsAModelAndItsTrees) {
  directory_.write("in.csv", "\"x \"\"1\"\"\",y\n1,a\n2,\x1b[2Jb\n");
  run_for_output("train --exact in.csv --bootstrap false --target y -o m --trees 2");
  EXPECT_THAT(run_for_output("inspect m"),
              ContainsRegex("6 nodes.*x1b\\[2Jb, a.*bootstrap = false.*exact = true"));
  EXPECT_EQ(run_for_json("inspect m")["bytes"], directory_.read("m").size());
  EXPECT_EQ(
      run_for_output("inspect m --tree 1"),
      "#0 x \"1\" <= 1.5 (2 rows)\n  yes: #1 a 100% (1 row)\n  no: #2 \\x1b[2Jb 100% (1 row)\n");
  EXPECT_THAT(run_for_output("inspect m --tree 0 --dot"),
              HasSubstr(R"x(0 [label="x \"1\" <= 1.5 (2 rows)"];)x"));
  EXPECT_THAT(run_for_error(2, "inspect m --tree 2"), HasSubstr("tree index 2 is out of range"));
}

TEST_F(CommandTest, MergesShardsAndComputesOobScore) {
  write_rows("x,kind,w,arena,y", 200, [](std::ostream& line, int row) {
    line << (row % 9 == 0 ? -999 : row % 17) << ",k" << row % 3 << ',' << 1 + row % 2 << ",t"
         << row % 40 << ',' << row * 7 % 5 % 2;
  });
  const std::string command = "train in.csv --target y --weight w --group arena --missing -999 ";
  const auto full_forest_summary = run_for_json(command + "-o full");
  run_for_output(command + "-o a --trees 60 --threads 1");
  run_for_output(command + "-o b --trees 40 --first-tree 60");
  EXPECT_EQ(run_for_json("merge b a -o merged --data in.csv")["oob"], full_forest_summary["oob"]);
  EXPECT_TRUE(directory_.read("merged") == directory_.read("full"));
  EXPECT_TRUE(run_for_json("merge a b -o merged")["oob"].is_null());
  EXPECT_THAT(run_for_error(1, "merge a full -o merged"), HasSubstr("overlap"));
  run_for_output(command + "-o b --trees 40 --first-tree 60 --max-depth 2");
  EXPECT_THAT(run_for_error(1, "merge a b -o merged"), HasSubstr("max_depth"));
}

TEST_F(CommandTest, AcceptsConstraintsAndClassWeightsByName) {
  write_rows("a,b,y", 40, [](std::ostream& line, int row) {
    line << row << ',' << row % 7 << ',' << (row < 9 ? "<=5" : ">5");
  });
  run_for_output("train in.csv --target y -o m --monotonic-cst b=-1 --class-weight '<=5=3'");
  const auto options = run_for_json("inspect m")["options"];
  EXPECT_EQ(options["monotonic_cst"], "0,-1");
  EXPECT_EQ(options["class_weight"], "<=5=3");
  EXPECT_THAT(run_for_error(2, "train in.csv --target y -o m --monotonic-cst c=1"),
              HasSubstr("'c=1'"));
}

TEST_F(CommandTest, ShowsProgressOnATerminal) {
  const std::string terminal_output = run_with_terminal(kTrainIrisCommand);
  EXPECT_THAT(terminal_output, ContainsRegex("1/100 trees, 0:[0-9]+ left.*#\\] 100/100 trees"));
}

TEST_F(CommandTest, ExitsWithStatusTwoOnUsageError) {
  EXPECT_THAT(run_for_error(2, ""), HasSubstr("train"));
  EXPECT_THAT(run_for_error(2, "train iris.csv -o m"), HasSubstr("--target is required"));
  EXPECT_THAT(run_for_error(2, kTrainIrisCommand + "--forests 3"), HasSubstr("--forests"));
  EXPECT_THAT(run_for_error(2, kTrainIrisCommand + "--min-samples-split 22.0"),
              HasSubstr("min_samples_split must be"));
  EXPECT_THAT(run_for_error(2, kTrainIrisCommand + "--ignore petal_width,stem"),
              HasSubstr("--ignore names column 'stem'"));
  EXPECT_THAT(run_for_error(2, kTrainIrisCommand + "--weight species"),
              HasSubstr("is passed to both --target and --weight"));
  EXPECT_THAT(run_for_output("--help"), HasSubstr("evaluate"));
}

}  // namespace
}  // namespace weald::test
