#include <algorithm>

#include "cli/command_test.hpp"

namespace weald::test {
namespace {

/// Parses CSV `text` into numeric columns, keyed by column name.
std::map<std::string, std::vector<double>> parse_csv_columns(const std::string& text) {
  std::istringstream lines(text);
  std::vector<std::string> column_names;
  std::map<std::string, std::vector<double>> columns;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    const bool is_header = column_names.empty();
    std::size_t column_index = 0;
    for (std::string field; std::getline(fields, field, ','); ++column_index)
      is_header
          ? column_names.push_back(field)
          : columns[column_names.at(column_index)].push_back(std::strtod(field.c_str(), nullptr));
  }
  return columns;
}

TEST_F(CommandTest, DefaultTuneSavesSameModelAsTrainWithBestOptions) {
  const auto best = run_for_json("tune iris.csv --target species -o tuned")["best"];
  EXPECT_EQ(best["calibration"], "oob");
  std::string flags;
  for (const auto& [name, value] : best.items())
    flags += " --" + name + "=" + value.get<std::string>();
  std::ranges::replace(flags, '_', '-');
  run_for_output("train iris.csv --target species -o trained" + flags);
  EXPECT_TRUE(directory_.read("tuned") == directory_.read("trained"));

  // Explicit options are fixed, even at their default values.
  EXPECT_THAT(run_for_output("tune iris.csv --target species -o m --max-features sqrt "
                             "--calibration none --max-samples all"),
              HasSubstr("rank  splitter  min_samples_split  scored trees"));
}

TEST_F(CommandTest, TuneRanksGridAndSavesSameModelAsTrain) {
  const auto tune_summary = run_for_json(
      "tune --grid trees=20,60 max-depth=1,none iris.csv --target species --seed 3 -o tuned");
  ASSERT_EQ(tune_summary["results"].size(), 4);
  EXPECT_EQ(tune_summary["best"], tune_summary["results"][0]["options"]);
  EXPECT_EQ(tune_summary["oob"]["log_loss"], tune_summary["results"][0]["oob"]["log_loss"]);
  EXPECT_LT(tune_summary["results"][0]["oob"]["log_loss"],
            tune_summary["results"][3]["oob"]["log_loss"]);
  const auto train_summary =
      run_for_json("train iris.csv --target species --seed 3 -o trained --trees " +
                   tune_summary["best"]["trees"].get<std::string>() + " --max-depth " +
                   tune_summary["best"]["max_depth"].get<std::string>());
  EXPECT_TRUE(directory_.read("tuned") == directory_.read("trained"));
  EXPECT_EQ(train_summary["oob_curve"].size(), train_summary["trees"]);
  EXPECT_NEAR(train_summary["oob_curve"].back(), train_summary["oob"]["error"], 1e-15);

  EXPECT_THAT(
      run_for_output("tune iris.csv --target species -o m --grid trees=9 --rank-by roc-auc"),
      HasSubstr("rank  trees  roc_auc  log_loss"));
  EXPECT_THAT(
      run_for_error(2,
                    "tune iris.csv --target species -o m --grid class-weight=setosa=5,virginica=2"),
      HasSubstr("does not accept lists"));
  EXPECT_THAT(run_for_error(2, "tune iris.csv --target species -o m --grid trees"),
              HasSubstr("NAME=A,B"));
  EXPECT_THAT(run_for_error(2, "tune absent.csv --target species -o m --grid trees=5,0"),
              HasSubstr("trees must be"));
  EXPECT_THAT(run_for_error(2, "tune iris.csv --target species -o m --rank-by auc"),
              HasSubstr("unknown metric 'auc'"));
  EXPECT_THAT(run_for_error(2, "tune iris.csv --target species -o iris.csv"),
              HasSubstr("would overwrite"));
}

TEST_F(CommandTest, ExplainValuesSumToPrediction) {
  run_for_output("train iris.csv --target species -o m");
  const auto probabilities = parse_csv_columns(run_for_output("predict m iris.csv --proba"));
  const auto all_class_columns = parse_csv_columns(run_for_output("explain m iris.csv"));
  EXPECT_EQ(all_class_columns.size(), 3 * 5);
  const auto single_class_columns =
      parse_csv_columns(run_for_output("explain m iris.csv --class virginica"));
  ASSERT_EQ(single_class_columns.size(), 5);
  std::vector<double> sums(150);
  for (const auto& [name, values] : single_class_columns) {
    EXPECT_EQ(values, all_class_columns.at(name));
    std::ranges::transform(sums, values, sums.begin(), std::plus());
  }
  EXPECT_THAT(sums, AllNear(probabilities.at("p_virginica"), 1e-10));
  EXPECT_THAT(run_for_error(2, "explain m iris.csv --class rose"), HasSubstr("no class 'rose'"));
}

TEST_F(CommandTest, EvaluateShowsCoverageOfQuantileBands) {
  write_rows("x,y", 200, [](std::ostream& out, int row) { out << row % 2 << ',' << row << ".5"; });
  run_for_output("train in.csv --target y --no-bootstrap --quantiles -o m");
  // Each leaf has 100 targets in steps of 2, and its band runs from the 5th to the 95th.
  const auto band = run_for_json("evaluate m in.csv")["coverage"][2];
  EXPECT_EQ(band["nominal_coverage"], 0.9);
  EXPECT_EQ(band["coverage"], 0.91);
  EXPECT_EQ(band["fraction_below"], 0.04);
  EXPECT_EQ(band["mean_width"], 180);
  EXPECT_THAT(run_for_output("evaluate m in.csv"), HasSubstr("90%    91.0%    4.0%    5.0%"));
  run_for_output("train in.csv --target y -o no_quantiles");
  EXPECT_FALSE(run_for_json("evaluate no_quantiles in.csv").contains("coverage"));
}

TEST_F(CommandTest, PredictAddsQuantilesAndIntervals) {
  write_rows("id,x,y", 400, [](std::ostream& out, int row) {
    out << row << ',' << row % 2 << ',' << row % 2 * 1000 + row / 2 << ".5";
  });
  run_for_output("train in.csv --target y --ignore id --no-bootstrap --quantiles -o no_bootstrap");
  EXPECT_THAT(
      run_for_output("predict no_bootstrap in.csv --quantiles 0.05,0.5 --plain --keep id"),
      testing::StartsWith("id,prediction,q_0.05,q_0.5\n0,100,9.5,99.5\n1,1100,1009.5,1099.5\n"));
  EXPECT_THAT(run_for_output("explain no_bootstrap in.csv"),
              testing::StartsWith("base,shap_x\n600,-500\n600,500\n"));
  EXPECT_THAT(run_for_error(2, "predict no_bootstrap in.csv --quantiles 5,95"),
              HasSubstr("in [0, 1], not 5"));
  EXPECT_THAT(run_for_error(2, "predict no_bootstrap in.csv --interval 0.9"),
              HasSubstr("lower max_samples"));

  run_for_output("train in.csv --target y --ignore id --quantiles -o bagged");
  const auto columns = parse_csv_columns(run_for_output("predict bagged in.csv --interval 0.9"));
  EXPECT_NEAR(columns.at("lower")[1], 1010, 3);
  EXPECT_NEAR(columns.at("upper")[1], 1190, 3);
  EXPECT_THAT(run_for_error(2, "predict bagged in.csv --plain"), HasSubstr("requires --quantiles"));
  EXPECT_THAT(run_for_error(2, "predict bagged in.csv --interval 90"), HasSubstr("in (0, 1)"));
  run_for_output("train in.csv --target y --ignore id -o no_quantiles");
  EXPECT_THAT(run_for_error(2, "predict no_quantiles in.csv --interval 0.9"),
              HasSubstr("trained with --quantiles"));
}

TEST_F(CommandTest, ImportanceReusesTrainingGroupsAndRejectsOtherData) {
  const auto write_shifted_rows = [&](int row_offset) {
    write_rows("noise,signal,game,y", 200, [=](std::ostream& out, int line_index) {
      const int row = (line_index + row_offset) % 200;
      out << row * 37 % 101 << ',' << row % 2 << ',' << row / 10 << ','
          << (row % 2 == 0 ? "no" : "yes");
    });
  };
  write_shifted_rows(0);
  run_for_output("train in.csv --target y --group game --max-features all -o m");
  const auto features = run_for_json("importance m in.csv")["features"];
  EXPECT_EQ(features[0]["name"], "signal");
  EXPECT_NEAR(features[0]["mean"], 0.5, 0.03);
  EXPECT_EQ(features[1]["mean"], 0);
  EXPECT_THAT(run_for_output("importance m in.csv"), HasSubstr("over 100 trees"));
  write_shifted_rows(1);
  EXPECT_THAT(run_for_error(1, "importance m in.csv"), HasSubstr("not the data"));
}

}  // namespace
}  // namespace weald::test
