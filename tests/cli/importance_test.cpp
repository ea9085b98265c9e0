// Importances in the commands, and the progress bars of the analysis commands.

#include <map>

#include "cli/command_test.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

using testing::ContainsRegex;

class ImportanceCommandTest : public CommandTest {
 protected:
  /// Impurity ranks the continuous `noise` above the binary `signal`.
  void write_weak_signal_rows(int row_count, std::uint64_t seed) {
    Rng rng(seed);
    write_rows("noise,city,signal,y", row_count, [&](std::ostream& out, int) {
      const std::size_t signal = rng.uniform_int(2);
      out << rng.uniform() << ",c" << rng.uniform_int(100) << ',' << signal << ','
          << (rng.uniform() < (signal == 1 ? 0.75 : 0.25) ? "yes" : "no");
    });
  }

  /// Writes a report on in.csv, and returns its section on importances.
  std::string render_importance_section() {
    run_for_output("report m in.csv -o report.html");
    std::string page = directory_.read("report.html");
    page.erase(0, page.find(R"(<section id="importances">)"));
    return page.substr(0, page.find("</section>"));
  }
};

TEST_F(ImportanceCommandTest, SummaryLeadsWithAnUnbiasedMeasure) {
  write_weak_signal_rows(1000, 1);
  EXPECT_THAT(
      run_for_output("train in.csv --target y -o m"),
      ContainsRegex("permutation importance .*over 30 of 100 trees.:\n +[0-9.]+%  signal\n"));
  EXPECT_THAT(run_for_output("merge m -o merged"),
              ContainsRegex("favours many distinct values:\n +[0-9.]+%  noise\n"));
  EXPECT_THAT(run_for_output("merge m --data in.csv -o merged"),
              HasSubstr("by permutation importance"));
  EXPECT_THAT(run_for_output("train in.csv --target y -o m --no-bootstrap"),
              ContainsRegex("bias-corrected .*from 30 separate trees.:\n +[0-9.]+%  signal\n"));
}

TEST_F(ImportanceCommandTest, ReportNamesItsMeasure) {
  const auto expect_first_feature = [&](const std::string& description, const std::string& name) {
    const std::string section = render_importance_section();
    EXPECT_THAT(section, HasSubstr(description));
    EXPECT_EQ(section.find("<bdi>"), section.find("<bdi>" + name)) << section;
  };
  write_weak_signal_rows(600, 1);
  run_for_output("train in.csv --target y -o m --trees 10 --no-bootstrap");
  expect_first_feature("Bias-corrected impurity", "signal");
  run_for_output("train in.csv --target y -o m --trees 10");
  expect_first_feature("out-of-bag error", "signal");
  write_weak_signal_rows(601, 1);
  expect_first_feature("even if they are noise", "noise");
  write_weak_signal_rows(6000, 2);
  expect_first_feature("Permutation importance on the given rows", "signal");
}

TEST_F(ImportanceCommandTest, HeldOutImportanceMatchesTheClosedForm) {
  const auto write_step_rows = [&](int row_count) {
    write_rows("x,y", row_count,
               [](std::ostream& out, int row) { out << row % 2 << ',' << 0.5 + 4 * (row % 2); });
  };
  write_step_rows(20);
  run_for_output("train in.csv --target y --task regression -o m --trees 10");
  write_step_rows(8000);
  // Half of the rows get the other value of x, and then have a squared error of 16.
  const std::string section = render_importance_section();
  EXPECT_NEAR(std::stod(section.substr(section.find("</i></td><td>") + 13)), 8, 0.2) << section;
}

TEST_F(ImportanceCommandTest, PrintsCorrectedImportancesWithPValues) {
  write_weak_signal_rows(300, 1);
  run_for_output("train in.csv --target y -o m --trees 5");
  const auto result = run_for_json("importance m in.csv --method corrected --trees 10");
  EXPECT_EQ(result["permutations"], 99);
  EXPECT_EQ(result["trees"], 10);
  EXPECT_EQ(result["features"][0]["name"], "signal");
  EXPECT_EQ(result["features"][0]["p_value"], 0.01);
  EXPECT_GT(result["features"][1]["p_value"], 0.05);
  EXPECT_THAT(run_for_output("importance m in.csv --method corrected --permutations 9 --trees 7"),
              ContainsRegex("9 forests of 7 trees.* 0.1  signal"));
  EXPECT_THAT(run_for_error(2, "importance m in.csv --permutations 9"),
              HasSubstr("need --method corrected"));
  EXPECT_THAT(run_for_error(2, "importance m in.csv --method gain"), HasSubstr("corrected"));
}

TEST_F(ImportanceCommandTest, AnalysisShowsProgressOnlyOnATerminal) {
  write_weak_signal_rows(600, 1);
  run_for_output("train in.csv --target y -o m --trees 3");
  for (const auto& [command, expected_progress] : std::map<std::string, std::string>{
           {"importance m in.csv", "#] 3/3 trees"},
           {"importance m in.csv --method corrected --permutations 2", "#] 200/200 trees"},
           {"explain m in.csv --threads 1", "#] 600/600 loaded rows"},
           {"report m in.csv -o report.html", "#] 3/3 trees for importances"}}) {
    const std::string expected_output = run_for_output(command);
    EXPECT_EQ(stderr_, "");
    EXPECT_THAT(run_with_terminal(command), HasSubstr(expected_progress));
    EXPECT_EQ(stdout_, expected_output);
  }
}

}  // namespace
}  // namespace weald::test
