#pragma once

// Base fixture for the command-line tests.

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <nlohmann/json.hpp>

#include "support/expectations.hpp"

namespace weald::test {

/// Runs the `weald` executable in a temporary directory that initially contains iris.csv.
class CommandTest : public testing::Test {
 protected:
  CommandTest() {
    std::filesystem::copy(WEALD_TEST_DIRECTORY "/../docs/examples/iris.csv",
                          directory_ / "iris.csv");
  }

  /// Starts the program with `arguments`, and returns its process ID. Standard output and standard
  /// error go to the files .out and .err, unless `arguments` redirects them.
  pid_t start_process(const std::string& arguments) const {
    const std::string command_line = "cd '" + (directory_ / "").string() + "' && " + shell_prefix_ +
                                     "exec " + launcher_ + "'" WEALD_PROGRAM "' >.out 2>.err " +
                                     arguments;
    const pid_t child_pid = fork();
    if (child_pid == 0) _exit(execl("/bin/sh", "sh", "-c", command_line.c_str(), nullptr));
    return child_pid;
  }

  /// Waits for `child_pid`, sets `stdout_` and `stderr_`, and returns the raw waitpid status.
  int wait_for_exit(pid_t child_pid) {
    int status = -1;
    waitpid(child_pid, &status, 0);
    stdout_ = directory_.read(".out");
    stderr_ = directory_.read(".err");
    return status;
  }

  /// Runs the program, and returns its exit status, or -1 if a signal terminated it.
  int run_command(const std::string& arguments) {
    const int status = wait_for_exit(start_process(arguments));
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  /// Expects exit status 0, and returns the standard output.
  std::string run_for_output(const std::string& arguments) {
    EXPECT_EQ(run_command(arguments), 0) << arguments << "\n" << stderr_;
    return stdout_;
  }

  nlohmann::json run_for_json(const std::string& arguments) {
    return nlohmann::json::parse(run_for_output(arguments + " --json"));
  }

  /// Expects `expected_status` and empty standard output, and returns the standard error.
  std::string run_for_error(int expected_status, const std::string& arguments) {
    EXPECT_EQ(run_command(arguments), expected_status) << arguments << "\n" << stderr_;
    EXPECT_EQ(stdout_, "");
    return stderr_;
  }

  /// Expects exit status 0 with standard error on a pseudoterminal, and returns what it received.
  std::string run_with_terminal(const std::string& arguments) {
    const int terminal_descriptor = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    EXPECT_TRUE(terminal_descriptor >= 0 && grantpt(terminal_descriptor) == 0 &&
                unlockpt(terminal_descriptor) == 0);
    const std::string terminal_path =
        ptsname(terminal_descriptor);  // NOLINT(concurrency-mt-unsafe)
    // Keeps the terminal open, so that the program's output is still readable after it exits.
    const std::ofstream terminal_device(terminal_path);
    run_for_output(arguments + " 2>" + terminal_path);
    std::string terminal_output(4096, '\0');
    terminal_output.resize(std::max<ssize_t>(
        read(terminal_descriptor, terminal_output.data(), terminal_output.size()), 0));
    close(terminal_descriptor);
    return terminal_output;
  }

  /// Writes in.csv: the `header` line, and then `row_count` lines that `write_row` formats.
  void write_rows(const std::string& header, int row_count,
                  const std::function<void(std::ostream&, int row)>& write_row) {
    std::ostringstream text;
    text << header << '\n';
    for (int row = 0; row < row_count; ++row) {
      write_row(text, row);
      text << '\n';
    }
    directory_.write("in.csv", text.str());
  }

  /// Returns false under sanitizers, which reserve more address space than the tests' `ulimit -v`
  /// limits allow.
  static bool can_limit_memory() { return !WEALD_SANITIZED; }

  std::string shell_prefix_;  ///< Shell commands that run before the program, such as ulimit.
  std::string launcher_;      ///< A command that starts the program, such as time.
  TemporaryDirectory directory_;
  std::string stdout_;
  std::string stderr_;
};

}  // namespace weald::test
