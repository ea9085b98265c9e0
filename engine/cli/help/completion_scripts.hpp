#pragma once

// Shell scripts that complete the commands, flags, keywords and paths of the program `app`.

#include <CLI/CLI.hpp>
#include <string>

namespace weald::cli {

std::string format_bash_completion(const CLI::App& app);
std::string format_zsh_completion(const CLI::App& app);
std::string format_fish_completion(const CLI::App& app);

}  // namespace weald::cli
