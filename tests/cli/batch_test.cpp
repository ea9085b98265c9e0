// Command-line tests of large files, prepared files and checkpoints.

#include <csignal>
#include <thread>

#include "cli/command_test.hpp"
#include "support/synthetic_dataset.hpp"

namespace weald::test {
namespace {

/// Writes one CSV row of about 30 bytes, which has a categorical value and may have missing values.
/// Every 1000th row has no target.
void write_row(std::ostream& out, int row, Rng& rng) {
  const double x = rng.normal();
  out << x << ',' << rng.uniform_int(1000) << ',' << "abc"[rng.uniform_int(3)] << ',';
  if (row % 7 > 0) out << rng.uniform();
  out << ',' << (row % 1000 == 0 ? "" : x + rng.normal() > 0 ? "up" : "down");
}

class BatchTest : public CommandTest {
 protected:
  void write_data(int row_count, int padding_length = 0) {
    Rng rng(1);
    write_rows("x,count,kind,optional,y", row_count, [&](std::ostream& out, int row) {
      out << std::string(padding_length, ' ');
      write_row(out, row, rng);
    });
  }
};

TEST_F(BatchTest, PreparedAndSpilledInputsMatchInMemoryModel) {
  write_data(100000, 60);
  const auto baseline_summary = run_for_json("train in.csv --target y --trees 2 -o baseline");
  const std::string text = directory_.read("in.csv");
  const std::size_t split_offset = text.find('\n', text.size() / 3) + 1;
  directory_.write("a.csv", text.substr(0, split_offset));
  directory_.write("b.csv", "x,count,kind,optional,y\n" + text.substr(split_offset));
  EXPECT_EQ(run_for_json("prepare a.csv b.csv --target y -o data")["rows"], 99900);
  const auto file_count = directory_.count_files();
  for (const char* input_arguments : {"data", "data --target y --memory 40M",
                                      "a.csv b.csv --target y --memory 40M --threads 2"}) {
    EXPECT_EQ(run_for_json(std::string("train --trees 2 -o actual ") + input_arguments)["oob"],
              baseline_summary["oob"])
        << input_arguments;
    EXPECT_TRUE(directory_.read("actual") == directory_.read("baseline")) << input_arguments;
  }
  EXPECT_THAT(stderr_, HasSubstr("estimated memory up to"));
  EXPECT_EQ(directory_.count_files(), file_count + 1);
  EXPECT_EQ(run_for_json("merge baseline --data data -o actual")["oob"], baseline_summary["oob"]);

  EXPECT_THAT(run_for_error(1, "train data --memory 10M -o none"), HasSubstr("needs at least"));
  EXPECT_THAT(run_for_error(2, "train data --target x -o none"),
              HasSubstr("prepared for classification of 'y'"));
  EXPECT_THAT(run_for_error(1, "predict baseline data"), HasSubstr("is a prepared dataset"));
  EXPECT_THAT(run_for_error(2, "prepare a.csv b.csv --target y -o b.csv"),
              HasSubstr("would overwrite"));
}

TEST_F(BatchTest, LaterBatchesHaveCorrectCountsPredictionsAndErrorLocations) {
  write_data(20000);
  run_for_output("train in.csv --target y --trees 2 -o m");
  const std::string predictions = run_for_output("predict m in.csv --keep count");
  const auto metrics = run_for_json("evaluate m in.csv");
  write_data(20000, 900);
  EXPECT_TRUE(run_for_output("predict m in.csv --keep count") == predictions);
  EXPECT_EQ(run_for_json("evaluate m in.csv"), metrics);
  EXPECT_EQ(stderr_, "weald: note: skipped 20 rows with no target\n");

  std::ofstream(directory_ / "in.csv", std::ios::app) << "1,many,a,,up\n";
  for (const char* command :
       {"train in.csv --target y -o none", "predict m in.csv -o none", "evaluate m in.csv"})
    EXPECT_THAT(run_for_error(1, command),
                HasSubstr("in.csv, line 20002, column 2 ('count'): 'many'"))
        << command;
  EXPECT_FALSE(std::filesystem::exists(directory_ / "none"));
}

TEST_F(BatchTest, RepeatedlyKilledRunResumesToSameModel) {
  write_data(8000);
  const std::string command = "train in.csv --target y --trees 150 --threads 1 ";
  const auto baseline_summary = run_for_json(command + "-o baseline");
  std::uintmax_t checkpoint_size = 2000;
  for (const int signal : {SIGKILL, SIGTERM, SIGINT}) {
    const pid_t child_pid = start_process(command + "--checkpoint checkpoints -o resumed");
    for (std::error_code error;
         std::filesystem::file_size(directory_ / "checkpoints/trees.checkpoint", error) <
             checkpoint_size + 100000 ||
         error;)
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    kill(child_pid, signal);
    EXPECT_EQ(WTERMSIG(wait_for_exit(child_pid)), signal);
    EXPECT_EQ(stderr_.find("the finished trees are in the checkpoint") != std::string::npos,
              signal != SIGKILL);
    EXPECT_FALSE(std::filesystem::exists(directory_ / "resumed"));
    checkpoint_size = std::filesystem::file_size(directory_ / "checkpoints/trees.checkpoint");
  }
  const auto resumed_summary = run_for_json(command + "--checkpoint checkpoints -o resumed");
  EXPECT_THAT(stderr_, HasSubstr(" of 150 trees from the checkpoint"));
  EXPECT_EQ(resumed_summary["oob_curve"], baseline_summary["oob_curve"]);
  EXPECT_TRUE(directory_.read("resumed") == directory_.read("baseline"));
  EXPECT_THAT(run_for_error(2, command + "--checkpoint checkpoints --max-depth 3 -o other"),
              HasSubstr("max_depth is none in one and 3"));
}

}  // namespace
}  // namespace weald::test
