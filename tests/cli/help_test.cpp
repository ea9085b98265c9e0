// The help of each command, its example, and shell completion.

#include "cli/command_test.hpp"

namespace weald::test {
namespace {

using testing::HasSubstr;

class HelpTest : public CommandTest {
 protected:
  /// Returns the indented lines under `heading` in `help`, without their indentation.
  static std::vector<std::string> list_section_lines(const std::string& help,
                                                     const std::string& heading) {
    std::istringstream stream(help.substr(help.find('\n' + heading + ":\n") + heading.size() + 3));
    std::vector<std::string> lines;
    for (std::string line; std::getline(stream, line) && !line.empty();)
      lines.push_back(line.substr(2));
    return lines;
  }

  std::vector<std::string> list_command_names() {
    std::vector<std::string> names;
    for (const std::string& line : list_section_lines(run_for_output("--help"), "Subcommands"))
      if (!line.starts_with(' ')) names.push_back(line.substr(0, line.find(' ')));
    return names;
  }

  /// Runs `script` on the standard input of `shell`, with the program in PATH.
  std::string run_shell(const std::string& shell, const std::string& script) {
    directory_.write(".script", script);
    launcher_ = R"(sh -c 'PATH=${0%/*}:$PATH exec "$@"' )";
    run_for_output(shell + " <.script");
    launcher_.clear();
    return stdout_;
  }
};

TEST_F(HelpTest, EachCommandEndsWithAnExampleThatRuns) {
  const std::vector<std::string> names = list_command_names();
  ASSERT_THAT(names, testing::IsSupersetOf({"train", "export", "completion", "help"}));
  for (const std::string& name : names) {
    const std::string help = run_for_output(name + " --help");
    ASSERT_THAT(help, HasSubstr("\nExample:\n")) << name;
    const std::string example = help.substr(help.find("\nExample:\n") + 10);
    EXPECT_THAT(example, HasSubstr("weald " + name + ' '));
    run_shell("bash -e", example);
  }
  const std::string help = run_for_output("--help");
  EXPECT_THAT(run_shell("bash -e", help.substr(help.find("\nExample:\n") + 10)),
              HasSubstr("virginica"));
}

TEST_F(HelpTest, HelpCommandPrintsTheSameAsTheFlag) {
  for (const std::string name : {"", "train", "help"})
    EXPECT_EQ(run_for_output("help " + name), run_for_output(name + " --help"));
  EXPECT_THAT(run_for_output("help train"),
              HasSubstr("\nUsage: weald train DATA... -o FILE [OPTIONS]\n"));
  EXPECT_THAT(run_for_error(2, "help trian"), HasSubstr("trian"));
}

TEST_F(HelpTest, BashCompletesCommandsFlagsKeywordsAndPaths) {
  std::filesystem::create_directory(directory_ / "iris_trees");
  directory_.write("my model.weald", "");
  const std::vector<std::pair<std::string, std::string>> completions{
      {"tr", "train"},
      {"--vers", "--version"},
      {"help pred", "help predict"},
      {"completion z", "completion zsh"},
      {"train --max-d", "train --max-depth"},
      {"train --no-boot", "train --no-bootstrap"},
      {"predict --prob", "predict --proba"},
      {"train --prob", "train --prob"},
      {"train --task r", "train --task regression"},
      {"train --criterion g", "train --criterion gini"},
      {"train --splitter=r", "train --splitter=random"},
      {"train --max-features s", "train --max-features sqrt"},
      {"train --max-samples s", "train --max-samples s"},
      {"train --class-weight balanced_", "train --class-weight balanced_subsample"},
      {"tune --rank-by ro", "tune --rank-by roc_auc"},
      {"train --json iris.", "train --json iris.csv"},
      {"train --trees iris.", "train --trees iris."},
      {"train --checkpoint ir", "train --checkpoint iris_trees/"},
      {"merge -o my", "merge -o my model.weald"},
      {"inspect my", "inspect my model.weald"}};
  // An interactive shell completes each line at its tab, and then echoes it.
  std::string script = "eval \"$(weald completion bash)\"; weald() { echo \"$*\"; }\n";
  std::string expected_output;
  for (const auto& [input, expected_line] : completions) {
    script += "weald " + input + "\t\n";
    expected_output += expected_line + '\n';
  }
  EXPECT_EQ(
      run_shell("env HISTFILE= INPUTRC=/dev/null TERM=dumb setsid --wait bash --norc -i", script),
      expected_output);
}

TEST_F(HelpTest, CompletionRejectsAnUnknownShell) {
  EXPECT_THAT(run_for_error(2, "completion csh"), HasSubstr("bash,fish,zsh"));
}

}  // namespace
}  // namespace weald::test
