#include "cli/help/completion_scripts.hpp"

#include <fmt/ranges.h>

#include "cli/help/flag_description.hpp"

namespace weald::cli {
namespace {

constexpr std::string_view kBashPrologue = R"(# bash completion for weald
_weald() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command='' keywords=''
  ((COMP_CWORD == 1)) || command=${COMP_WORDS[1]}
  # bash splits --flag=value into three words.
  if [[ $word == = ]]; then
    word=''
  elif [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}
  elif [[ $word == -* ]]; then
    previous=-
  fi
  case "$command $previous" in
)";
constexpr std::string_view kBashEpilogue = R"(  esac
  mapfile -t COMPREPLY < <(compgen -W "$keywords" -- "$word")
}
complete -F _weald weald
)";

constexpr std::string_view kZshEpilogue = R"(  esac
}
# The file is either autoloaded from fpath, or sourced.
if [[ $funcstack[1] == _weald ]]; then _weald "$@"; else compdef _weald weald; fi
)";

constexpr std::string_view kFishPrologue = R"(# fish completion for weald
function __weald_is_command
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end
complete -c weald -f
)";

/// Returns `text` with a backslash before each of `special_characters`.
std::string escape_with_backslashes(std::string_view text, std::string_view special_characters) {
  std::string escaped;
  for (const char character : text) {
    if (special_characters.find(character) != std::string_view::npos) escaped += '\\';
    escaped += character;
  }
  return escaped;
}

std::string format_bash_action(const FlagDescription& flag) {
  if (flag.placeholder == kFilePlaceholder) return "compopt -o default; return";
  if (flag.placeholder == kDirectoryPlaceholder) return "compopt -o dirnames; return";
  return fmt::format("keywords='{}'", fmt::join(flag.keywords, " "));
}

/// Returns the cases of `command`, whose name is empty for the program itself.
std::string format_bash_cases(const CLI::App& command, std::string_view name) {
  std::string cases;
  std::vector<std::string> flag_names;
  FlagDescription positional;
  for (const CLI::App* subcommand : list_commands(command))
    positional.keywords.push_back(subcommand->get_name());
  for (const FlagDescription& flag : describe_flags(command)) {
    if (flag.is_positional) {
      positional = flag;
      continue;
    }
    for (const std::string& flag_name : flag.names) {
      flag_names.push_back(flag_name);
      if (flag.takes_value())
        cases += fmt::format("    '{} {}') {} ;;\n", name, flag_name, format_bash_action(flag));
    }
  }
  return cases + fmt::format("    '{0} -') keywords='{1}' ;;\n    '{0} '*) {2} ;;\n", name,
                             fmt::join(flag_names, " "), format_bash_action(positional));
}

std::string format_zsh_action(const FlagDescription& flag) {
  if (flag.placeholder == kFilePlaceholder) return "_files";
  if (flag.placeholder == kDirectoryPlaceholder) return "_files -/";
  return flag.keywords.empty() ? " " : fmt::format("({})", fmt::join(flag.keywords, " "));
}

/// Returns `text` as one more argument of a zsh command, on a line of its own.
std::string format_zsh_argument(std::string_view text) {
  return fmt::format(" \\\n      \"{}\"", escape_with_backslashes(text, "\\\"$`"));
}

/// Returns the specifications of the flags of `command` for zsh's _arguments.
std::string format_zsh_flags(const CLI::App& command) {
  std::string arguments;
  for (const FlagDescription& flag : describe_flags(command)) {
    for (const std::string& name : flag.names) {
      const std::string help = escape_with_backslashes(flag.help, "\\[]");
      if (flag.is_positional) {
        arguments += format_zsh_argument(
            fmt::format("{}:{}:{}", flag.is_variadic ? "*" : "", name, format_zsh_action(flag)));
      } else if (flag.takes_value()) {
        arguments += format_zsh_argument(fmt::format("*{}{}[{}]:{}:{}", name,
                                                     name.starts_with("--") ? '=' : '+', help,
                                                     flag.placeholder, format_zsh_action(flag)));
      } else {
        arguments += format_zsh_argument(fmt::format("{}[{}]", name, help));
      }
    }
  }
  return arguments;
}

std::string quote_for_fish(std::string_view text) {
  return '\'' + escape_with_backslashes(text, "\\'") + '\'';
}

std::string format_fish_action(const FlagDescription& flag) {
  if (flag.placeholder == kFilePlaceholder) return " -F";
  if (flag.placeholder == kDirectoryPlaceholder) return " -f -a '(__fish_complete_directories)'";
  return flag.keywords.empty() ? " -f" : fmt::format(" -f -a '{}'", fmt::join(flag.keywords, " "));
}

/// Returns the rules of `command`, whose name is empty for the program itself.
std::string format_fish_rules(const CLI::App& command, std::string_view name) {
  const std::string prefix = fmt::format("complete -c weald -n '__weald_is_command {}'", name);
  std::string rules;
  for (const CLI::App* subcommand : list_commands(command)) {
    rules += fmt::format("{} -a {} -d {}\n", prefix, subcommand->get_name(),
                         quote_for_fish(subcommand->get_description()));
  }
  for (const FlagDescription& flag : describe_flags(command)) {
    rules += prefix;
    if (!flag.is_positional) {
      for (const std::string& flag_name : flag.names)
        rules += flag_name.starts_with("--") ? " -l " + flag_name.substr(2)
                                             : " -s " + flag_name.substr(1);
      rules += fmt::format("{} -d {}", flag.takes_value() ? " -r" : "", quote_for_fish(flag.help));
    }
    rules += (flag.takes_value() ? format_fish_action(flag) : "") + '\n';
  }
  return rules;
}

}  // namespace

std::string format_bash_completion(const CLI::App& app) {
  std::string script = std::string(kBashPrologue) + format_bash_cases(app, "");
  for (const CLI::App* command : list_commands(app))
    script += format_bash_cases(*command, command->get_name());
  return script.append(kBashEpilogue);
}

std::string format_zsh_completion(const CLI::App& app) {
  std::string commands;
  std::string cases;
  for (const CLI::App* command : list_commands(app)) {
    commands += format_zsh_argument(command->get_name() + ':' + command->get_description());
    cases +=
        fmt::format("    {}) _arguments{} ;;\n", command->get_name(), format_zsh_flags(*command));
  }
  return fmt::format(R"(#compdef weald
_weald() {{
  if ((CURRENT == 2)); then
    local -a subcommands=({})
    _arguments{} \
      ':command:{{_describe command subcommands}}'
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}{})",
                     commands, format_zsh_flags(app), cases, kZshEpilogue);
}

std::string format_fish_completion(const CLI::App& app) {
  std::string script = std::string(kFishPrologue) + format_fish_rules(app, "");
  for (const CLI::App* command : list_commands(app))
    script += format_fish_rules(*command, command->get_name());
  return script;
}

}  // namespace weald::cli
