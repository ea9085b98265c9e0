// With --memory, a command either keeps its peak resident size within the limit, or fails and
// reports the required size.

#include "cli/command_test.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

class MemoryLimitTest : public CommandTest {
 protected:
  void SetUp() override {
    if (!can_limit_memory()) GTEST_SKIP() << "a sanitizer's shadow memory exceeds any limit";
  }

  /// Runs the program, sets `peak_mebibytes_` to its peak RSS, and returns its exit status.
  int run_and_measure_peak(const std::string& arguments) {
    // A child inherits its parent's peak RSS, so the program is launched through a small
    // intermediate process.
    launcher_ = "/usr/bin/time --quiet -f %M -o .peak ";
    const int status = run_command(arguments);
    launcher_.clear();
    peak_mebibytes_ = std::stod(directory_.read(".peak")) / 1024;
    return status;
  }

  /// Expects the command to exceed `limit_mebibytes` without --memory, and to produce the same
  /// result within that limit with --memory.
  void expect_same_result_within_limit(int limit_mebibytes, const std::string& arguments) {
    const auto read_result = [&] {
      return arguments.ends_with("-o result") ? directory_.read("result") : stdout_;
    };
    ASSERT_EQ(run_and_measure_peak(arguments), 0) << stderr_;
    EXPECT_GT(peak_mebibytes_, limit_mebibytes) << arguments;
    const std::string expected = read_result();
    ASSERT_EQ(
        run_and_measure_peak(arguments + " --memory " + std::to_string(limit_mebibytes) + "M"), 0)
        << arguments << stderr_;
    EXPECT_LE(peak_mebibytes_, limit_mebibytes) << arguments;
    EXPECT_TRUE(read_result() == expected) << arguments;
  }

  void expect_rejected_within_limit(int limit_mebibytes, const std::string& arguments) {
    EXPECT_EQ(
        run_and_measure_peak(arguments + " --memory " + std::to_string(limit_mebibytes) + "M"), 1)
        << arguments;
    EXPECT_THAT(stderr_, HasSubstr("needs at least"));
    EXPECT_LE(peak_mebibytes_, limit_mebibytes) << arguments;
  }

  void write_numeric_csv(int row_count, int column_count) {
    std::string header;
    for (int column = 0; column < column_count; ++column)
      header += "x" + std::to_string(column) + ",";
    write_rows(header + "y", row_count, [&](std::ostream& out, int) {
      for (int column = 0; column < column_count; ++column) out << rng_.uniform_int(1000) << ".5,";
      out << rng_.uniform();
    });
  }

  Rng rng_{1};
  double peak_mebibytes_ = 0;
};

TEST_F(MemoryLimitTest, IsRespectedByEveryCommandIfModelExceedsLimit) {
  write_numeric_csv(20000, 4);
  expect_same_result_within_limit(30,
                                  "train in.csv --target y --trees 100 --max-features 1 -o result");
  std::filesystem::rename(directory_ / "result", directory_ / "model");
  ASSERT_GT(std::filesystem::file_size(directory_ / "model"), 30U << 20);
  expect_same_result_within_limit(30, "merge model --data in.csv -o result");
  expect_same_result_within_limit(30, "importance model in.csv --json");
  expect_same_result_within_limit(
      30, "tune in.csv --target y --trees 40 --grid max-features=1,2 -o result");
  expect_same_result_within_limit(
      30, "tune in.csv --target y --trees 40 --max-features 1 --min-samples-split 2 -o result");
  expect_rejected_within_limit(30, "report model in.csv -o page.html");
  run_for_output("train in.csv --target y --trees 2 -o small");
  EXPECT_EQ(run_and_measure_peak("report small in.csv -o page.html --memory 40M"), 0) << stderr_;
  EXPECT_LE(peak_mebibytes_, 40);
}

TEST_F(MemoryLimitTest, IsRespectedWithManyColumns) {
  write_numeric_csv(400, 10000);
  expect_same_result_within_limit(40, "prepare in.csv --target y -o result");
  expect_same_result_within_limit(40,
                                  "train in.csv --target y --trees 2 --max-features 100 -o result");
}

TEST_F(MemoryLimitTest, IsRespectedWithFreeTextAndLongCategories) {
  const std::string padding(300, 'x');
  write_rows("x,text,category,y", 100000, [&](std::ostream& out, int row) {
    // New categories keep appearing after the free text has filled the dictionaries' memory.
    out << rng_.uniform() << ",row " << row << padding << ",c" << rng_.uniform_int(row / 1000 + 1)
        << padding.substr(0, 50) << ',' << rng_.uniform();
  });
  expect_same_result_within_limit(40, "train in.csv --target y --trees 1 -o result");
  EXPECT_THAT(stderr_, HasSubstr("ignored text column 'text'"));
}

TEST_F(MemoryLimitTest, RejectsManyClassesGroupsAndCategoriesWithinLimit) {
  write_rows("x,class,group,y", 200000, [&](std::ostream& out, int row) {
    out << rng_.uniform() << ",c" << row % 20000 << ",the customer with the number " << row << ','
        << rng_.uniform();
  });
  expect_rejected_within_limit(40, "train in.csv --target class --ignore group -o result");
  expect_rejected_within_limit(20, "train in.csv --target y --group group -o result");
  expect_rejected_within_limit(30, "train in.csv --target y --ignore group -o result");
}

TEST_F(MemoryLimitTest, KeepsEveryGroupWhenTheTrainingFileIsReadAgain) {
  write_rows("x,group,y", 200000, [&](std::ostream& out, int row) {
    out << rng_.uniform() << ",customer number " << row / 2 << ',' << rng_.uniform();
  });
  run_for_output("train in.csv --target y --group group --trees 2 --max-depth 4 -o model");
  EXPECT_EQ(run_for_json("importance model in.csv --memory 40M"),
            run_for_json("importance model in.csv"));
}

TEST_F(MemoryLimitTest, DoesNotChangeWhetherAColumnIsAnIdentifier) {
  // Each of the first 80,000 IDs occurs three times, and each later ID occurs once.
  write_rows("x,id,y", 500000, [&](std::ostream& out, int row) {
    out << row % 7 << ",id" << (row < 240000 ? row / 3 : row) << ',' << row % 11 << ".5";
  });
  const std::string arguments = "train in.csv --target y --trees 1 --max-depth 2 -o result";
  ASSERT_EQ(run_command(arguments), 0) << stderr_;
  const std::string expected_note = stderr_;
  EXPECT_THAT(expected_note, HasSubstr("262140"));
  ASSERT_EQ(run_command(arguments + " --memory 80M"), 0) << stderr_;
  EXPECT_THAT(stderr_, HasSubstr(expected_note));
}

TEST_F(MemoryLimitTest, DoesNotChangeTheDetectionOfAlignedColumns) {
  std::string header;
  for (int column = 0; column < 2000; ++column) header += "x" + std::to_string(column) + "  ";
  write_rows(header + "y", 60, [&](std::ostream& out, int) {
    for (int column = 0; column < 2000; ++column) out << rng_.uniform() << "          ";
    out << rng_.uniform();
  });
  EXPECT_EQ(run_command("train in.csv --target y --trees 1 -o result --memory 24M"), 0) << stderr_;
}

TEST_F(MemoryLimitTest, ReportDoesNotStoreProbabilityMatrix) {
  write_rows("x,y", 20000, [&](std::ostream& out, int row) {
    out << row % 500 + rng_.normal() << ",c" << row % 500;
  });
  run_for_output("train in.csv --target y --trees 10 -o model");
  // A (row_count, class_count) probability matrix would take 76 MiB.
  EXPECT_EQ(run_and_measure_peak("report model in.csv -o page.html --memory 60M"), 0) << stderr_;
  EXPECT_LE(peak_mebibytes_, 60);
}

TEST_F(MemoryLimitTest, ReportReservesMemoryForTheQuantileIndex) {
  write_numeric_csv(20000, 2);
  run_for_output("train in.csv --target y --trees 400 --max-depth 4 --quantiles -o model");
  // The model and its index take 31 MiB each.
  const std::string arguments = "report model in.csv -o page.html --threads 2";
  expect_rejected_within_limit(70, arguments);
  const std::string prefix = "the report needs at least ";
  ASSERT_THAT(stderr_, HasSubstr(prefix));
  const int required_mebibytes = std::stoi(stderr_.substr(stderr_.find(prefix) + prefix.size()));
  EXPECT_EQ(
      run_and_measure_peak(arguments + " --memory " + std::to_string(required_mebibytes) + "M"), 0)
      << stderr_;
  EXPECT_LE(peak_mebibytes_, required_mebibytes);
}

TEST_F(MemoryLimitTest, GrowsLinearlyWithStringColumns) {
  const auto measure_peak = [&](int column_count) {
    std::string header;
    for (int column = 0; column < column_count; ++column)
      header += "s" + std::to_string(column) + ",";
    write_rows(header + "y", 60, [&](std::ostream& out, int) {
      for (int column = 0; column < column_count; ++column)
        out << "ab"[rng_.uniform_int(2)] << "c,";
      out << rng_.uniform();
    });
    EXPECT_EQ(run_and_measure_peak("train in.csv --target y --trees 1 --max-features 10 -o result"),
              0)
        << stderr_;
    return peak_mebibytes_;
  };
  const double baseline_peak_mebibytes = measure_peak(5000);
  EXPECT_LT(measure_peak(25000), 5 * baseline_peak_mebibytes);
  expect_rejected_within_limit(30, "train in.csv --target y -o result");
}

}  // namespace
}  // namespace weald::test
