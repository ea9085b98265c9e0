#pragma once

// The layout of --help. CLI11's own differs between its versions, and reflows an example's lines.

#include <CLI/CLI.hpp>
#include <string>

namespace weald::cli {

/// Returns the help of the program or of one command. It ends with the footer, as an example.
std::string format_help(const CLI::App& command);

}  // namespace weald::cli
