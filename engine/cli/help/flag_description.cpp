#include "cli/help/flag_description.hpp"

#include <fmt/ranges.h>

#include <sstream>

namespace weald::cli {
namespace {

FlagDescription describe_flag(const CLI::Option& option) {
  FlagDescription flag;
  flag.help = option.get_description();
  flag.is_positional = option.get_positional();
  flag.group = flag.is_positional ? "Arguments" : option.get_group();
  if (flag.group == "OPTIONS") flag.group = "Options";  // The default group since CLI11 2.5.
  flag.is_required = option.get_required();
  flag.is_variadic = flag.is_positional && option.get_allow_extra_args();
  if (flag.is_positional) flag.names.push_back(option.get_name());
  for (const std::string& name : option.get_snames()) flag.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) flag.names.push_back("--" + name);
  if (option.get_expected_min() == 0) return flag;

  const std::string type_name = option.get_type_name();
  flag.placeholder = type_name.substr(0, type_name.find(':'));
  if (const std::size_t offset = type_name.find(":{"); offset != std::string::npos) {
    std::istringstream stream(type_name.substr(offset + 2, type_name.find('}') - offset - 2));
    for (std::string keyword; std::getline(stream, keyword, ',');) flag.keywords.push_back(keyword);
  }
  return flag;
}

}  // namespace

std::vector<FlagDescription> describe_flags(const CLI::App& command) {
  std::vector<FlagDescription> flags;
  for (const CLI::Option* option : command.get_options()) flags.push_back(describe_flag(*option));
  return flags;
}

void set_keywords(CLI::Option& option, std::function<std::vector<std::string>()> list_keywords) {
  option.type_name_fn([list = std::move(list_keywords)] {
    return fmt::format("VALUE:{{{}}}", fmt::join(list(), ","));
  });
}

std::vector<const CLI::App*> list_commands(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App*) { return true; });
}

}  // namespace weald::cli
