#include <sys/stat.h>

#include <csignal>

#include "cli/command_test.hpp"

namespace weald::test {
namespace {

/// Creates a model `m`, and a file `out` that a failed command must leave unchanged.
class CommandErrorTest : public CommandTest {
 protected:
  CommandErrorTest() {
    run_for_output("train iris.csv --target species -o m");
    directory_.write("out", "original contents");
    file_count_ = directory_.count_files();
  }

  void expect_files_unchanged() const {
    EXPECT_EQ(directory_.read("out"), "original contents");
    EXPECT_EQ(directory_.count_files(), file_count_);
  }

  std::string make_pipe() {
    EXPECT_EQ(mkfifo((directory_ / "pipe").c_str(), 0600), 0);
    ++file_count_;
    return directory_ / "pipe";
  }

  /// Pairs of a command that writes a file and the path of one input file of that command.
  const std::vector<std::pair<std::string, std::string>> output_commands_{
      {"train iris.csv --target species", "iris.csv"},
      {"tune iris.csv --target species --grid trees=20 --json", "iris.csv"},
      {"prepare iris.csv --target species", "iris.csv"},
      {"predict m iris.csv --proba", "m"},
      {"explain m iris.csv", "iris.csv"},
      {"report m iris.csv", "m"},
      {"merge m", "m"},
      {"export m", "m"}};
  std::ptrdiff_t file_count_ = 0;
};

TEST_F(CommandErrorTest, FullDiskLeavesFilesUnchanged) {
  shell_prefix_ = "ulimit -f 1 && ";
  for (const auto& [command, input_path] : output_commands_) {
    EXPECT_THAT(run_for_error(1, command + " -o out"),
                HasSubstr("cannot write 'out': File too large"));
    expect_files_unchanged();
  }
  EXPECT_THAT(run_for_error(1, "predict m iris.csv >/dev/full"), HasSubstr("No space left"));
  EXPECT_THAT(run_for_error(1, "export m -o /dev/full"), HasSubstr("No space left"));
}

TEST_F(CommandErrorTest, ReportsUnwritableDirectory) {
  for (const auto& [command, input_path] : output_commands_) {
    // Even root cannot create files in /sys.
    EXPECT_THAT(run_for_error(1, command + " -o /sys/out"), HasSubstr("cannot write '/sys/out'"));
  }
  EXPECT_THAT(run_for_error(1, "train absent.csv --target species -o no/such/m"),
              HasSubstr("cannot write 'no/such/m'"));
}

TEST_F(CommandErrorTest, RejectsOutputPathThatAliasesInput) {
  for (const auto& [command, input_path] : output_commands_) {
    const std::string original_contents = directory_.read(input_path);
    std::filesystem::create_symlink(input_path, directory_ / "link");
    EXPECT_THAT(run_for_error(2, command + " -o link"), HasSubstr("would overwrite the input"));
    EXPECT_TRUE(directory_.read(input_path) == original_contents);
    std::filesystem::remove(directory_ / "link");
  }
  EXPECT_THAT(run_for_error(2,
                            "train iris.csv --target species --checkpoint checkpoints -o "
                            "checkpoints/trees.checkpoint"),
              HasSubstr("would overwrite the checkpoint"));
}

TEST_F(CommandErrorTest, InvalidInputLeavesFilesUnchanged) {
  directory_.write("in.csv", directory_.read("iris.csv") + "1,2,3\n");
  ++file_count_;
  for (const std::string command : {"train in.csv --target species", "predict m in.csv"})
    EXPECT_THAT(run_for_error(1, command + " -o out"), HasSubstr("in.csv, line 152, column 4"));
  EXPECT_THAT(run_for_error(1, "predict iris.csv m -o out"), HasSubstr("not a Weald model"));
  expect_files_unchanged();
}

TEST_F(CommandErrorTest, SigkillDuringWriteLeavesFilesUnchanged) {
  const std::string pipe_path = make_pipe();
  const pid_t child_pid = start_process("predict m pipe -o out");
  std::ofstream pipe_stream(pipe_path);
  pipe_stream << directory_.read("iris.csv");
  // The pipe blocks these writes until the program has read past its first batches.
  const std::string long_line = "5,3,1,0.2," + std::string(1 << 16, 'x') + "\n";
  for (int i = 0; i < 900; ++i) pipe_stream << long_line;
  pipe_stream.flush();
  kill(child_pid, SIGKILL);
  EXPECT_EQ(WTERMSIG(wait_for_exit(child_pid)), SIGKILL);
  expect_files_unchanged();
}

TEST_F(CommandErrorTest, ClosedPipeExitsSilentlyAfterSavingModel) {
  make_pipe();
  // Opens the pipe for writing while it has a reader, and then closes the reader.
  shell_prefix_ = "exec 3<>pipe 4>pipe 3<&- && ";
  for (const std::string command :
       {"predict m iris.csv", "train iris.csv --target species -o out"}) {
    EXPECT_EQ(WTERMSIG(wait_for_exit(start_process(command + " >&4"))), SIGPIPE);
    EXPECT_EQ(stderr_, "");
  }
  EXPECT_TRUE(directory_.read("out") == directory_.read("m"));
}

TEST_F(CommandErrorTest, AppendsToDevStdout) {
  const std::string predictions = run_for_output("predict m iris.csv");
  run_for_output("predict m iris.csv -o /dev/stdout >>out");
  EXPECT_EQ(directory_.read("out"), "original contents" + predictions);
}

TEST_F(CommandErrorTest, ReportsOutOfMemoryAndLeavesFilesUnchanged) {
  if (!can_limit_memory()) GTEST_SKIP();
  write_rows("a,b,y", 300'000, [](std::ostream& line, int row) {
    line << row % 1009 << ',' << row % 997 << ',' << row * 0.618;
  });
  ++file_count_;
  int failure_count = 0;
  for (int limit_mebibytes = 24;; limit_mebibytes += limit_mebibytes / 8) {
    shell_prefix_ = "ulimit -v " + std::to_string(limit_mebibytes << 10) + " && ";
    const int status = run_command("train in.csv --target y --trees 2 --threads 2 -o out");
    if (status == 0) break;
    ASSERT_EQ(status, 1) << limit_mebibytes << " MiB: " << stderr_;
    ASSERT_THAT(stderr_, HasSubstr("memory")) << limit_mebibytes;
    expect_files_unchanged();
    ++failure_count;
  }
  EXPECT_GT(failure_count, 2);
}

}  // namespace
}  // namespace weald::test
