// The commands on an anomaly forest.

#include "cli/command_test.hpp"

namespace weald::test {
namespace {

/// in.csv has an extreme number in its row 100, and a rare category in its row 200.
class AnomalyCommandTest : public CommandTest {
 protected:
  AnomalyCommandTest() {
    write_rows("size,kind", 200, [](std::ostream& line, int row) {
      line << (row == 99 ? 500 : row * 37 % 10) << ','
           << (row == 199    ? "<rare>"
               : row % 7 < 3 ? "a"
                             : "b");
    });
    run_for_output("train in.csv --task anomaly --contamination 0.01 -o m.weald");
  }
};

TEST_F(AnomalyCommandTest, FlagsAndExplainsOutliers) {
  EXPECT_THAT(stdout_, HasSubstr("100 trees for anomaly detection, from 200 rows and 2 features"));
  const auto json = run_for_json("inspect m.weald");
  EXPECT_EQ(json["task"], "anomaly");
  EXPECT_EQ(json["options"]["contamination"], "0.01");
  EXPECT_EQ(json["options"]["bootstrap"], "false");
  EXPECT_THAT(run_for_output("inspect m.weald"), HasSubstr("Outliers: rows with a score above"));
  std::istringstream lines(run_for_output("predict m.weald in.csv"));
  std::string line;
  std::getline(lines, line);
  EXPECT_EQ(line, "score,outlier");
  std::vector<int> outlier_rows;
  for (int row = 1; std::getline(lines, line); ++row) {
    EXPECT_EQ(line.ends_with(",1"), std::stod(line) > json["anomaly_threshold"].get<double>());
    if (line.ends_with(",1")) outlier_rows.push_back(row);
  }
  EXPECT_THAT(outlier_rows, ElementsAre(100, 200));
  EXPECT_THAT(run_for_output("explain m.weald in.csv"), HasSubstr("base,shap_size,shap_kind\n"));
  run_for_output("report m.weald in.csv -o r.html");
  EXPECT_THAT(directory_.read("r.html"),
              testing::AllOf(HasSubstr("<dd>2 <small>(1%)"),
                             HasSubstr("<td><div><bdi>size</bdi> = <bdi>500</bdi>"),
                             HasSubstr("<td><div><bdi>kind</bdi> = <bdi>&#60;rare&#62;</bdi>")));
}

TEST_F(AnomalyCommandTest, MergedShardsEqualOneTraining) {
  const std::string train = "train in.csv --task anomaly --max-samples all --bootstrap ";
  run_for_output(train + "--trees 5 -o all.weald");
  run_for_output(train + "--trees 2 -o a.weald");
  run_for_output(train + "--trees 3 --first-tree 2 -o b.weald");
  run_for_output("merge a.weald b.weald -o merged.weald");
  EXPECT_EQ(directory_.read("merged.weald"), directory_.read("all.weald"));
  EXPECT_EQ(run_for_json("inspect all.weald")["options"]["bootstrap"], "true");
}

TEST_F(AnomalyCommandTest, RejectsWhatDoesNotApply) {
  const std::string train = "train in.csv --task anomaly -o x.weald ";
  for (const std::string& arguments : std::vector<std::string>{
           train + "--target kind", train + "--group kind", train + "--memory 1G",
           train + "--checkpoint c", train + "--quantiles", train + "--monotonic-cst size=1",
           "train in.csv --target size --task regression --contamination 0.1 -o x.weald",
           "tune in.csv --task anomaly -o x.weald", "prepare in.csv --task anomaly -o x.prepared",
           "evaluate m.weald in.csv", "importance m.weald in.csv", "predict m.weald in.csv --proba",
           "predict m.weald in.csv --interval 0.9"})
    EXPECT_THAT(run_for_error(2, arguments), HasSubstr("an anomaly forest"));
}

}  // namespace
}  // namespace weald::test
