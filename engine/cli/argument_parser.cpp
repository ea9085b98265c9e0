#include "cli/argument_parser.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/help/help_text.hpp"

namespace weald::cli {
namespace {

/// Returns `args` in reverse order, as CLI11 expects. A boolean flag consumes a following true or
/// false, and --grid consumes every following NAME=A,B, but neither consumes a file name.
std::vector<std::string> preprocess_arguments(std::span<char* const> args) {
  const auto options = Options().describe();
  std::vector<std::string> tokens;
  for (const std::string_view token : args) {
    const auto is_previous_flag = [&](const OptionDescription& option) {
      return option.is_flag && tokens.back() == format_flag(option);
    };
    const auto is_grid_axis = [&](const OptionDescription& option) {
      return token.starts_with(format_flag(option, "") + "=") ||
             token.starts_with(std::string(option.name) + "=");
    };
    if ((token == "true" || token == "false") && !tokens.empty() &&
        std::ranges::any_of(options, is_previous_flag)) {
      tokens.back().append("=").append(token);
    } else {
      if (tokens.size() >= 2 && tokens.end()[-2] == "--grid" &&
          std::ranges::any_of(options, is_grid_axis))
        tokens.emplace_back("--grid");
      tokens.emplace_back(token);
    }
  }
  std::ranges::reverse(tokens);
  return tokens;
}

}  // namespace

int run_command_line(std::span<char* const> args) {
  CLI::App app("Weald: random forests, fast and deterministic.", "weald");
  app.set_version_flag("--version", fmt::format("weald {}", version()));
  app.require_subcommand(0, 1);
  app.formatter_fn([](const CLI::App* command, const std::string&, CLI::AppFormatMode) {
    return format_help(*command);
  });
  app.footer(
      "weald train iris.csv --target species -o iris.weald\n"
      "weald predict iris.weald iris.csv\n"
      "weald help train");
  add_train_command(app);
  add_predict_command(app);
  add_evaluate_command(app);
  add_inspect_command(app);
  add_tune_command(app);
  add_explain_command(app);
  add_neighbors_command(app);
  add_importance_command(app);
  add_report_command(app);
  add_merge_command(app);
  add_prepare_command(app);
  add_export_command(app);
  add_completion_command(app);
  add_help_command(app);
  try {
    app.parse(preprocess_arguments(args));
  } catch (const CLI::Success& help_request) {
    return app.exit(help_request);
  } catch (const CLI::ParseError& error) {
    throw OptionError(fmt::format("{}; see --help", error.what()));
  }
  if (!app.get_subcommands().empty()) return kExitSuccess;
  std::fputs(app.help().c_str(), stderr);
  return kExitUsageError;
}

}  // namespace weald::cli
