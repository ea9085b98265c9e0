#pragma once

// Parses the command line, and dispatches to the selected subcommand.

#include <span>

namespace weald::cli {

enum ExitStatus { kExitSuccess = 0, kExitFailure = 1, kExitUsageError = 2 };

/// Parses `args` (argv without the program name), runs the selected subcommand, and returns the
/// exit status.
int run_command_line(std::span<char* const> args);

}  // namespace weald::cli
