#pragma once

// The flags that a command has registered with CLI11, as the help and shell completion show them.

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace weald::cli {

// Placeholders whose values are completed from the file system.
inline constexpr const char* kFilePlaceholder = "FILE";
inline constexpr const char* kDirectoryPlaceholder = "DIRECTORY";

/// A flag or a positional argument.
struct FlagDescription {
  std::vector<std::string> names;     ///< Such as -o and --output, or a positional's one name.
  std::string placeholder;            ///< Stands for the value; empty for a boolean flag.
  std::vector<std::string> keywords;  ///< The enumerated values, if any.
  std::string help;
  std::string group;
  bool is_positional = false;
  bool is_required = false;
  bool is_variadic = false;

  bool takes_value() const { return !placeholder.empty(); }
};

/// Reads the placeholder and the keywords from CLI11's type name, `PLACEHOLDER:{a,b}`, which
/// CLI::IsMember and set_keywords() produce.
std::vector<FlagDescription> describe_flags(const CLI::App& command);

/// Gives `option` keywords to complete, without restricting its values. `list_keywords` runs only
/// for help and completion.
void set_keywords(CLI::Option& option, std::function<std::vector<std::string>()> list_keywords);

/// Returns the subcommands of `app`, whether they were parsed or not.
std::vector<const CLI::App*> list_commands(const CLI::App& app);

}  // namespace weald::cli
