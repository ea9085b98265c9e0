#include <array>

#include "cli/command_test.hpp"

namespace weald::test {
namespace {

class SurvivalCommand : public CommandTest {
 protected:
  /// Rows with sick = 1 have their event at time 10, and the others are censored at time 20.
  void write_patients(const std::string& event, const std::string& censored) {
    write_rows("sick,age,days,status", 80, [&](std::ostream& line, int row) {
      line << row % 2 << ',' << row * 7 % 11 << (row % 2 == 1 ? ",10," + event : ",20," + censored);
    });
  }

  const std::string options_ = " --target days --event status --trees 20 --max-features all";
};

TEST_F(SurvivalCommand, TrainsPredictsAndExplains) {
  write_patients("1", "0");
  const auto summary = run_for_json("train in.csv -o model" + options_);
  EXPECT_EQ(summary["task"], "survival");
  EXPECT_EQ(summary["features"], 2);
  EXPECT_EQ(summary["oob"]["concordance_index"], 1);
  EXPECT_EQ(run_for_json("inspect model")["options"]["min_samples_leaf"], "3");
  EXPECT_THAT(run_for_output("predict model in.csv --survival 5,10 --cumulative-hazard 15"),
              testing::StartsWith(
                  "prediction,survival_5,survival_10,cumulative_hazard_15\n0,1,1,0\n1,1,0,1\n"));
  EXPECT_EQ(run_for_json("evaluate model in.csv")["metrics"]["concordance_index"], 1);
  EXPECT_EQ(run_for_json("importance model in.csv")["features"][0]["name"], "sick");
  EXPECT_THAT(run_for_output("explain model in.csv"), HasSubstr("sick"));
  EXPECT_THAT(run_for_output("tune in.csv -o tuned --grid max-depth=1,2" + options_),
              HasSubstr("concordance index 1.0000"));
  run_for_output("report model in.csv -o report.html");
  EXPECT_THAT(directory_.read("report.html"),
              testing::AllOf(HasSubstr("Survival by predicted risk, out of bag"),
                             HasSubstr("<td>40</td><td>0</td><td>not reached</td>"),
                             HasSubstr("<td>40</td><td>40</td><td>10</td>")));
}

TEST_F(SurvivalCommand, EventSpellingsAndPreparedFilesGiveOneModel) {
  write_patients("1", "0");
  run_for_output("train in.csv -o expected" + options_);
  for (const auto [event, censored] : {std::array{"TRUE", "FALSE"}, std::array{"yes", "no"}}) {
    write_patients(event, censored);
    // A row without an event indicator is dropped.
    directory_.write("in.csv", directory_.read("in.csv") + "1,3,15,NA\n");
    run_for_output("prepare in.csv --target days --event status -o prepared");
    run_for_output("train prepared -o actual" + options_);
    EXPECT_EQ(directory_.read("actual"), directory_.read("expected"));
  }
}

TEST_F(SurvivalCommand, NamesTheCauseOfErrors) {
  write_patients("2", "1");
  EXPECT_THAT(run_for_error(1, "train in.csv -o model" + options_),
              testing::AllOf(HasSubstr("'status'"), HasSubstr("codes 1 and 2 can mean")));
  write_patients("dead", "alive");
  EXPECT_THAT(run_for_error(1, "train in.csv -o model" + options_), HasSubstr("'alive'"));
  EXPECT_THAT(run_for_error(2, "train in.csv -o model --target days --task survival"),
              HasSubstr("needs --event"));
  run_for_output("train iris.csv --target species --trees 2 -o iris");
  EXPECT_THAT(run_for_error(2, "predict iris iris.csv --survival 1"), HasSubstr("with --event"));
}

}  // namespace
}  // namespace weald::test
