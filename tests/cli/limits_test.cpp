#include "weald/limits.hpp"
#include "cli/command_test.hpp"

namespace weald::test {
namespace {

/// Oversized input must be rejected before it consumes much memory or CPU time.
class InputLimitTest : public CommandTest {
 protected:
  InputLimitTest() {
    if (can_limit_memory()) shell_prefix_ = "ulimit -v 1500000 && ulimit -t 20 && ";
  }
};

TEST_F(InputLimitTest, RejectsOverlongLine) {
  shell_prefix_ += "{ printf 'a,y\\n1,2\\n'; tr '\\0' x </dev/zero; } | ";
  EXPECT_THAT(run_for_error(1, "train /dev/stdin --target y --threads 2 -o m"),
              HasSubstr("line 3: the line exceeds the maximum length of 64 MiB"));
}

TEST_F(InputLimitTest, RejectsUnterminatedQuote) {
  shell_prefix_ += "{ printf 'a,y\\n1,\"2\\n'; yes 3,4; } | ";
  EXPECT_THAT(run_for_error(1, "train /dev/stdin --target y --threads 2 -o m"),
              HasSubstr("line 2, column 2 ('y'): unterminated quoted field"));
}

TEST_F(InputLimitTest, RejectsTooManyColumns) {
  write_rows("", 3, [](std::ostream& line, int row) {
    for (std::size_t column = 0; column <= limits::columns; ++column) line << row << ',';
    line << row / 2;
  });
  EXPECT_THAT(run_for_error(1, "train in.csv --no-header --target 1 --threads 2 -o m"),
              HasSubstr("1000001 columns"));
}

TEST_F(InputLimitTest, RejectsTooManyClassesAndCategories) {
  write_rows("a,id", limits::classes + 1,
             [](std::ostream& line, int row) { line << row % 2 << ",n" << row; });
  EXPECT_THAT(run_for_error(1, "train in.csv --target id --threads 2 -o m"), HasSubstr("65535"));
  EXPECT_THAT(run_for_error(1, "train in.csv --target a --categorical id --threads 2 -o m"),
              HasSubstr("65535"));
}

TEST_F(InputLimitTest, RejectsTooManyTreesAndSamples) {
  const std::string command = "train iris.csv --target species --threads 2 -o m ";
  EXPECT_THAT(run_for_error(2, command + "--trees 1000001"), HasSubstr("1000000"));
  EXPECT_THAT(run_for_error(2, command + "--first-tree 999999 --trees 2"),
              HasSubstr("from 0 to 999998"));
  EXPECT_THAT(run_for_error(2, command + "--max-samples 1000000001"), HasSubstr("1000000000"));
}

}  // namespace
}  // namespace weald::test
