#include "cli/help/help_text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "cli/help/flag_description.hpp"

namespace weald::cli {
namespace {

/// Formats `label` with `description` beside it, wrapped at spaces.
std::string format_help_entry(const std::string& label, const std::string& description) {
  constexpr std::size_t kLabelWidth = 29;
  constexpr std::size_t kLineWidth = 100;
  std::string text;
  std::string line = fmt::format("{:<{}}", "  " + label, kLabelWidth);
  const auto start_line = [&] {
    text += std::exchange(line, std::string(kLabelWidth, ' ')) + '\n';
  };
  if (line.size() > kLabelWidth) start_line();
  std::istringstream stream(description);
  for (std::string word; stream >> word;) {
    // A default's label stays on the line of its value.
    if (std::string value; word == "(default:" && stream >> value) word += ' ' + value;
    if (line.size() + 1 + word.size() > kLineWidth) start_line();
    line += ' ' + word;
  }
  return text + line + '\n';
}

std::string format_flag_label(const FlagDescription& flag) {
  std::string label = fmt::to_string(fmt::join(flag.names, ", "));
  if (flag.is_positional) return flag.is_variadic ? label + "..." : label;
  if (!flag.takes_value()) return label;
  // A string flag with keywords accepts no other value.
  if (flag.placeholder == "TEXT" && !flag.keywords.empty())
    return fmt::format("{} {{{}}}", label, fmt::join(flag.keywords, ","));
  return label + ' ' + flag.placeholder;
}

std::string format_usage(const CLI::App& command, const std::vector<FlagDescription>& flags) {
  if (command.get_parent() == nullptr) return command.get_name() + " COMMAND [OPTIONS]";
  std::string usage = command.get_parent()->get_name() + ' ' + command.get_name();
  for (const FlagDescription& flag : flags) {
    if (flag.is_positional) {
      const std::string label = format_flag_label(flag);
      usage += flag.is_required ? ' ' + label : " [" + label + ']';
    } else if (flag.is_required) {
      usage += fmt::format(" {} {}", flag.names.front(), flag.placeholder);
    }
  }
  return usage + " [OPTIONS]";
}

}  // namespace

std::string format_help(const CLI::App& command) {
  std::vector<FlagDescription> flags = describe_flags(command);
  std::ranges::stable_partition(flags, &FlagDescription::is_positional);
  std::string text =
      fmt::format("{}\nUsage: {}\n", command.get_description(), format_usage(command, flags));
  std::vector<std::string> groups;
  for (const FlagDescription& flag : flags)
    if (std::ranges::count(groups, flag.group) == 0) groups.push_back(flag.group);
  for (const std::string& group : groups) {
    text += fmt::format("\n{}:\n", group);
    for (const FlagDescription& flag : flags)
      if (flag.group == group) text += format_help_entry(format_flag_label(flag), flag.help);
  }
  if (command.get_parent() == nullptr) text += "\nSubcommands:\n";
  for (const CLI::App* subcommand : list_commands(command))
    text += format_help_entry(subcommand->get_name(), subcommand->get_description());
  text += "\nExample:\n";
  std::istringstream example(command.get_footer());
  for (std::string line; std::getline(example, line);) text += "  " + line + '\n';
  return text;
}

}  // namespace weald::cli
