#include "cli/commands/commands.hpp"
#include "cli/help/help_text.hpp"
#include "cli/output/terminal.hpp"

namespace weald::cli {
namespace {

struct HelpArguments {
  const CLI::App* app = nullptr;
  std::optional<std::string> command_name;
};

void define_help_flags(CLI::App& command, HelpArguments& arguments) {
  arguments.app = command.get_parent();
  std::vector<std::string> names;
  for (const CLI::App* sibling : list_commands(*arguments.app))
    names.push_back(sibling->get_name());
  add_optional_option(command, "COMMAND", arguments.command_name,
                      "The command to describe (default: list the commands)")
      ->check(CLI::IsMember(names));
}

void run_help(const HelpArguments& arguments) {
  const CLI::App& app = *arguments.app;
  write_output(
      format_help(arguments.command_name ? *app.get_subcommand(*arguments.command_name) : app));
}

}  // namespace

void add_help_command(CLI::App& app) {
  add_command(app,
              {.name = "help",
               .summary = "Show a command's options and an example",
               .example = "weald help train"},
              define_help_flags, run_help);
}

}  // namespace weald::cli
