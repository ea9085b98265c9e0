#include <map>

#include "cli/commands/commands.hpp"
#include "cli/help/completion_scripts.hpp"
#include "cli/output/terminal.hpp"

namespace weald::cli {
namespace {

struct CompletionArguments {
  const CLI::App* app = nullptr;
  std::string shell;
};

std::map<std::string, std::string (*)(const CLI::App&)> list_script_formatters() {
  return {{"bash", format_bash_completion},
          {"fish", format_fish_completion},
          {"zsh", format_zsh_completion}};
}

void define_completion_flags(CLI::App& command, CompletionArguments& arguments) {
  arguments.app = command.get_parent();
  command.add_option("SHELL", arguments.shell, "bash, fish or zsh")
      ->required()
      ->check(CLI::IsMember(list_script_formatters()));
}

void run_completion(const CompletionArguments& arguments) {
  write_output(list_script_formatters().at(arguments.shell)(*arguments.app));
}

}  // namespace

void add_completion_command(CLI::App& app) {
  add_command(app,
              {.name = "completion",
               .summary = "Print a script that completes commands, flags and values in a shell",
               .example = "eval \"$(weald completion bash)\""},
              define_completion_flags, run_completion);
}

}  // namespace weald::cli
